/* A verdict is one word that says what became of a shot whose true flips are known. This file is
 * portable. */
#ifndef QB_COMPOSE_VERDICT_H
#define QB_COMPOSE_VERDICT_H

#include "model/weight.h"

enum {
    /* A discarded shot's verdict has no other bit. */
    QB_VERDICT_DISCARDED = 1,
    QB_VERDICT_FAILED = 2,
    QB_VERDICT_UNCONVERGED = 4,
    /* The bits from here up hold the bin of the shot's gap. */
    QB_VERDICT_BIN_SHIFT = 8,
    QB_VERDICT_BINS = 128,
    QB_GAP_UNITS_PER_BIN = QB_WEIGHT_UNITS / 2
};

#endif
