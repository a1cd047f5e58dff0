#include "device/build.h"

#include "base/bits.h"
#include "device/compile.h"

static qb_digest key_of(const qb_device *device, const qb_gpu_program *program) {
    const char *const texts[] = {QB_VERSION,       device->info.name,       device->info.toolchain,
                                 program->defines, device->driver->prelude, program->source};
    /* The device's number is in the key, so that each card of a machine takes its own test. */
    qb_digest key = {{device->index}};
    for (size_t k = 0; k < QB_COUNT_OF(texts); k++)
        qb_digest_add_text(&key, texts[k]);
    return key;
}

static qb_status refuse(const qb_gpu_program *program) {
    QB_REQUIRE(program->blocks == 1, QB_ERROR_UNSUPPORTED,
               "the device cannot run clusters of %zu blocks, each of %zu threads and %zu bytes",
               program->blocks, program->threads, program->local_bytes);
    return QB_FAIL(QB_ERROR_UNSUPPORTED,
                   "the device cannot run groups of %zu threads and %zu bytes", program->threads,
                   program->local_bytes);
}

static void discard(void *object) {
    qb_kernel *kernel = object;
    const qb_device *device = kernel->device;
    if (!kernel->handle || !qb_device_is_ours(device))
        return;
    /* A launch may still be on its way out after the host has seen all its results. */
    for (size_t queue = 0; queue < QB_GPU_QUEUES; queue++)
        qb_device_drain(device, queue);
    device->driver->discard(device->gpu, kernel->handle);
}

static qb_status load_or_compile(qb_kernel *kernel, const qb_gpu_program *program, qb_span binary) {
    const qb_device *device = kernel->device;
    const qb_status status =
        binary.at ? device->driver->build(device->gpu, program, binary, &kernel->handle,
                                          &kernel->resident_groups)
                  : qb_compile(device, program, &kernel->handle, &kernel->resident_groups);
    if (status != QB_OK) {
        device->driver->discard(device->gpu, kernel->handle);
        kernel->handle = NULL;
    }
    return status;
}

qb_status qb_kernel_build(const qb_device *device, const qb_gpu_program *program, qb_arena *arena,
                          qb_kernel **built) {
    qb_kernel *kernel;
    QB_TAKE(arena, kernel, 1);
    *kernel = (qb_kernel){device, .key = key_of(device, program)};
    QB_TRY(qb_arena_defer(arena, discard, kernel));
    *built = kernel;

    qb_arena entries = {0};
    const qb_span binary = qb_cache_load("kernel", kernel->key, &entries);
    const bool refused = !binary.at && qb_cache_load("refusal", kernel->key, &entries).at;
    kernel->proven = binary.at && load_or_compile(kernel, program, binary) == QB_OK;
    qb_arena_free(&entries);
    if (refused)
        return refuse(program);
    if (kernel->proven)
        return QB_OK;
    const qb_status status = load_or_compile(kernel, program, (qb_span){0});
    if (status != QB_ERROR_UNSUPPORTED)
        return status;
    /* The refusal is cached too, because finding it out took a compilation. */
    (void)qb_cache_store("refusal", kernel->key, "", 1);
    return refuse(program);
}

void qb_kernel_approve(qb_kernel *kernel) {
    qb_arena arena = {0};
    qb_span binary;
    kernel->proven = true;
    if (kernel->device->driver->save(kernel->handle, &arena, &binary) == QB_OK)
        (void)qb_cache_store("kernel", kernel->key, binary.at, qb_span_length(binary));
    qb_arena_free(&arena);
}

qb_status qb_fail_known_answer_test(const qb_device *device, const char *difference) {
    return QB_FAIL(QB_ERROR_DEVICE,
                   "%s failed a known-answer test: %s. Update its driver or use another backend, "
                   "and please report this",
                   device->info.name, difference);
}
