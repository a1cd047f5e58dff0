/* Counter-based random bits, which any thread of any device can draw for itself. This file is
 * portable. */
#ifndef QB_BASE_RANDOM_H
#define QB_BASE_RANDOM_H

#include "base/portable.h"

/* The output function of SplitMix64 (Steele, Lea and Flood, 2014). */
INLINE u64 qb_mix(u64 x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9UL;
    x = (x ^ x >> 27) * 0x94d049bb133111ebUL;
    return x ^ x >> 31;
}

/* Random bits that depend on the key and the counter alone. */
INLINE u64 qb_random_at(u64 key, u64 counter) {
    return qb_mix(key + (counter + 1) * 0x9e3779b97f4a7c15UL);
}

#endif
