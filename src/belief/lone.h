/* BP on the host's threads, each of which takes one shot at a time. A *method* is one way to run an
 * iteration, and the engine does the rest. */
#ifndef QB_BELIEF_LONE_H
#define QB_BELIEF_LONE_H

#include "belief/settings.h"
#include "relay/engine.h"

/* One thread's shot. */
typedef struct qb_lone_shot {
    const qb_problem *problem;
    const uint8_t *events;
    /* For each variable, as odds for product-sum and as log-likelihood ratios for min-sum. Both
     * have room for a whole vector past their ends. */
    const double *priors;
    double *posteriors;

    bool *is_flipped;     /* For each variable. */
    bool *is_unexplained; /* For each check, by those flips. */
    size_t num_unexplained;
    void *state; /* The method's own. */
} qb_lone_shot;

/* A method calls this for each variable in each iteration. */
static inline void qb_decide(qb_lone_shot *shot, size_t variable, bool flips) {
    if (flips == shot->is_flipped[variable])
        return;
    const qb_lists checks = shot->problem->model->checks;
    shot->is_flipped[variable] = flips;
    for (uint32_t k = checks.starts[variable]; k < checks.starts[variable + 1]; k++)
        shot->num_unexplained += (shot->is_unexplained[checks.items[k]] ^= true) ? 1 : -1;
}

typedef struct qb_lone_method {
    size_t band_width; /* If not 0, `tables` are those of band_tables.h for this width. */
    qb_status (*create)(const qb_problem *problem, qb_belief_settings settings, const void *tables,
                        qb_arena *arena, void **state);
    /* Iterations count from 0. The first starts the shot, whose posteriors are then its priors. */
    void (*iterate)(qb_lone_shot *shot, uint32_t iteration);
} qb_lone_method;

extern const qb_lone_method qb_serial_method;

/* flood_kernel.c defines one method for each instruction set. */
#define QB_FLOOD_METHOD_NAME(isa) qb_flood_method_##isa

qb_status qb_lone_engine(const qb_problem *problem, qb_belief_settings settings, qb_arena *arena,
                         qb_relay_engine **engine);

/* The same, for parallel product-sum. */
qb_relay_engine_maker qb_cpu_flood_engine;

#endif
