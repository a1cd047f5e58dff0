/* What the host and the kernels agree on. Both compile this file. */
#ifndef QB_RELAY_GPU_KERNELS_INTERFACE_H
#define QB_RELAY_GPU_KERNELS_INTERFACE_H

/* Every kernel takes these buffers, and then a struct of numbers. */
enum { QB_BUFFER_TABLES, QB_BUFFER_SHOTS, QB_BUFFER_OUTPUT, QB_BUFFER_SCRATCH, QB_BUFFERS };

#define QB_KERNEL_PARAMETERS                                                                       \
    GLOBAL const u8 *tables, GLOBAL const u8 *shots, GLOBAL u32 *output, GLOBAL u8 *scratch,       \
        NUMBERS numbers

/* A chunk's output is 32-bit words, zeroed beforehand: a header, then a record per shot. When
 * counting, a bit per shot that failed takes the records' place. */
enum {
    QB_HEADER_SHOTS_TAKEN,
    QB_HEADER_SHOTS_DONE,
    QB_HEADER_FAILURES,
    QB_HEADER_UNCONVERGED,
    QB_HEADER_UNCONVERGED_FAILURES,
    QB_HEADER_WORDS = 8
};

/* The word at which sampled shots are followed by their true classes. */
#define QB_CLASSES_AT(num_shots, shot_bytes) (((num_shots) * (shot_bytes) + 3) / 4)

/* A record has these words, then the packed observables. The packed variables and the posteriors
 * follow if they are wanted. */
enum {
    QB_RECORD_ITERATIONS,
    QB_RECORD_LEGS,
    QB_RECORD_SOLUTIONS,
    QB_RECORD_WEIGHT_LOW,
    QB_RECORD_WEIGHT_HIGH,
    QB_RECORD_GAP,
    QB_RECORD_OBSERVABLES
};

/* In 32-bit words. A part that is not wanted is at 0. */
typedef struct qb_record_layout {
    unsigned words, variables_at, posteriors_at;
} qb_record_layout;

typedef struct qb_decode_numbers {
    unsigned num_shots;
    qb_record_layout record;
    unsigned first_leg_iterations, later_leg_iterations, later_legs;
    unsigned first_leg_quota, later_leg_quota, agreeing_quota, iterations_per_solution;
    unsigned budget;   /* The iterations after which a group ends the launch. */
    unsigned resumed;  /* 1 if an earlier launch left this chunk unfinished. */
    unsigned counting; /* 1 if the shots were sampled on the device. */
    unsigned direct;   /* 1 if the host watches the records, which lie in its memory. */
} qb_decode_numbers;

/* For the kernel that samples. src/sample/sampler.h explains the tables. */
enum {
    QB_SAMPLE_FLIP_LIMITS,
    QB_SAMPLE_FLIP_GUIDES,
    QB_SAMPLE_ERROR_LIMITS,
    QB_SAMPLE_ERROR_GUIDES,
    QB_SAMPLE_STARTS,
    QB_SAMPLE_DETECTORS,
    QB_SAMPLE_CLASSES,
    QB_SAMPLE_DETECTOR_OFFSET,
    QB_SAMPLE_TABLES
};

typedef struct qb_sample_numbers {
    unsigned long offsets[QB_SAMPLE_TABLES], key, first_shot;
    unsigned num_shots, shot_bytes, num_errors, fewest_flips, flip_guide_bits, error_guide_bits;
} qb_sample_numbers;

/* For the kernel that delivers results on the device. The first nine are addresses, or 0. */
typedef struct qb_deliver_numbers {
    unsigned long observables, errors, posteriors, converged, iterations, legs, weight, solutions;
    unsigned long gap, first_shot;
    float steps_per_unit;
    unsigned num_shots, num_observables, num_errors;
    qb_record_layout record;
} qb_deliver_numbers;

typedef struct qb_error_entry {
    unsigned long llr_bits;
    unsigned variable, inverted;
} qb_error_entry;

/* In place of a detector, a variable or a gap. */
#define QB_NONE 0xffffffffU

/* Local memory for everything but the messages and the residuals. */
enum { QB_CONTROL_BYTES = 208 };

#define QB_UNSCALED 0
#define QB_SCALED 1
#define QB_SCALED_BY_ITERATION 2

/* Resident: a row's entry has its detector in the low half, and then its hash. This bit is set if
 * the model's offset flips it. */
#define QB_ROW_INVERTED 0x80000000U
#define QB_NO_ROW 0xffffU

/* Tiled: a variable of higher degree is wide, and has this in place of its degree. */
enum { QB_MOST_LISTED_EDGES = 15, QB_WIDE = QB_MOST_LISTED_EDGES + 1 };

typedef struct qb_tile {
    unsigned first_position, end_position, first_piece, end_piece;
} qb_tile;

#endif
