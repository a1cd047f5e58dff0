#include "correlated/home.h"

typedef struct home {
    qb_stage stage;
    qb_stage *inner;
    qb_space space;
} home;

static qb_status decode(qb_stage *stage, const qb_batch *batch) {
    const home *self = (home *)stage;
    return qb_stage_decode_in(batch->layout.posteriors_at ? QB_ON_HOST : self->space, self->inner,
                              batch);
}

qb_status qb_keep_in_one_space(qb_stage *inner, const qb_device *device, qb_arena *arena,
                               qb_stage **stage) {
    const bool on_device =
        device && (inner->precision == QB_FIXED || device->info.limits.has_float64);
    home *self;
    QB_TAKE(arena, self, 1);
    *self = (home){*inner, inner, on_device ? QB_ON_DEVICE : QB_ON_HOST};
    self->stage.decode = decode;
    *stage = &self->stage;
    return QB_OK;
}
