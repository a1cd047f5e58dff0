#include "relay/gpu/load.h"

#include "relay/gpu/planner.h"
#include "relay/gpu/run.h"
#include "relay/gpu/scalars.h"
#include "relay/gpu/self_test.h"
#include "relay/gpu/tables.h"

enum {
    GAMMA_BYTES_AT_ONCE = 16 << 20,
    SCRATCH_SHARE_OF_MEMORY = 4,
    LEAST_SHARE_WITH_BLOCKS = 1024
};

/* These are a unit's edge updates in one launch. Without a watchdog, that is about a quarter of a
 * second of a fast GPU, so that progress is reported. With one, even a slow GPU takes less, and
 * run.c raises the budget when launches prove short. */
static const size_t LAUNCH_WORK = 4000000000, WATCHED_LAUNCH_WORK = 10000000;

/* The tiled kernel's batches take turns, so nothing hides a batch's slowest shots, and its batches
 * are long. A second queue only overlaps the copies. */
static const qb_chunking RESIDENT_CHUNKING = {QB_GPU_QUEUES, 1 << 16, 16 << 20};
static const qb_chunking TILED_CHUNKING = {2, 1 << 20, 256 << 20};

/* A model that needs several blocks is slow enough for a few thousand shots to take several
 * launches. Each ends with its slowest shots, so even such a call is shared among the queues. */
static qb_chunking chunking_for(const qb_shape *shape) {
    qb_chunking chunking = shape->tiled ? TILED_CHUNKING : RESIDENT_CHUNKING;
    if (qb_blocks_of(shape) > 1)
        chunking.least_even_share = LEAST_SHARE_WITH_BLOCKS;
    return chunking;
}

static qb_status upload_tables(const qb_loaded_kernel *self, const qb_problem *problem,
                               qb_plan *plan) {
    for (const qb_gpu_table *table = plan->tables; table < plan->tables + plan->num_tables; table++)
        QB_TRY(
            qb_device_write(self->device, self->tables, table->offset, table->data, table->bytes));
    const size_t legs = problem->settings.stop.later_legs + (size_t)1;
    const size_t leg_bytes = qb_leg_bytes(plan, problem);
    const size_t at_once = qb_min(legs, qb_divide_up(GAMMA_BYTES_AT_ONCE, leg_bytes));
    char *rows;
    QB_TAKE(&plan->arena, rows, at_once * leg_bytes);
    for (size_t first = 0; first < legs; first += at_once) {
        const size_t count = qb_min(at_once, legs - first);
        QB_TRY(qb_fill_gammas(plan, problem, first, count, rows));
        QB_TRY(qb_device_write(self->device, self->tables, plan->gammas_offset + first * leg_bytes,
                               rows, count * leg_bytes));
    }
    return QB_OK;
}

/* Each group needs `group_bytes`, so with little memory fewer groups run. */
static qb_status allocate_scratch(qb_loaded_kernel *self, size_t group_bytes, qb_arena *arena) {
    const qb_gpu_limits *limits = &self->device->info.limits;
    const size_t room =
        qb_min(limits->buffer_bytes, limits->memory_bytes / SCRATCH_SHARE_OF_MEMORY);
    for (self->groups = qb_max(1, qb_min(self->groups, room / group_bytes));; self->groups /= 2) {
        const qb_status status = qb_device_take(self->device, self->groups * group_bytes,
                                                "the shots in flight", arena, &self->scratch);
        if (status != QB_ERROR_MEMORY || self->groups == 1)
            return status;
    }
}

static qb_status load_plan(const qb_problem *problem, qb_device *device, qb_plan *plan,
                           qb_arena *arena, qb_loaded_kernel **loaded) {
    const qb_gpu_program program = qb_plan_program(plan);
    const size_t work = device->info.limits.has_watchdog ? WATCHED_LAUNCH_WORK : LAUNCH_WORK;
    qb_loaded_kernel *self;
    QB_TAKE(arena, self, 1);
    self->engine = (qb_relay_engine){.decode = qb_run_kernel,
                                     .takes_device_batches = true,
                                     .chunking = chunking_for(&plan->shape),
                                     .hardware = device->info.name};
    self->device = device;
    self->shape = plan->shape;
    self->budget = qb_wish_or(plan->shape.launch_iterations,
                              qb_divide_up(work, qb_iteration_work(problem, &plan->shape)));
    QB_TRY(qb_device_take(device, plan->table_bytes,
                          "the model and its num_sets legs of memory strengths", arena,
                          &self->tables));
    QB_TRY(qb_kernel_build(device, &program, arena, &self->kernel));
    self->groups = self->kernel->resident_groups;
    if (plan->scratch_bytes)
        QB_TRY(allocate_scratch(self, plan->scratch_bytes, arena));
    self->engine.shots_at_once = self->groups * qb_word_lanes(problem->settings.precision);
    QB_TRY(upload_tables(self, problem, plan));
    if (!self->kernel->proven) {
        QB_TRY(qb_self_test(self, problem));
        qb_kernel_approve(self->kernel);
    }
    *loaded = self;
    return QB_OK;
}

/* Only the compiler can tell that a group's registers do not fit. Smaller groups are tried then.
 * Likewise only the driver can tell that a partitioned GPU has no room for a group's blocks. */
qb_status qb_load_kernel(const qb_problem *problem, qb_device *device, const qb_shape *wish,
                         qb_arena *arena, qb_loaded_kernel **loaded) {
    qb_arena *attempt;
    QB_TRY(qb_arena_nest(arena, &attempt));
    for (qb_gpu_limits limits = device->info.limits;;) {
        qb_plan plan = {0};
        qb_status status = qb_plan_init(&plan, problem, &limits, wish);
        const bool planned = status == QB_OK;
        if (planned)
            status = load_plan(problem, device, &plan, attempt, loaded);
        const bool drops_blocks = qb_blocks_of(&plan.shape) > 1 && wish->blocks == QB_OPEN;
        if (drops_blocks)
            limits.further_blocks = 0;
        else
            limits.group_threads = plan.shape.threads / 2;
        qb_plan_free(&plan);
        if (status != QB_OK)
            qb_arena_free(attempt);
        if (!planned || status != QB_ERROR_UNSUPPORTED ||
            (wish->threads != QB_OPEN && !drops_blocks) ||
            limits.group_threads < limits.warp_threads)
            return status;
    }
}
