/* The list of back ends, and the choice among them. */
#ifndef QB_API_BACKEND_H
#define QB_API_BACKEND_H

#include "base/text.h"
#include "relay/engine.h"

typedef struct qb_backend {
    const char *name;
    qb_relay_engine_maker *make_relay, *make_product_sum;
    const qb_gpu_driver *driver;              /* NULL for a back end on the host. */
    qb_status (*describe)(qb_text *hardware); /* For a back end on the host, which is one device. */
} qb_backend;

#define QB_BACKEND_NAMES "cuda, opencl, cpu or reference"

/* Returns NULL if there is none of that name. */
const qb_backend *qb_backend_named(qb_span name);

typedef struct qb_backend_choice {
    const qb_backend *backend; /* NULL for "auto". */
    size_t device;
    bool names_device; /* The user gave the option `device`. */
} qb_backend_choice;

/* Where a decoder's stages run. */
typedef struct qb_placement {
    const qb_backend *backend;
    qb_device *device; /* NULL on the host. */
    /* Why "auto" did not take a faster back end that is present, or an empty string. */
    char passed_over[QB_MESSAGE_BYTES];
} qb_placement;

/* Makes whatever is to run at a placement. After a failure, the arena is freed. */
typedef qb_status qb_placed_work(void *context, const qb_placement *placement, qb_arena *arena);

/* Opens the chosen back end and runs `work` on it. "auto" takes the fastest back end on which that
 * succeeds or, with the option `device`, the fastest that is present and no other. */
qb_status qb_place(qb_backend_choice choice, qb_placed_work *work, void *context, qb_arena *arena,
                   qb_placement *placement);

#endif
