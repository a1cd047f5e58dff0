#include "device/build.h"

#include "relay/gpu/scalars.h"

#include <stdio.h>

enum { HELPER_THREADS = 128 };

static qb_digest key_of(const qb_gpu_engine *engine, const qb_gpu_program *program) {
    const char *const texts[] = {QB_VERSION,       engine->info.name,       engine->info.toolchain,
                                 program->defines, engine->driver->prelude, program->source};
    /* Each device number takes the known-answer test. Like cards under one number share it. */
    qb_digest key = {{engine->device}};
    for (size_t k = 0; k < QB_COUNT_OF(texts); k++)
        qb_digest_add_text(&key, texts[k]);
    return key;
}

static qb_status refuse(const qb_gpu_program *program) {
    return QB_FAIL(QB_ERROR_UNSUPPORTED,
                   "the device cannot run groups of %zu threads and %zu bytes", program->threads,
                   program->local_bytes);
}

qb_status qb_gpu_build(const qb_gpu_engine *engine, const qb_gpu_program *program,
                       qb_gpu_kernel **kernel, size_t *resident_groups, bool *remembered) {
    const qb_gpu_driver *driver = engine->driver;
    qb_arena arena = {0};
    const qb_digest key = key_of(engine, program);
    const qb_span binary = qb_cache_load("kernel", key, &arena);
    const bool refused = !binary.at && qb_cache_load("refusal", key, &arena).at;
    *remembered =
        binary.at && driver->build(engine->gpu, program, binary, kernel, resident_groups) == QB_OK;
    qb_arena_free(&arena);
    if (refused)
        return refuse(program);
    if (*remembered)
        return QB_OK;
    driver->discard(engine->gpu, *kernel);
    *kernel = NULL;
    const qb_status status =
        driver->build(engine->gpu, program, (qb_span){0}, kernel, resident_groups);
    if (status != QB_ERROR_UNSUPPORTED)
        return status;
    /* Finding this out took a compilation too. */
    (void)qb_cache_store("refusal", key, "", 1);
    return refuse(program);
}

void qb_gpu_remember(const qb_gpu_engine *engine, const qb_gpu_program *program,
                     const qb_gpu_kernel *kernel) {
    qb_arena arena = {0};
    qb_span binary;
    if (engine->driver->save(kernel, &arena, &binary) == QB_OK)
        (void)qb_cache_store("kernel", key_of(engine, program), binary.at, qb_span_length(binary));
    qb_arena_free(&arena);
}

qb_status qb_gpu_build_helper(const qb_gpu_engine *engine, const char *source,
                              qb_precision precision, qb_gpu_helper *helper) {
    char defines[256];
    helper->threads = qb_min(HELPER_THREADS, engine->info.limits.group_threads);
    snprintf(defines, sizeof defines,
             "#define SCALAR_BITS %zu\n#define THREADS %zu\n#define GROUPS_PER_UNIT 1\n"
             "#define LOCAL_BYTES 0\n#define WEIGHT_UNITS %d\n",
             8 * qb_scalar_bytes(precision), helper->threads, QB_WEIGHT_UNITS);
    const qb_gpu_program program = {defines, source, helper->threads, 1, 0};
    qb_gpu_kernel *kernel = NULL;
    size_t groups;
    bool remembered;
    const qb_status status = qb_gpu_build(engine, &program, &kernel, &groups, &remembered);
    if (status != QB_OK) {
        engine->driver->discard(engine->gpu, kernel);
        return status;
    }
    if (!remembered)
        qb_gpu_remember(engine, &program, kernel);
    helper->kernel = kernel;
    return QB_OK;
}

void qb_gpu_release_helper(const qb_gpu_engine *engine, qb_gpu_helper *helper) {
    engine->driver->discard(engine->gpu, helper->kernel);
    engine->driver->release(engine->gpu, helper->tables);
    *helper = (qb_gpu_helper){0};
}
