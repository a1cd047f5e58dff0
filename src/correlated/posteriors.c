#include "correlated/posteriors.h"

#include "correlated/pairing.h"
#include "model/llr.h"
#include "stage/fields.h"

#include <math.h>

enum { SHOTS_AT_ONCE = 16 };

typedef struct writer {
    const qb_split_batch *batch;
    const qb_record_layout *halves;
    qb_precision precision;
} writer;

static double posterior_of(const writer *self, const u32 *state, const u32 *priors, u32 variable,
                           bool is_flipped) {
    const qb_split_tables *split = self->batch->tables.host;
    double steps = -INFINITY;
    for (size_t side = 0; side < 2; side++) {
        const u32 part = QB_TABLE(split, split->halves[side].parts_at)[variable];
        const u32 *record = state + self->batch->layout.answer_at[side];
        if (part != QB_NO_WHOLE)
            steps = fmax(steps, qb_record_posterior(record + self->halves[side].posteriors_at,
                                                    self->precision, part));
    }
    if (is_flipped || steps > 0)
        return is_flipped ? fmin(steps, 0) : steps;
    return self->precision == QB_FIXED
               ? qb_own_fixed_prior(priors, variable)
               : qb_float_prior(ldexp(qb_whole_llr(priors, variable), -QB_QUANTIZED_BITS));
}

static qb_status write_shot(const writer *self, size_t shot, qb_arena *scratch) {
    const qb_split_batch *batch = self->batch;
    const qb_split_tables *split = batch->tables.host;
    const qb_state_layout layout = batch->layout;
    const qb_buffers buffers = {batch->tables.host, .second_input = batch->whole->priors.host};
    const u32 *priors = qb_whole_priors(buffers, layout.prior_words, shot);
    const u32 *state = (const u32 *)batch->states.host + shot * layout.words;
    const size_t second_words = qb_words_for(split->halves[1].num_variables);
    u32 *second, *flips;
    QB_TAKE(scratch, second, second_words);
    QB_TAKE(scratch, flips, qb_words_for(split->num_variables));
    memcpy(second, state + layout.answer_at[1] + layout.variables_at, second_words * sizeof(u32));
    qb_join_halves(split, priors, state + layout.answer_at[0] + layout.variables_at, second, flips);
    void *posteriors = qb_batch_record(batch->whole, shot) + batch->whole->layout.posteriors_at;
    for (u32 v = 0; v < split->num_variables; v++)
        qb_set_posterior(posteriors, self->precision, v,
                         posterior_of(self, state, priors, v, qb_word_bit(flips, v)));
    return QB_OK;
}

static qb_status write_shots(void *context, size_t thread, size_t first, size_t end) {
    (void)thread;
    qb_arena scratch = {0};
    qb_status status = QB_OK;
    for (size_t shot = first; shot < end && status == QB_OK; shot++)
        status = write_shot(context, shot, &scratch);
    qb_arena_free(&scratch);
    return status;
}

qb_status qb_write_whole_posteriors(const qb_split_batch *batch, const qb_record_layout halves[2],
                                    qb_precision precision) {
    return qb_parallel_for(qb_queue_threads(batch->whole->queue), batch->whole->num_shots,
                           SHOTS_AT_ONCE, write_shots, &(writer){batch, halves, precision});
}
