/* Joins the stages of correlated decoding. */
#ifndef QB_API_CORRELATED_STAGES_H
#define QB_API_CORRELATED_STAGES_H

#include "api/recipe.h"
#include "correlated/halves.h"

/* All that correlated decoding needs of a model, on any back end. */
typedef struct qb_split_problem {
    qb_halves halves;
    qb_array tables;
    /* One for each engine: each half with each shot's priors and then, unless the whole model's
     * shots have their own, half 0 with its marginal priors. A decoder without passes has none. */
    qb_problem problems[3];
    size_t num_problems;
    bool has_shot_priors;
} qb_split_problem;

/* Completes `split`, whose halves are set. */
qb_status qb_split_problem_init(qb_split_problem *split, const qb_problem *whole,
                                const qb_recipe *recipe, qb_arena *arena);

typedef struct qb_alternations {
    qb_stage *screening, *contest;
} qb_alternations;

/* `engine` gets that of the first pass. */
qb_status qb_join_alternations(const qb_split_problem *split, const qb_recipe *recipe,
                               const qb_placement *placement, qb_arena *arena,
                               qb_relay_engine **engine, qb_alternations *stages);

#endif
