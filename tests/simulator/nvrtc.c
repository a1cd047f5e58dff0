/* A stand-in for NVRTC that compiles the kernel as host C, with prelude.h in place of CUDA's.
 * Its "machine code" is the path of the shared object. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* CUDA 13 dropped the architectures before sm_75. Compile with -DCUDA_12 for the older NVRTC. */
#ifdef CUDA_12
static const int MAJOR = 12, ARCHITECTURES[] = {50, 60, 61, 70, 75, 80, 86, 89, 90};
#else
static const int MAJOR = 13, ARCHITECTURES[] = {75, 80, 86, 89, 90, 100, 120};
#endif
enum { COUNT = sizeof ARCHITECTURES / sizeof *ARCHITECTURES, PATH_BYTES = 1024, FAILED = 6 };

int nvrtcVersion(int *major, int *minor) {
    *major = MAJOR;
    *minor = 0;
    return 0;
}

int nvrtcGetNumSupportedArchs(int *count) {
    *count = COUNT;
    return 0;
}

int nvrtcGetSupportedArchs(int *architectures) {
    memcpy(architectures, ARCHITECTURES, sizeof ARCHITECTURES);
    return 0;
}

static int save(const char *folder, const char *name, const char *text) {
    char path[2 * PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "w");
    return !file || fputs(text, file) < 0 || fclose(file) ? FAILED : 0;
}

/* A program is the name of a folder that holds its files. */
int nvrtcCreateProgram(char **folder, const char *source, const char *name, int headers,
                       const char *const *texts, const char *const *names) {
    (void)name;
    *folder = malloc(PATH_BYTES);
    snprintf(*folder, PATH_BYTES, "%s/kernel-XXXXXX", getenv("SIMULATOR_SCRATCH"));
    int result = mkdtemp(*folder) ? save(*folder, "main.c", source) : FAILED;
    for (int k = 0; k < headers && !result; k++)
        if (strcmp(names[k], "prelude.h") != 0)
            result = save(*folder, names[k], texts[k]);
    return result;
}

int nvrtcDestroyProgram(char **folder) {
    free(*folder);
    return 0;
}

/* Tests make the same kernel again and again, so results are kept by their source's hash. */
int nvrtcCompileProgram(const char *folder, int count, const char *const *flags) {
    (void)count;
    char command[4 * PATH_BYTES];
    const char *source = getenv("SIMULATOR_SOURCE"), *architecture = strrchr(flags[0], '_') + 1;
    snprintf(
        command, sizeof command,
        "cd '%s' && known=../known-%s-$(cat * '%s'/*.h | md5sum | cut -c1-32) && "
        "{ ln $known kernel.so 2>/dev/null || "
        "{ cc -O1 -march=native -ffp-contract=off -fno-strict-aliasing -shared -fPIC "
        "-fsanitize=bounds,shift -fsanitize-undefined-trap-on-error -I'%s' -DARCHITECTURE=%s "
        "-include main.c -xc '%s/launch.h' -o kernel.so && { ln kernel.so $known || true; } } }",
        folder, architecture, source, source, architecture, source);
    return system(command) ? FAILED : 0; // NOLINT(cert-env33-c)
}

int nvrtcGetCUBINSize(const char *folder, size_t *bytes) {
    *bytes = strlen(folder) + sizeof "/kernel.so";
    return 0;
}

int nvrtcGetCUBIN(const char *folder, char *image) {
    sprintf(image, "%s/kernel.so", folder);
    return 0;
}

#define SAME_AS(function) __attribute__((alias(#function)))
int nvrtcGetPTXSize(const char *folder, size_t *bytes) SAME_AS(nvrtcGetCUBINSize);
int nvrtcGetPTX(const char *folder, char *image) SAME_AS(nvrtcGetCUBIN);
int nvrtcGetProgramLogSize(const char *folder, size_t *bytes) SAME_AS(nvrtcGetCUBINSize);
int nvrtcGetProgramLog(const char *folder, char *image) SAME_AS(nvrtcGetCUBIN);
