/* A stage decodes batches of one model's shots into records. Relay-BP on each back end and OSD are
 * stages, and a composite is a stage that is made of others. docs/design.md has a picture.
 *
 * A stage's own struct starts with a qb_stage. It lives in an arena, which releases all it holds.
 */
#ifndef QB_STAGE_STAGE_H
#define QB_STAGE_STAGE_H

#include "stage/batch.h"

/* How a stage likes a long call to be cut into batches. */
typedef struct qb_chunking {
    size_t queues;       /* How many batches may be under way at once, each on its own thread. */
    size_t shots, bytes; /* The most in one batch, and in any one of its arrays. */
    /* If not 0, a call gives every queue the same work, in batches of at least this many shots. It
     * suits a stage that waits for its slowest shots many times in a batch. */
    size_t least_even_share;
} qb_chunking;

typedef struct qb_stage {
    /* Writes each shot's record, which must depend on that shot alone. It may take scratch memory
     * from the batch's queue. A batch on the host is finished on return. For a batch on a device,
     * the work need only have joined the queue. Call this through qb_stage_decode. */
    qb_status (*decode)(struct qb_stage *stage, const qb_batch *batch);
    const qb_model *model;

    /* The type of the posteriors in records, and their value for a log-likelihood ratio of 1. */
    qb_precision precision;
    double steps_per_unit;

    bool takes_device_batches; /* Every stage takes batches on the host. */
    /* The stage starts from the records that an earlier stage left, posteriors included. */
    bool reads_posteriors;
    /* What a shot takes of the largest scratch array, by which batches are kept small enough. */
    size_t scratch_bytes_per_shot;
    qb_chunking chunking;
} qb_stage;

/* Decodes a batch on the host or a device, and gives the stage's scratch memory back to the queue.
 */
qb_status qb_stage_decode(qb_stage *stage, const qb_batch *batch);

/* The same, with the batch moved to `space` meanwhile if it is not there. */
qb_status qb_stage_decode_in(qb_space space, qb_stage *stage, const qb_batch *batch);

/* Gives a batch on the host scratch arrays on the device too, and uploads its events and priors. */
qb_status qb_batch_copy_to_device(qb_batch *batch);

/* The layout of the stage's records, with the optional parts that are asked for. */
qb_record_layout qb_stage_layout(const qb_stage *stage, bool variables, bool posteriors);

/* The most shots that a batch of this layout should have. */
size_t qb_stage_batch_shots(const qb_stage *stage, qb_record_layout layout);

/* The chunking of a stage that works on so many of the host's threads. */
qb_chunking qb_host_chunking(size_t threads);

/* The bytes of one number, as a posterior in a record and as a GPU kernel holds it. */
static inline size_t qb_scalar_bytes(qb_precision precision) {
    return precision == QB_FIXED ? 2 : precision == QB_FLOAT32 ? 4 : 8;
}

#endif
