/* A recipe is what the user's options come to: which stages a decoder has, and where they run. */
#ifndef QB_API_RECIPE_H
#define QB_API_RECIPE_H

#include "api/backend.h"
#include "belief/settings.h"
#include "compose/gaps.h"
#include "correlated/settings.h"
#include "osd/solver.h"
#include "window/rounds.h"

typedef struct qb_auto_settings {
    uint32_t version; /* 0 unless the preset is auto. */
    bool is_thorough;
} qb_auto_settings;

typedef struct qb_window_settings {
    size_t window, commit; /* 0 where not given. */
    bool is_window_given;
    qb_round_hints hints; /* Its times are borrowed from the options. */
} qb_window_settings;

/* What a shot meets before the contest of correlated decoding. */
typedef enum qb_screening {
    QB_SCREEN_BY_PASSES,
    QB_SCREEN_BY_RELAY, /* On the whole model. It leaves the unsolved, and the close calls. */
    /* One leg on the whole model. Shots that it leaves unsolved or with a heavy answer get passes.
     */
    QB_SCREEN_BY_WEIGHT,
    QB_SCREEN_NOTHING
} qb_screening;

typedef struct qb_recipe {
    qb_backend_choice where;
    /* For the whole model. Its explicit gammas are borrowed from the options. */
    qb_relay_settings relay;
    qb_belief_settings belief;
    qb_osd_settings osd;
    qb_correlated_settings correlated;
    qb_screening screening;
    qb_trust trust;         /* In the answers of a screening on the whole model. */
    qb_relay_settings pass; /* For a half, in correlated decoding. */
    qb_window_settings windows;
    /* With preset auto, the settings above are incomplete until qb_choose_recipe has seen a model.
     */
    qb_auto_settings automatic;
} qb_recipe;

/* `options` may be NULL. Fails if they contradict each other. */
qb_status qb_options_resolve(const qb_options *options, qb_recipe *recipe);

#endif
