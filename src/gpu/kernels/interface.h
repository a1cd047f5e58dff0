/* What the host and the kernel agree on. Both compile this file. */
#ifndef QB_GPU_KERNELS_INTERFACE_H
#define QB_GPU_KERNELS_INTERFACE_H

/* A launch's output is 32-bit words, zeroed beforehand: a header, then a record per shot. */
enum { QB_HEADER_SHOTS_TAKEN, QB_HEADER_WORDS = 4 };

/* A record has these words, then the packed observables. The packed variables and the posteriors
 * follow if they are wanted. */
enum {
    QB_RECORD_ITERATIONS,
    QB_RECORD_LEGS_AND_CONVERGED, /* The flag is the lowest bit. */
    QB_RECORD_WEIGHT_LOW,
    QB_RECORD_WEIGHT_HIGH,
    QB_RECORD_OBSERVABLES
};

/* A row's entry is its detector's index, with this bit set if the model's offset flips it. */
#define QB_ROW_INVERTED 0x80000000U

/* In place of a detector or a variable, and of a row. */
#define QB_NONE 0xffffffffU
#define QB_NO_ROW 0xffffU

/* Local memory for everything but the messages and the residuals. */
enum { QB_CONTROL_BYTES = 160 };

#define QB_UNSCALED 0
#define QB_SCALED 1
#define QB_SCALED_BY_ITERATION 2

#endif
