/* What the host and the decoding kernels agree on. This file is portable: it compiles both as host
 * C and as part of a kernel. The kernels' buffers hold:
 *
 *   tables    the plan's tables
 *   input     the packed detection events
 *   output    the records
 *   counters  the counters below and then a race's board, which all start at 0
 *   extra     the tiled kernel's scratch memory
 *   second_input  the rows of priors, if SHOT_PRIORS is set */
#ifndef QB_RELAY_GPU_KERNELS_INTERFACE_H
#define QB_RELAY_GPU_KERNELS_INTERFACE_H

#include "device/kernels/buffers.h"
#include "relay/race_board.h"
#include "stage/priors.h"

/* Each lane of each group decodes one shot at a time, and gets its first without a counter.
 * QB_SHOTS_TAKEN counts only the shots that lanes ask for after that. */
enum { QB_SHOTS_TAKEN, QB_SHOTS_DONE, QB_SHOT_COUNTERS };

typedef struct qb_decode_numbers {
    u32 num_shots;
    qb_record_layout record;
    qb_prior_layout priors;
    qb_stop_rule stop;
    u32 budget;    /* The iterations after which a group ends the launch. */
    u32 resumed;   /* 1 if an earlier launch left this batch unfinished. */
    u32 zero_copy; /* 1 if the host watches the records, which lie in its memory. */
} qb_decode_numbers;

/* This stands in a table where there is no detector or no variable. */
#define QB_NONE 0xffffffffU

/* The bytes of local memory that a block has for all that does not grow with the model. */
enum { QB_CONTROL_BYTES = 224 };

/* The values of a kernel's SCALING: the checks' messages are multiplied by 1, by a constant, or by
 * a scale that depends on the iteration. */
#define QB_UNSCALED 0
#define QB_SCALED 1
#define QB_SCALED_BY_ITERATION 2

/* In the resident kernel's table ROWS, an entry has the row's detector in its low 16 bits and the
 * detector's hash in the next 15. The top bit is set if the model's offset inverts the detector. */
#define QB_ROW_INVERTED 0x80000000U

/* This stands in a table of 16-bit entries where there is none. */
#define QB_NO_ENTRY 0xffffU

/* An entry of the resident kernel's table SIBLINGS has a row in this many low bits, and above them
 * the block that has it. */
enum { QB_SIBLING_ROW_BITS = 12 };

/* A sliced row's summary at the start of a leg. `minima` has the smallest prior as a half float in
 * its low half, and the next in its high half. `place` is as in sliced_rows.cl's Summary. */
typedef struct qb_fresh_row {
    u32 minima, place;
} qb_fresh_row;

/* In the tiled kernel, a variable with more than QB_MOST_LISTED_EDGES edges is called wide. It
 * takes a slower loop, and its list has QB_WIDE in place of its degree. */
enum { QB_MOST_LISTED_EDGES = 15, QB_WIDE = QB_MOST_LISTED_EDGES + 1 };

typedef struct qb_tile {
    unsigned first_position, end_position, first_piece, end_piece;
} qb_tile;

#endif
