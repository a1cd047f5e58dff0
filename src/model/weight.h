/* The unit of an error's weight. GPU kernels may include this file too, so it must stay portable in
 * the sense of base/portable.h. */
#ifndef QB_MODEL_WEIGHT_H
#define QB_MODEL_WEIGHT_H

/* Weights are whole multiples of 2^-20, so that their sum does not depend on its order. */
enum { QB_WEIGHT_UNITS = 1 << 20 };

#endif
