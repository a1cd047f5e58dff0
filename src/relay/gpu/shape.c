#include "relay/gpu/shape.h"

#include "base/bits.h"

#include <string.h>

typedef struct knob {
    const char *name;
    size_t offset, lowest, highest;
} knob;

#define KNOB(name, lowest, highest)                                                                \
    { #name, offsetof(qb_shape, name), lowest, highest }

static const knob KNOBS[] = {
    KNOB(tiled, 0, 1),
    KNOB(threads, 1, 1024),
    KNOB(groups_per_unit, 1, 32),
    KNOB(local_kib, 1, 256),
    KNOB(launch_iterations, 1, 1 << 30),
    KNOB(blocks, 1, QB_MOST_BLOCKS),
    KNOB(slices, 0, QB_MOST_SLICES),
    KNOB(held_edges, 0, QB_MOST_HELD_EDGES),
    KNOB(kept_quads, 1, QB_MOST_KEPT_QUADS),
    KNOB(lookahead, 0, 16),
    KNOB(unpack_once, 0, 1),
    KNOB(hash_bits, 1, 15),
    KNOB(tile_kib, 1, 256),
    KNOB(piece_quads, 1, QB_MOST_PIECE_QUADS),
};

static size_t *setting(const qb_shape *shape, const knob *which) {
    return (size_t *)((char *)shape + which->offset);
}

qb_shape qb_open_shape(void) {
    qb_shape shape = {0};
    for (size_t k = 0; k < QB_COUNT_OF(KNOBS); k++)
        *setting(&shape, &KNOBS[k]) = QB_OPEN;
    return shape;
}

static bool suits(const qb_shape *shape, const qb_gpu_limits *limits) {
    return (shape->threads == QB_OPEN || (shape->threads <= limits->group_threads &&
                                          shape->threads % limits->warp_threads == 0)) &&
           qb_wish_or(shape->groups_per_unit, 1) <= limits->unit_groups &&
           qb_blocks_of(shape) <= 1 + limits->further_blocks;
}

static bool turn_knob(qb_span item, qb_shape *shape) {
    const char *equals = memchr(item.at, '=', qb_span_length(item));
    for (const knob *each = KNOBS; equals && each < KNOBS + QB_COUNT_OF(KNOBS); each++) {
        uint64_t value;
        if (qb_span_is((qb_span){item.at, equals}, each->name) &&
            qb_parse_unsigned((qb_span){equals + 1, item.end}, &value) && value >= each->lowest &&
            value <= each->highest) {
            *setting(shape, each) = value;
            return true;
        }
    }
    return false;
}

qb_status qb_shape_parse(qb_span text, const qb_gpu_limits *limits, qb_shape *shape) {
    while (text.at < text.end) {
        const char *comma = memchr(text.at, ',', qb_span_length(text));
        const qb_span item = qb_span_trim((qb_span){text.at, comma ? comma : text.end});
        QB_REQUIRE(turn_knob(item, shape) && suits(shape, limits), QB_ERROR_INVALID,
                   "'%s' is unknown or out of range", QB_QUOTE(item));
        text.at = comma ? comma + 1 : text.end;
    }
    return QB_OK;
}

qb_status qb_shape_spell(const qb_shape *shape, qb_text *text) {
    const char *separator = "";
    for (const knob *each = KNOBS; each < KNOBS + QB_COUNT_OF(KNOBS); each++)
        if (*setting(shape, each) != QB_OPEN) {
            QB_TRY(qb_text_append(text, "%s%s=%zu", separator, each->name, *setting(shape, each)));
            separator = ",";
        }
    return QB_OK;
}
