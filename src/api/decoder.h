/* The decoder of include/qbaton.h, for the files that implement its public functions. */
#ifndef QB_API_DECODER_H
#define QB_API_DECODER_H

#include "api/stages.h"
#include "rare/neighbours.h"
#include "sample/sampler.h"

struct qb_decoder {
    qb_arena arena;
    atomic_size_t references; /* The user's, and one for each open stream. */
    qb_model *model;
    qb_stages stages;
    qb_progress_callback progress;
    void *progress_context;

    /* Each of these is made by the first call that needs it. */
    qb_sampler sampler;
    qb_neighbours neighbours;
    qb_array error_table;
};

/* Copies the user's struct, which may come from an older or a newer header. */
qb_status qb_copy_results(const qb_results *given, qb_results *copy);

#endif
