/* Finds a model's two bases from its errors alone.
 *
 * In a CSS circuit nearly every error lies in one basis, or is two such errors side by side, one of
 * each basis. So errors vote on each two of their detectors: for the same basis if both are in one
 * piece of the error, and for opposite bases if not. Clusters of detectors merge as the votes say.
 */
#ifndef QB_CORRELATED_BASES_H
#define QB_CORRELATED_BASES_H

#include "model/model.h"

typedef struct qb_bases {
    uint8_t
        *sides; /* For each detector, 0 or 1. Observables go to side 0 where there is a choice. */
    /* How many variables are two others side by side, and how many are a piece of such a one. */
    size_t num_composite, num_pieces;
} qb_bases;

/* The model is a graph in the sense of qb_graph_of. Any model gets an answer, which the caller must
 * judge. */
qb_status qb_find_bases(const qb_model *model, qb_arena *arena, qb_bases *bases);

#endif
