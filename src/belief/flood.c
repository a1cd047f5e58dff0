#include "belief/flood.h"

#include "belief/bands.h"
#include "belief/flood_checks_operation.h"
#include "belief/flood_records_operation.h"
#include "belief/flood_variables_operation.h"
#include "compose/subset.h"
#include "device/operation.h"
#include "relay/reference.h"

QB_DEFINE_OPERATION(CHECKS, flood_checks, .takes_any_input = false);
QB_DEFINE_OPERATION(VARIABLES, flood_variables, .takes_any_input = false);
QB_DEFINE_OPERATION(RECORDS, flood_records, .takes_any_input = false);

enum {
    DEVICE_WIDTH = 32,
    SHARE_OF_DEVICE_MEMORY = 128,
    MOST_DEVICE_BYTES = 512 << 20,
    HOST_BYTES = 4 << 20,
    /* Listing the shots that still run makes the host wait, so it is not done in every iteration.
     */
    ITERATIONS_PER_LISTING = 4,
};

typedef struct flood {
    qb_relay_engine engine;
    qb_array tables;
} flood;

typedef struct flooding {
    const flood *owner;
    const qb_batch *batch;
    qb_flood_numbers numbers;
    qb_array status, doubles;
    qb_subset running;
} flooding;

static qb_status run(const flooding *self, const qb_operation *operation, qb_array input,
                     size_t items) {
    const qb_batch *batch = self->batch;
    /* The first iterations take other paths than the rest, so each is tested apart. */
    const qb_operation_call call = {operation,
                                    items,
                                    &self->numbers,
                                    {self->owner->tables, input, batch->records, self->status,
                                     self->doubles, self->running.list},
                                    .variant = operation == &CHECKS ? self->numbers.iteration > 1
                                               : operation == &VARIABLES
                                                   ? self->numbers.iteration > 0
                                                   : batch->layout.posteriors_at != 0};
    return qb_run_operation(batch->queue, batch->space, &call);
}

static qb_status iterate(flooding *self) {
    const qb_batch *batch = self->batch;
    const qb_band_tables *tables = self->owner->tables.host;
    const qb_queue_mark mark = batch->queue->mark;
    const size_t seats = (size_t)tables->num_bands * tables->width;
    for (u32 iteration = 0;; iteration++) {
        QB_TRY(qb_poll());
        self->numbers.iteration = iteration;
        if (iteration % ITERATIONS_PER_LISTING == 0) {
            batch->queue->mark = mark;
            QB_TRY(qb_select_zeros(batch, self->status, QB_FLOOD_IS_OVER, &self->running));
        }
        const size_t shots = self->running.count;
        if (iteration)
            QB_TRY(run(self, &CHECKS, batch->events, shots * seats));
        if (!shots || iteration > self->numbers.most_iterations)
            return QB_OK;
        QB_TRY(run(self, &VARIABLES, batch->priors, shots * (tables->num_variables + 1)));
    }
}

static qb_status decode_in_place(const flood *owner, const qb_problem *problem,
                                 const qb_batch *batch) {
    qb_queue *queue = batch->queue;
    flooding self = {owner,
                     batch,
                     {batch->priors.bytes ? batch->prior_layout : (qb_prior_layout){0},
                      batch->layout, 0, problem->settings.stop.first_leg_iterations,
                      problem->settings.early_exit, batch->posteriors_only_if_unsolved}};
    QB_TRY(qb_queue_take(queue, batch->space,
                         batch->num_shots * QB_FLOOD_STATUS_WORDS * sizeof(u32), &self.status));
    QB_TRY(qb_queue_take(queue, batch->space,
                         batch->num_shots * qb_flood_doubles(owner->tables.host) * sizeof(double),
                         &self.doubles));
    QB_TRY(qb_queue_zero(queue, batch->space, self.status));
    QB_TRY(qb_queue_zero(queue, batch->space, batch->records));
    QB_TRY(iterate(&self));
    QB_TRY(run(&self, &RECORDS, batch->priors, batch->num_shots));
    if (batch->counts_progress)
        qb_progress_add_shots(batch->num_shots);
    return QB_OK;
}

static qb_status decode(qb_relay_engine *engine, const qb_problem *problem, const qb_batch *batch) {
    if (!engine->takes_device_batches || batch->space == QB_ON_DEVICE)
        return decode_in_place((flood *)engine, problem, batch);
    qb_batch moved = *batch;
    moved.space = QB_ON_DEVICE;
    QB_TRY(qb_batch_copy_to_device(&moved));
    QB_TRY(decode_in_place((flood *)engine, problem, &moved));
    return qb_queue_fetch(moved.queue, QB_ON_DEVICE, &moved.records);
}

qb_status qb_flood_engine(const qb_problem *problem, qb_device *device, qb_arena *arena,
                          qb_relay_engine **engine) {
    QB_REQUIRE(!device || device->info.limits.has_float64, QB_ERROR_UNSUPPORTED,
               "%s has no float64, which bp_method product_sum needs", device->info.name);
    flood *self;
    QB_TAKE(arena, self, 1);
    QB_TRY(qb_make_bands(problem, device ? DEVICE_WIDTH : 1, arena, &self->tables));
    QB_TRY(qb_device_copy(device, "the model's checks", arena, &self->tables));
    const size_t bytes = device ? qb_min(MOST_DEVICE_BYTES,
                                         device->info.limits.memory_bytes / SHARE_OF_DEVICE_MEMORY)
                                : HOST_BYTES;
    const size_t shots =
        qb_max(1, bytes / sizeof(double) / (qb_flood_doubles(self->tables.host) + 8));
    self->engine =
        (qb_relay_engine){.decode = decode,
                          .takes_device_batches = device,
                          .chunking = {device ? QB_GPU_QUEUES : 1, shots, bytes},
                          .hardware = device ? device->info.name : QB_REFERENCE_HARDWARE};
    *engine = &self->engine;
    return QB_OK;
}
