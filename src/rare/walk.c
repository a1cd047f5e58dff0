#include "rare/walk.h"

#include "device/operation.h"
#include "rare/accept_operation.h"
#include "rare/propose_operation.h"

QB_DEFINE_OPERATION(PROPOSE, propose, .takes_any_input = false);
QB_DEFINE_OPERATION(ACCEPT, accept, .takes_any_input = false);

enum { WORDS_AT_ONCE = 1 << 16, LEAST_EVEN_SHARE = 1024 };

typedef struct journey {
    const qb_judge *judge;
    const qb_sampler *births;
    const qb_neighbours *neighbours;
    qb_walk walk;
    qb_fault_lists walkers;
} journey;

static u64 chance_of(double probability) {
    return (u64)(probability * 0x1p32);
}

static qb_status take_steps(const journey *self, size_t first, const qb_hearing *hearing,
                            qb_array lists) {
    const qb_batch *batch = hearing->batch;
    const qb_walk walk = self->walk;
    const size_t words = self->walkers.list_words, grain = qb_divide_up(WORDS_AT_ONCE, words);
    qb_array proposals = {0};
    QB_TRY(qb_queue_take(batch->queue, batch->space, lists.bytes, &proposals));
    qb_propose_numbers numbers = {
        self->births->numbers,    self->neighbours->layout,
        chance_of(walk.death),    chance_of(walk.shift),
        .list_words = (u32)words, .decodes_unchanged = walk.decodes_unchanged};
    const qb_operation_call proposing = {
        &PROPOSE,
        batch->num_shots,
        &numbers,
        {self->births->tables, self->neighbours->tables, batch->events, proposals, hearing->truth,
         lists},
        .variant = (walk.death > 0) + 2 * (self->judge->stage->model->num_heralded > 0),
        .grain = grain};
    const qb_operation_call accepting = {
        &ACCEPT,
        batch->num_shots,
        &(qb_accept_numbers){words},
        {{0}, hearing->verdicts, {0}, lists, [QB_BUFFER_SECOND_INPUT] = proposals},
        .grain = grain};
    numbers.sampler.first_shot = first;
    double share_born = 1;
    for (size_t step = 0; step < walk.steps; step++) {
        QB_TRY(qb_poll());
        numbers.sampler.key = qb_random_at(qb_mix(walk.seed), step);
        numbers.birth = chance_of(share_born *= walk.cooling);
        QB_TRY(qb_run_operation(batch->queue, batch->space, &proposing));
        QB_TRY(qb_give_verdicts(hearing));
        QB_TRY(qb_run_operation(batch->queue, batch->space, &accepting));
    }
    return QB_OK;
}

/* The walk changes a copy of the lists, since a chunk that runs out of memory starts again. */
static qb_status walk_chunk(void *context, size_t first, qb_batch *batch) {
    const journey *self = context;
    u32 *own = self->walkers.words + first * self->walkers.list_words;
    const size_t bytes = batch->num_shots * self->walkers.list_words * sizeof *own;
    qb_hearing hearing;
    qb_array lists = {0};
    batch->counts_progress = false;
    QB_TRY(qb_open_hearing(self->judge, batch, &hearing));
    QB_TRY(qb_queue_take_copy(batch->queue, batch->space, (qb_array){own, 0, bytes}, &lists));
    QB_TRY(take_steps(self, first, &hearing, lists));
    QB_TRY(qb_queue_fetch(batch->queue, batch->space, &lists));
    memcpy(own, lists.host, bytes);
    return QB_OK;
}

qb_status qb_run_walk(qb_pipeline *pipeline, const qb_judge *judge, const qb_sampler *births,
                      const qb_neighbours *neighbours, qb_walk walk, qb_fault_lists walkers) {
    /* The pipeline takes only the sizes of its chunks from this copy. */
    qb_stage sizes = *judge->stage;
    sizes.scratch_bytes_per_shot =
        qb_max(sizes.scratch_bytes_per_shot, walkers.list_words * sizeof(u32));
    sizes.chunking.least_even_share = LEAST_EVEN_SHARE;
    return qb_pipeline_run(pipeline, &sizes, qb_stage_layout(judge->stage, false, false),
                           walkers.count, walk_chunk,
                           &(journey){judge, births, neighbours, walk, walkers});
}
