/* A problem is a model and Relay-BP's settings, turned into the exact numbers that every back end
 * must use in order to give the same answers. docs/algorithm.md gives the reasons for the
 * numbers. */
#ifndef QB_RELAY_PROBLEM_H
#define QB_RELAY_PROBLEM_H

#include "model/model.h"
#include "relay/settings.h"
#include "stage/priors.h"

/* The fixed precision counts log-likelihoods in whole steps. A message fits a byte, and a posterior
 * less a prior stays within 510. A factor (a gamma or the scale) is an odd multiple of 1/2048, so
 * its product with such a number is never halfway between integers: all hardware rounds alike. */
enum {
    QB_FIXED_MESSAGE_LIMIT = QB_LARGEST_FIXED_PRIOR,
    QB_FIXED_POSTERIOR_LIMIT = 383,
    QB_FIXED_FACTOR_UNITS = 2048,
};

/* The scale stops changing within this many iterations of a leg. */
enum { QB_SCALE_STEPS = 64 };

typedef struct qb_problem {
    const qb_model *model; /* The compact form of the user's model, if it has one. */
    qb_relay_settings settings;
    double steps_per_unit; /* The messages' value for a log-likelihood ratio of 1. */
    double message_limit, posterior_limit;
    int step_bits; /* In fixed, the base-2 logarithm of steps_per_unit. */
} qb_problem;

/* Copies the settings' explicit gammas into the arena. Does not retain the model. */
qb_status qb_problem_init(qb_problem *problem, const qb_model *model,
                          const qb_relay_settings *settings, qb_arena *arena);

/* Returns a copy of the problem that has at most `later_legs` legs after the first, and at most
 * `iterations` iterations in any leg. The copy shares the original's model and gammas. */
qb_problem qb_problem_cut_short(const qb_problem *problem, size_t later_legs, size_t iterations);

/* The next three functions return numbers that the problem's precision holds exactly, so storing
 * them rounds nothing. Legs and iterations count from 0. */
double qb_prior(const qb_problem *problem, size_t variable);
double qb_gamma(const qb_problem *problem, uint32_t leg, size_t variable);
double qb_scale(const qb_problem *problem, uint32_t iteration);

/* The share of the way that a posterior's running average moves toward the posterior in each
 * iteration. OSD can rank the variables by these averages. */
double qb_average_share(const qb_problem *problem);

/* Gives the same results as a call of qb_gamma for each variable, in a fraction of the time. */
void qb_gammas(const qb_problem *problem, uint32_t leg, const uint32_t *variables, size_t count,
               double *gammas);

#endif
