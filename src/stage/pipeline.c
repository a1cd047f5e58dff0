#include "stage/pipeline.h"

/* Without a device, scratch memory is cheap to take again, so large buffers are not kept. */
enum { MOST_KEPT_HOST_BYTES = 64 << 20 };

enum { SUCCESSES_BEFORE_DOUBLING = 8 };

typedef struct range {
    size_t first, end;
} range;

typedef struct run {
    qb_pipeline *pipeline;
    qb_record_layout layout;
    qb_chunk_work *work;
    void *context;
    size_t num_shots, chunk_shots;
    atomic_size_t shots_taken;
    /* For each queue, the chunk at which it ran out of memory and stopped, or an empty range. */
    range put_off[QB_GPU_QUEUES];
} run;

static void free_queues(void *object) {
    qb_pipeline *self = object;
    for (size_t k = 0; k < QB_GPU_QUEUES; k++)
        qb_queue_free(&self->queues[k]);
}

qb_status qb_pipeline_create(qb_device *device, size_t threads, qb_arena *arena,
                             qb_pipeline **pipeline) {
    QB_TAKE(arena, *pipeline, 1);
    (*pipeline)->device = device;
    for (size_t k = 0; k < QB_GPU_QUEUES; k++)
        (*pipeline)->queues[k] = (qb_queue){device, k, threads};
    return qb_arena_defer(arena, free_queues, *pipeline);
}

static qb_status run_chunk(const run *self, qb_queue *queue, range shots) {
    qb_batch batch = {.queue = queue,
                      .num_shots = shots.end - shots.first,
                      .layout = self->layout,
                      .counts_progress = true};
    const qb_status status = self->work(self->context, shots.first, &batch);
    if (status != QB_OK && queue->device)
        qb_device_drain(queue->device, queue->index);
    queue->mark = (qb_queue_mark){0};
    return status;
}

static qb_status take_chunks(void *context, size_t thread) {
    run *self = context;
    for (size_t first;
         (first = atomic_fetch_add(&self->shots_taken, self->chunk_shots)) < self->num_shots;) {
        const range shots = {first, qb_min(first + self->chunk_shots, self->num_shots)};
        if (first)
            QB_TRY(qb_poll());
        const qb_status status = run_chunk(self, &self->pipeline->queues[thread], shots);
        if (status == QB_ERROR_MEMORY) {
            self->put_off[thread] = shots;
            return QB_OK;
        }
        QB_TRY(status);
    }
    return QB_OK;
}

/* Runs a range on one queue alone. It halves the chunks while memory is short, and doubles them
 * again after a while, since a few shots alone may have been the cause. */
static qb_status run_sparingly(run *self, range shots) {
    qb_queue *queue = &self->pipeline->queues[0];
    for (size_t at_once = self->chunk_shots, successes = 0; shots.first < shots.end;) {
        const range chunk = {shots.first, qb_min(shots.first + at_once, shots.end)};
        QB_TRY(qb_poll());
        const qb_status status = run_chunk(self, queue, chunk);
        if (status == QB_OK) {
            shots.first = chunk.end;
            if (++successes % SUCCESSES_BEFORE_DOUBLING == 0)
                at_once = qb_min(2 * at_once, self->chunk_shots);
            continue;
        }
        if (status != QB_ERROR_MEMORY || chunk.end - chunk.first == 1)
            return status;
        at_once = (chunk.end - chunk.first) / 2;
        successes = 0;
        qb_queue_free(queue);
    }
    return QB_OK;
}

static qb_status finish_what_was_put_off(run *self) {
    bool memory_ran_short = false;
    for (size_t k = 0; k < QB_GPU_QUEUES; k++)
        memory_ran_short |= self->put_off[k].end != 0;
    if (!memory_ran_short)
        return QB_OK;
    free_queues(self->pipeline);
    for (size_t k = 0; k < QB_GPU_QUEUES; k++)
        QB_TRY(run_sparingly(self, self->put_off[k]));
    return run_sparingly(self, (range){self->shots_taken, self->num_shots});
}

static size_t chunk_shots_for(const qb_stage *stage, qb_record_layout layout, size_t num_shots) {
    const qb_chunking chunking = stage->chunking;
    const size_t most = qb_stage_batch_shots(stage, layout);
    if (!chunking.least_even_share || !num_shots)
        return most;
    const size_t chunks = qb_round_up(qb_divide_up(num_shots, most), chunking.queues);
    return qb_min(most, qb_max(chunking.least_even_share, qb_divide_up(num_shots, chunks)));
}

qb_status qb_pipeline_run(qb_pipeline *pipeline, const qb_stage *stage, qb_record_layout layout,
                          size_t num_shots, qb_chunk_work *work, void *context) {
    if (pipeline->device)
        QB_TRY(qb_device_require_usable(pipeline->device));
    run self = {pipeline, layout,    work,
                context,  num_shots, chunk_shots_for(stage, layout, num_shots)};
    const size_t queues = qb_min(stage->chunking.queues, qb_divide_up(num_shots, self.chunk_shots));
    for (size_t k = 0; k < queues; k++)
        pipeline->queues[k].overlaps = queues > 1;
    qb_status status = qb_run_threads(queues, take_chunks, &self);
    if (status == QB_OK)
        status = finish_what_was_put_off(&self);
    if (!pipeline->device)
        qb_queue_trim(&pipeline->queues[0], MOST_KEPT_HOST_BYTES);
    return status;
}
