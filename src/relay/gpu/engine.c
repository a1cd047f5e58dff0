#include "relay/gpu/engine.h"

#include "device/build.h"
#include "device/library.h"
#include "stage/pipeline.h"
#include "relay/gpu/self_test.h"
#include "relay/gpu/sources.h"
#include "device/queue.h"
#include "relay/gpu/tables.h"

#include <stdio.h>
#include <stdlib.h>

enum { GAMMA_BYTES_AT_ONCE = 16 << 20, SCRATCH_SHARE_OF_MEMORY = 4 };

/* A unit's edge updates in one launch. Without a watchdog, about a quarter of a second of a fast
 * GPU, for the sake of progress reports. With one, what even a slow GPU does in less; the pipeline
 * raises that when launches prove short. */
static const size_t LAUNCH_WORK = 4000000000, WATCHED_LAUNCH_WORK = 10000000;

static void release_kernel(qb_gpu_engine *self) {
    self->driver->discard(self->gpu, self->kernel);
    self->driver->release(self->gpu, self->tables);
    self->driver->release(self->gpu, self->scratch);
    self->kernel = NULL;
    self->tables = self->scratch = 0;
}

/* After a fault these waits fail too, and must not hide its message. */
static void drain(const qb_gpu_engine *self) {
    char cause[QB_MESSAGE_BYTES];
    memcpy(cause, qb_last_error(), sizeof cause);
    for (size_t queue = 0; queue < QB_GPU_QUEUES; queue++)
        self->driver->wait(self->gpu, queue);
    qb_set_error("%s", cause);
}

static void destroy(qb_engine *engine) {
    qb_gpu_engine *self = (qb_gpu_engine *)engine;
    qb_wide_release(&self->wide);
    if (self->gpu && getpid() == self->process) {
        if (self->kernel)
            drain(self); /* A direct launch may still be running. */
        qb_staging_release(self);
        release_kernel(self);
        qb_gpu_release_helper(self, &self->delivery);
        qb_gpu_release_helper(self, &self->sampling);
        self->driver->close(self->gpu);
    }
    free(self->shape_text.items);
    qb_arena_free(&self->arena);
}

static qb_status decode(qb_engine *engine, qb_batch *batch) {
    qb_gpu_engine *self = (qb_gpu_engine *)engine;
    QB_TRY(qb_require_same_process(self->process));
    qb_engine *chosen;
    QB_TRY(qb_choose_engine(self, batch, &chosen));
    return qb_pipeline_decode(chosen, batch);
}

qb_status qb_gpu_allocate(const qb_gpu_engine *self, size_t bytes, const char *purpose,
                          qb_gpu_buffer *buffer) {
    const qb_status status =
        bytes <= self->info.limits.buffer_bytes
            ? self->driver->allocate(self->gpu, bytes, buffer)
            : QB_FAIL(QB_ERROR_MEMORY, "its largest buffer is %zu MiB: use backend cpu",
                      self->info.limits.buffer_bytes >> 20);
    QB_REQUIRE(status != QB_ERROR_MEMORY, status, "%s is out of memory for %s (%zu MiB); %s",
               self->info.name, purpose, qb_divide_up(bytes, 1 << 20), qb_last_error());
    return status;
}

qb_status qb_gpu_drain_on_failure(const qb_gpu_engine *self, qb_status status) {
    if (status != QB_OK)
        drain(self);
    return status;
}

qb_status qb_gpu_write(const qb_gpu_engine *self, qb_gpu_buffer to, size_t offset, const void *from,
                       size_t bytes) {
    QB_TRY(self->driver->upload(self->gpu, 0, to, offset, from, bytes));
    return qb_gpu_drain_on_failure(self, self->driver->wait(self->gpu, 0));
}

static qb_status upload_tables(const qb_gpu_engine *self, const qb_problem *problem,
                               qb_plan *plan) {
    for (const qb_gpu_table *table = plan->tables; table < plan->tables + plan->num_tables; table++)
        QB_TRY(qb_gpu_write(self, self->tables, table->offset, table->data, table->bytes));
    const size_t legs = problem->settings.later_legs + (size_t)1;
    const size_t leg_bytes = qb_leg_bytes(plan, problem);
    const size_t at_once = qb_min(legs, qb_divide_up(GAMMA_BYTES_AT_ONCE, leg_bytes));
    char *rows;
    QB_TAKE(&plan->arena, rows, at_once * leg_bytes);
    for (size_t first = 0; first < legs; first += at_once) {
        const size_t count = qb_min(at_once, legs - first);
        qb_fill_gammas(plan, problem, first, count, rows);
        QB_TRY(qb_gpu_write(self, self->tables, plan->gammas_offset + first * leg_bytes, rows,
                            count * leg_bytes));
    }
    return QB_OK;
}

/* With little memory, fewer groups run. */
static qb_status allocate_scratch(qb_gpu_engine *self, size_t group_bytes) {
    const qb_gpu_limits *limits = &self->info.limits;
    const size_t room =
        qb_min(limits->buffer_bytes, limits->memory_bytes / SCRATCH_SHARE_OF_MEMORY);
    for (self->groups = qb_max(1, qb_min(self->groups, room / group_bytes));; self->groups /= 2) {
        const qb_status status = qb_gpu_allocate(self, self->groups * group_bytes,
                                                 "the shots in flight", &self->scratch);
        if (status != QB_ERROR_MEMORY || self->groups == 1)
            return status;
    }
}

