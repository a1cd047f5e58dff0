#include "api/backend.h"

#include "belief/flood.h"
#include "belief/lone.h"
#include "relay/cpu/engine.h"
#include "relay/gpu/engine.h"
#include "relay/reference.h"

#include <stdio.h>
#include <stdlib.h>

/* The fastest comes first. */
static const qb_backend BACKENDS[] = {
    {"cuda", qb_gpu_engine, qb_flood_engine, &qb_cuda_driver},
    {"opencl", qb_gpu_engine, qb_flood_engine, &qb_opencl_driver},
    {"cpu", qb_cpu_engine, qb_cpu_flood_engine, .describe = qb_describe_cpu},
    {"reference", qb_reference_engine, qb_flood_engine, .describe = qb_describe_reference},
};

const char *qb_backend_at(size_t index) {
    return index < QB_COUNT_OF(BACKENDS) ? BACKENDS[index].name : NULL;
}

const qb_backend *qb_backend_named(qb_span name) {
    for (size_t k = 0; k < QB_COUNT_OF(BACKENDS); k++)
        if (qb_span_is(name, BACKENDS[k].name))
            return &BACKENDS[k];
    return NULL;
}

qb_status qb_backend_probe(const char *name, char *devices, size_t capacity) {
    QB_REQUIRE_ARGUMENT(name);
    if (capacity)
        QB_REQUIRE_ARGUMENT(devices);
    const qb_backend *backend = qb_backend_named(qb_span_of(name));
    QB_REQUIRE(backend, QB_ERROR_INVALID, "the back end must be " QB_BACKEND_NAMES ", not '%s'",
               QB_QUOTE(qb_span_of(name)));
    qb_text lines = {0};
    const qb_status status =
        backend->driver ? backend->driver->probe(&lines) : backend->describe(&lines);
    if (capacity)
        snprintf(devices, capacity, "%s", status == QB_OK ? lines.items : "");
    free(lines.items);
    return status;
}

static qb_status open_device(qb_backend_choice choice, qb_arena *arena, qb_placement *placement) {
    const qb_gpu_driver *driver = placement->backend->driver;
    placement->device = NULL;
    if (!driver)
        return qb_check_device(choice.device, 1);
    /* OpenCL on a CPU is slower than backend cpu, so only a user who names it gets it. */
    if (!choice.backend && driver->require_gpu)
        QB_TRY(driver->require_gpu(choice.device));
    return qb_device_open(driver, choice.device, arena, &placement->device);
}

static qb_status try_backend(qb_backend_choice choice, qb_placed_work *work, void *context,
                             qb_arena *arena, qb_placement *placement) {
    qb_status status = open_device(choice, arena, placement);
    if (status == QB_OK)
        status = work(context, placement, arena);
    if (status == QB_OK)
        return QB_OK;
    qb_arena_free(arena);
    return QB_FAIL(status, "backend %s: %s", placement->backend->name, qb_last_error());
}

qb_status qb_place(qb_backend_choice choice, qb_placed_work *work, void *context, qb_arena *arena,
                   qb_placement *placement) {
    qb_arena *attempt;
    QB_TRY(qb_arena_nest(arena, &attempt));
    *placement = (qb_placement){choice.backend};
    if (choice.backend)
        return try_backend(choice, work, context, attempt, placement);
    qb_status status = QB_ERROR_UNAVAILABLE;
    for (size_t k = 0; k < QB_COUNT_OF(BACKENDS) && status != QB_OK; k++) {
        if (BACKENDS[k].driver && BACKENDS[k].driver->find_gpu() == QB_GPU_ABSENT)
            continue;
        placement->backend = &BACKENDS[k];
        status = try_backend(choice, work, context, attempt, placement);
        if (choice.names_device || status == QB_ERROR_CANCELLED)
            return status;
        if (status != QB_OK && !placement->passed_over[0])
            snprintf(placement->passed_over, QB_MESSAGE_BYTES, "%s", qb_last_error());
    }
    return status;
}
