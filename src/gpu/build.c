#include "gpu/build.h"

static qb_digest key_of(const qb_gpu_engine *engine, const qb_gpu_program *program) {
    const char *const texts[] = {QB_VERSION,       engine->info.name,       engine->info.toolchain,
                                 program->defines, engine->driver->prelude, program->source};
    qb_digest key = {0};
    for (size_t k = 0; k < QB_COUNT_OF(texts); k++)
        qb_digest_add_text(&key, texts[k]);
    return key;
}

qb_status qb_gpu_build(const qb_gpu_engine *engine, const qb_gpu_program *program,
                       qb_gpu_kernel **kernel, size_t *resident_groups, bool *remembered) {
    const qb_gpu_driver *driver = engine->driver;
    qb_arena arena = {0};
    const qb_span binary = qb_cache_load("kernel", key_of(engine, program), &arena);
    *remembered =
        binary.at && driver->build(engine->gpu, program, binary, kernel, resident_groups) == QB_OK;
    qb_arena_free(&arena);
    if (*remembered)
        return QB_OK;
    driver->discard(engine->gpu, *kernel);
    *kernel = NULL;
    return driver->build(engine->gpu, program, (qb_span){0}, kernel, resident_groups);
}

void qb_gpu_remember(const qb_gpu_engine *engine, const qb_gpu_program *program,
                     const qb_gpu_kernel *kernel) {
    qb_arena arena = {0};
    qb_span binary;
    if (engine->driver->save(kernel, &arena, &binary) == QB_OK)
        (void)qb_cache_store("kernel", key_of(engine, program), binary.at, qb_span_length(binary));
    qb_arena_free(&arena);
}
