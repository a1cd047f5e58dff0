/* The list of back ends, and the choice among them. */
#include "api/backend.h"

#include <stdio.h>
#include <stdlib.h>

/* Fastest first. */
static const qb_backend *const BACKENDS[] = {&qb_cuda_backend, &qb_opencl_backend, &qb_cpu_backend,
                                             &qb_reference_backend};

const char *qb_backend_at(size_t index) {
    return index < QB_COUNT_OF(BACKENDS) ? BACKENDS[index]->name : NULL;
}

const qb_backend *qb_backend_named(qb_span name) {
    for (size_t k = 0; k < QB_COUNT_OF(BACKENDS); k++)
        if (qb_span_is(name, BACKENDS[k]->name))
            return BACKENDS[k];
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
    const qb_status status = backend->probe(&lines);
    if (capacity)
        snprintf(devices, capacity, "%s", status == QB_OK ? lines.items : "");
    free(lines.items);
    return status;
}

qb_status qb_check_device(size_t device, size_t count) {
    QB_REQUIRE(device < count, QB_ERROR_UNAVAILABLE,
               "there is no device %zu, but only %zu from 0; `qbaton info` lists them", device,
               count);
    return QB_OK;
}

static qb_status create_on(const qb_backend *backend, const qb_problem *problem,
                           qb_engine **engine) {
    qb_status status = backend->gpu ? QB_OK : qb_check_device(problem->settings.device, 1);
    if (status == QB_OK)
        status = backend->create(problem, engine);
    if (status == QB_OK)
        return QB_OK;
    if (*engine)
        (*engine)->destroy(*engine);
    *engine = NULL;
    return QB_FAIL(status, "backend %s: %s", backend->name, qb_last_error());
}

qb_status qb_engine_create(const qb_problem *problem, const qb_backend **backend,
                           qb_engine **engine, char passed_over[QB_MESSAGE_BYTES]) {
    *backend = problem->settings.backend;
    if (*backend)
        return create_on(*backend, problem, engine);
    qb_status status = QB_ERROR_UNAVAILABLE;
    for (size_t k = 0; k < QB_COUNT_OF(BACKENDS) && status != QB_OK; k++) {
        if (BACKENDS[k]->find_gpu && BACKENDS[k]->find_gpu() == QB_GPU_ABSENT)
            continue;
        *backend = BACKENDS[k];
        status = create_on(*backend, problem, engine);
        if (problem->settings.names_device)
            return status;
        if (status != QB_OK && !passed_over[0])
            snprintf(passed_over, QB_MESSAGE_BYTES, "%s", qb_last_error());
    }
    return status;
}
