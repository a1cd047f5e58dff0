#include "priors/doubts.h"

#include <math.h>

/* About one arbitrary LLR in ten million is in doubt, so the list is nearly always short. But whole
 * numbers are boundaries, so priors made from coarse LLRs overflow it. */
enum { USUAL_DOUBTS = 255, CAPACITY = 1 << 14 };

static size_t bytes_for(size_t doubts) {
    return sizeof(qb_doubts) + doubts * sizeof(qb_doubt);
}

qb_status qb_start_doubts(qb_queue *queue, qb_weigh_numbers *numbers, qb_array *doubts) {
    numbers->doubt_capacity = CAPACITY;
    QB_TRY(qb_queue_take(queue, QB_ON_DEVICE, bytes_for(numbers->doubt_capacity), doubts));
    return qb_queue_zero(queue, QB_ON_DEVICE, (qb_array){NULL, doubts->device, sizeof(qb_doubts)});
}

static qb_status refuse_first_invalid(const qb_doubt *list, size_t count, size_t first) {
    const qb_doubt *worst = NULL;
    for (const qb_doubt *doubt = list; doubt < list + count; doubt++)
        if (!qb_is_probability(doubt->probability) &&
            (!worst || doubt->shot < worst->shot ||
             (doubt->shot == worst->shot && doubt->index < worst->index)))
            worst = doubt;
    return worst ? qb_refuse_probability(first + worst->shot, worst->index, worst->probability)
                 : QB_OK;
}

/* The new words take the doubt's own place in pinned memory, from which they are uploaded. */
static qb_status mend(const qb_batch *batch, const qb_weigh_numbers *numbers, qb_doubt *place) {
    const qb_doubt doubt = *place;
    const double llr = log(qb_odds_against(doubt.probability));
    const struct {
        u32 quantized;
        float prior;
    } words = {qb_quantize(llr), (float)qb_float_prior(llr)};
    const size_t at = (size_t)doubt.shot * numbers->layout.words + doubt.index;
    memcpy(place, &words, sizeof words);
    QB_TRY(qb_queue_write(batch->queue, batch->priors.device, sizeof(u32) * (at + QB_PRIORS_LLRS),
                          place, sizeof(u32)));
    if (numbers->precision == QB_FIXED)
        return QB_OK;
    return qb_queue_write(batch->queue, batch->priors.device,
                          sizeof(u32) * (at + numbers->layout.floats_at), (u32 *)place + 1,
                          sizeof(float));
}

qb_status qb_settle_doubts(const qb_batch *batch, const qb_weigh_numbers *numbers, qb_array doubts,
                           size_t first, bool *too_many) {
    QB_TRY(qb_queue_take(batch->queue, QB_ON_HOST, doubts.bytes, &doubts));
    doubts.bytes = bytes_for(USUAL_DOUBTS);
    QB_TRY(qb_queue_fetch(batch->queue, QB_ON_DEVICE, &doubts));
    const size_t count = ((const qb_doubts *)doubts.host)->count;
    const size_t listed = qb_min(count, numbers->doubt_capacity);
    qb_doubt *list = (qb_doubt *)((qb_doubts *)doubts.host + 1);
    doubts.bytes = bytes_for(listed);
    if (listed > USUAL_DOUBTS)
        QB_TRY(qb_queue_fetch(batch->queue, QB_ON_DEVICE, &doubts));
    QB_TRY(refuse_first_invalid(list, listed, first));
    *too_many = count > listed;
    for (size_t k = 0; k < listed && !*too_many; k++)
        QB_TRY(mend(batch, numbers, &list[k]));
    return QB_OK;
}
