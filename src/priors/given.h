/* The probabilities that a user gives for a call's shots, as they come and as the operation that
 * weighs them needs them. */
#ifndef QB_PRIORS_GIVEN_H
#define QB_PRIORS_GIVEN_H

#include "priors/weigh_operation.h"
#include "stage/batch.h"

typedef struct qb_given {
    qb_priors arrays;   /* All NULL if the user gives none. */
    qb_space space;     /* Of dense priors. Sparse ones are always on the host. */
    size_t first;       /* The shot of the call at which the batch in hand starts. */
    size_t rows_before; /* 0, or the batch's first shot if only the batch's rows were downloaded. */
} qb_given;

/* One of the forms that weigh_operation.h lists. */
unsigned qb_given_form(const qb_priors *arrays);

/* Checks what the struct's members must have in common, and the starts of sparse rows. */
qb_status qb_check_given(const qb_priors *arrays, const qb_model *model, size_t num_shots);

/* The bytes that the longest of the shots' rows takes. */
size_t qb_given_row_bytes(const qb_priors *arrays, const qb_model *model, size_t num_shots);

static inline bool qb_is_probability(double value) {
    return (value >= 0) & (value <= 1);
}

/* The failure for a probability outside [0, 1]. `shot` counts from the call's first. */
qb_status qb_refuse_probability(size_t shot, size_t error, double probability);

/* Puts a batch's rows into its space, as `input`, and sets the numbers that describe them. Rows
 * that come from the host are checked on the way. */
qb_status qb_load_given(const qb_given *given, const qb_model *model, const qb_batch *batch,
                        qb_array *input, qb_weigh_numbers *numbers);

/* Makes a batch's rows readable on the host, by downloading them if they are on the device. */
qb_status qb_fetch_given(qb_given *given, const qb_model *model, const qb_batch *batch);

/* Writes every error's probability in one of a batch's shots. The rows must be on the host. */
void qb_probabilities_of_shot(const qb_given *given, const qb_model *model, const uint8_t *events,
                              size_t shot, double *probabilities);

#endif