static qb_status realize(qb_gpu_engine *self, const qb_problem *problem, qb_plan *plan) {
    const qb_gpu_program program = qb_plan_program(plan);
    const size_t work = self->info.limits.has_watchdog ? WATCHED_LAUNCH_WORK : LAUNCH_WORK;
    bool proven;
    self->shape = plan->shape;
    self->budget = qb_wish_or(plan->shape.launch_iterations,
                              qb_divide_up(work, qb_iteration_work(problem, &plan->shape)));
    QB_TRY(qb_gpu_allocate(self, plan->table_bytes,
                           "the model and its num_sets legs of memory strengths", &self->tables));
    QB_TRY(qb_gpu_build(self, &program, &self->kernel, &self->groups, &proven));
    if (plan->scratch_bytes)
        QB_TRY(allocate_scratch(self, plan->scratch_bytes));
    QB_TRY(upload_tables(self, problem, plan));
    if (!proven) {
        QB_TRY(qb_self_test(&self->engine, problem));
        qb_gpu_remember(self, &program, self->kernel);
    }
    return QB_OK;
}

qb_digest qb_tuning_key(const qb_gpu_engine *self, const qb_problem *problem) {
    const qb_model *model = problem->model;
    const qb_settings *settings = &problem->settings;
    /* With a watchdog, the longest shot decides which kernel may run. */
    qb_digest key = {
        {4 * settings->precision + 2 * settings->averages_posteriors + qb_has_memory(settings),
         self->info.limits.has_watchdog ? qb_most_iterations(settings) : 0}};
    const char *const texts[] = {self->info.name, self->info.toolchain, qb_resident_source,
                                 qb_tiled_source};
    for (size_t k = 0; k < QB_COUNT_OF(texts); k++)
        qb_digest_add_text(&key, texts[k]);
    qb_digest_add(&key, &model->num_detectors, sizeof model->num_detectors);
    qb_digest_add(&key, model->checks.starts, (model->num_variables + 1) * sizeof(uint32_t));
    qb_digest_add(&key, model->checks.items, model->num_edges * sizeof(uint32_t));
    return key;
}

/* Only the compiler can tell that a group's registers do not fit. Smaller groups are tried then. */
static qb_status prepare(qb_gpu_engine *self, const qb_problem *problem, const qb_shape *wish) {
    for (qb_gpu_limits limits = self->info.limits;;) {
        qb_plan plan = {0};
        qb_status status = qb_plan_init(&plan, problem, &limits, wish);
        const bool planned = status == QB_OK;
        if (planned)
            status = realize(self, problem, &plan);
        limits.group_threads = plan.shape.threads / 2;
        qb_plan_free(&plan);
        if (!planned || status != QB_ERROR_UNSUPPORTED || wish->threads != QB_OPEN ||
            limits.group_threads < limits.warp_threads)
            return status;
        release_kernel(self);
    }
}

/* A tuned shape is only a hint: if it fails, the built-in one gets its turn. */
static qb_status prepare_as_usual(qb_gpu_engine *self, const qb_problem *problem, bool *is_tuned) {
    const char *overrides = getenv("QBATON_KERNEL_SHAPE");
    qb_shape wish = qb_open_shape();
    if (overrides && *overrides) {
        const qb_status status = qb_shape_parse(qb_span_of(overrides), &self->info.limits, &wish);
        QB_REQUIRE(status == QB_OK, status, "QBATON_KERNEL_SHAPE: %s", qb_last_error());
        return prepare(self, problem, &wish);
    }
    const qb_span tuned = qb_cache_load("tuning", qb_tuning_key(self, problem), &self->arena);
    *is_tuned = tuned.at && qb_shape_parse(tuned, &self->info.limits, &wish) == QB_OK &&
                prepare(self, problem, &wish) == QB_OK;
    if (!*is_tuned) {
        release_kernel(self);
        wish = qb_open_shape();
        QB_TRY(prepare(self, problem, &wish));
    }
    self->wide = qb_wide_for(self, problem);
    return QB_OK;
}

qb_status qb_gpu_engine_create(const qb_gpu_driver *driver, const qb_problem *problem,
                               const qb_shape *wish, qb_engine **engine) {
    qb_gpu_engine *self;
    bool is_tuned = false;
    QB_NEW(self);
    self->engine = (qb_engine){.decode = decode,
                               .destroy = destroy,
                               .takes_device_memory = driver->adopt != NULL,
                               .runs_experiments = true};
    self->driver = driver;
    self->device = problem->settings.device;
    self->process = getpid();
    *engine = &self->engine;
    QB_TRY(driver->open(problem->settings.device, &self->gpu, &self->info));
    snprintf(self->engine.device, sizeof self->engine.device, "%s", self->info.name);
    QB_TAKE(&self->arena, self->posteriors,
            problem->model->num_variables *
                (problem->settings.osd ? problem->settings.threads : 1));
    QB_TRY(wish ? prepare(self, problem, wish) : prepare_as_usual(self, problem, &is_tuned));
    QB_TRY(qb_shape_spell(&self->shape, &self->shape_text));
    if (is_tuned)
        QB_TRY(qb_text_append(&self->shape_text, " (tuned)"));
    self->engine.shape = self->shape_text.items;
    return QB_OK;
}
