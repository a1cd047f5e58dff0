/* The hash of a set of detectors is the XOR of theirs. This file is portable. */
#ifndef QB_MODEL_DETECTOR_HASH_H
#define QB_MODEL_DETECTOR_HASH_H

#include "base/random.h"

INLINE u64 qb_detector_hash(u32 detector) {
    return qb_random_at(1, detector);
}

#endif
