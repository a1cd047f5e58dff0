/* What the host and the decoding kernels agree on. This file is portable.
 *
 *   tables    the plan's
 *   input     the packed detection events
 *   output    the records
 *   counters  those below, which start at 0
 *   extra     the tiled kernel's scratch memory */
#ifndef QB_RELAY_GPU_KERNELS_INTERFACE_H
#define QB_RELAY_GPU_KERNELS_INTERFACE_H

#include "device/kernels/buffers.h"
#include "relay/stop_rule.h"

/* The shots taken are those beyond each lane's first. */
enum { QB_SHOTS_TAKEN, QB_SHOTS_DONE, QB_SHOT_COUNTERS };

typedef struct qb_decode_numbers {
    u32 num_shots;
    qb_record_layout record;
    qb_stop_rule stop;
    u32 budget;    /* The iterations after which a group ends the launch. */
    u32 resumed;   /* 1 if an earlier launch left this batch unfinished. */
    u32 zero_copy; /* 1 if the host watches the records, which lie in its memory. */
} qb_decode_numbers;

/* In place of a detector or a variable. */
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
