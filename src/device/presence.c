#include "device/presence.h"

#include <dirent.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { DISPLAY_CONTROLLER = 3 };

static unsigned long read_number(const char *devices, const char *device, const char *name) {
    char path[PATH_MAX], text[32] = "";
    snprintf(path, sizeof path, "%s/%s/%s", devices, device, name);
    FILE *file = fopen(path, "re");
    const bool read = file && fgets(text, sizeof text, file);
    if (file)
        fclose(file);
    return read ? strtoul(text, NULL, 16) : 0;
}

bool qb_has_pci_gpu(const char *devices, unsigned vendor) {
    DIR *folder = opendir(devices);
    bool found = false;
    for (const struct dirent *entry; folder && !found && (entry = readdir(folder));)
        found = read_number(devices, entry->d_name, "vendor") == vendor &&
                read_number(devices, entry->d_name, "class") >> 16 == DISPLAY_CONTROLLER;
    if (folder)
        closedir(folder);
    return found;
}

bool qb_may_have_gpu(void) {
#ifdef __linux__
    static const char *const FILES[] = {"/dev/kfd", "/dev/dri/render*", "/dev/nvidiactl",
                                        "/dev/dxg", "/dev/mali*",       "/dev/kgsl*"};
    for (size_t k = 0; k < sizeof FILES / sizeof *FILES; k++) {
        glob_t found;
        if (glob(FILES[k], 0, NULL, &found) == 0) {
            globfree(&found);
            return true;
        }
    }
    return false;
#else
    return true;
#endif
}
