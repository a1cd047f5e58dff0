#include "stage/rehearsal.h"

static size_t items_tested(const qb_device *device) {
    return device ? device->operation_items_tested : 0;
}

qb_status qb_rehearse(qb_queue *queues, size_t count, qb_status (*work)(void *context),
                      void *context) {
    qb_progress own = {qb_progress_current(), .hides_shots = true};
    qb_progress_enter(&own);
    for (size_t k = 0; k < count; k++)
        queues[k].rehearses = true;
    qb_status status;
    size_t tested;
    do {
        tested = items_tested(queues->device);
        status = work(context);
    } while (status == QB_OK && items_tested(queues->device) != tested);
    for (size_t k = 0; k < count; k++)
        queues[k].rehearses = false;
    qb_progress_enter(own.outer);
    return status;
}
