/* Improves each listed shot's answer with the latest pass. Both are joined into patterns of the
 * whole model. Their difference falls into *pieces* that share no detector, each of which explains
 * the same events either way, so the answer takes the lighter side of each. That keeps a poor
 * choice in one place from hiding a good one in another. An item is an entry of the list.
 * device/operation.h explains operations and their buffers.
 *
 *   tables        those of links.h
 *   output        the shots' states
 *   counters      the list of shots
 *   extra         qb_splice_words of zeros for each item
 *   second_input  the shots' own priors for the whole model, if they have any */
#ifndef QB_CORRELATED_SPLICE_OPERATION_H
#define QB_CORRELATED_SPLICE_OPERATION_H

#include "correlated/pairing.h"
#include "correlated/state.h"

typedef struct qb_splice_numbers {
    qb_state_layout state;
    u32 side, list_start, votes_on_ties;
} qb_splice_numbers;

/* There is one for each detector. They form a forest, whose roots stand for the pieces. */
typedef struct qb_piece {
    u64 saving; /* The answer's weight in the piece less the candidate's, in two's complement. */
    u32 parent; /* Plus 1, or 0 for a root. */
    u32 flipped_class;
} qb_piece;

typedef struct qb_splicer {
    GLOBAL const qb_split_tables *split;
    GLOBAL const u32 *priors;
    GLOBAL qb_piece *pieces;
    GLOBAL u32 *answer, *difference; /* Packed variables of the whole model. */
    GLOBAL u32 *copies[2];           /* Room for those of each half. */
} qb_splicer;

/* An even number, which keeps the pieces aligned. No half has more variables than the whole. */
INLINE u64 qb_splice_words(GLOBAL const qb_split_tables *split) {
    return sizeof(qb_piece) / sizeof(u32) * (u64)split->num_detectors +
           4 * (u64)qb_words_for(split->num_variables);
}

/* A half without a solution counts as having no errors. */
INLINE bool qb_join_solutions(const qb_splicer *self, GLOBAL const u32 *first,
                              GLOBAL const u32 *second, u32 variables_at, GLOBAL u32 *variables) {
    for (u32 side = 0; side < 2; side++) {
        GLOBAL const u32 *record = side ? second : first;
        const u32 kept = record[QB_RECORD_CONVERGED] ? ~0U : 0;
        for (u32 k = 0, end = qb_words_for(self->split->halves[side].num_variables); k < end; k++)
            self->copies[side][k] = record[variables_at + k] & kept;
    }
    return qb_join_halves(self->split, self->priors, self->copies[0], self->copies[1], variables)
        .is_possible;
}

INLINE u32 qb_piece_at(const qb_splicer *self, u32 edge) {
    GLOBAL qb_piece *pieces = self->pieces;
    u32 detector = QB_TABLE(self->split, self->split->checks_at)[edge];
    for (u32 parent; (parent = pieces[detector].parent); detector = parent - 1)
        if (pieces[parent - 1].parent)
            pieces[detector].parent = pieces[parent - 1].parent;
    return detector;
}

INLINE void qb_add_to_pieces(const qb_splicer *self, u32 variable) {
    GLOBAL const u32 *edges = QB_TABLE(self->split, self->split->check_starts_at) + variable;
    const u32 root = qb_piece_at(self, edges[0]);
    const u64 weight = qb_own_weight(self->priors, variable);
    GLOBAL qb_piece *piece = self->pieces + root;
    piece->saving += qb_word_bit(self->answer, variable) ? weight : 0 - weight;
    piece->flipped_class ^= QB_TABLE(self->split, self->split->classes_at)[variable];
    for (u32 edge = edges[0] + 1; edge < edges[1]; edge++) {
        GLOBAL qb_piece *other = self->pieces + qb_piece_at(self, edge);
        if (other == piece)
            continue;
        other->parent = root + 1;
        piece->saving += other->saving;
        piece->flipped_class ^= other->flipped_class;
    }
}

INLINE void qb_flip_in_answer(GLOBAL const qb_split_tables *split, qb_state_layout layout,
                              GLOBAL u32 *state, u32 variable) {
    for (u32 side = 0; side < 2; side++) {
        GLOBAL const qb_half_tables *tables = &split->halves[side];
        GLOBAL u32 *record = state + layout.answer_at[side];
        const u32 part = QB_TABLE(split, tables->parts_at)[variable];
        if (part == QB_NO_WHOLE)
            continue;
        qb_flip_word_bit(record + layout.variables_at, part);
        GLOBAL const u32 *starts = QB_TABLE(split, tables->observable_starts_at) + part;
        for (u32 k = starts[0]; k < starts[1]; k++)
            qb_flip_word_bit(record + QB_RECORD_OBSERVABLES,
                             QB_TABLE(split, tables->observables_at)[k]);
    }
}

/* The gap is the least weight by which a piece that flips observables has been decided, since the
 * answer last took such a piece. A vote on ties is a running majority: the answer gives way to a
 * class of equal weight once it has no lead. */
INLINE void qb_take_lighter_pieces(const qb_splicer *self, qb_state_layout layout,
                                   GLOBAL u32 *state, bool votes_on_ties) {
    const bool gives_way = votes_on_ties && !state[QB_TALLY_LEAD];
    bool has_new_class = false;
    GLOBAL const qb_split_tables *split = self->split;
    u64 closest = ~(u64)0;
    QB_FOR_EACH_SET_BIT(variable, self->difference, split->num_variables) {
        const qb_piece piece =
            self->pieces[qb_piece_at(self, QB_TABLE(split, split->check_starts_at)[variable])];
        const bool is_heavier = piece.saving >> 63;
        const bool is_taken = piece.saving ? !is_heavier : gives_way && piece.flipped_class;
        const u64 margin = is_taken ? piece.saving : 0 - piece.saving;
        if (is_taken)
            qb_flip_in_answer(split, layout, state, variable);
        has_new_class |= piece.flipped_class && is_taken;
        if (piece.flipped_class && margin < closest)
            closest = margin;
    }
    const bool agrees = closest == ~(u64)0, ties = closest == 0;
    if (has_new_class)
        state[QB_TALLY_HAS_RIVAL] = state[QB_TALLY_LEAD] = 0;
    else if (votes_on_ties)
        state[QB_TALLY_LEAD] += agrees - ties;
    if (agrees || (state[QB_TALLY_HAS_RIVAL] && state[QB_TALLY_GAP] < closest))
        return;
    state[QB_TALLY_HAS_RIVAL] = true;
    state[QB_TALLY_GAP] = closest < QB_NO_RIVAL ? (u32)closest : QB_NO_RIVAL - 1;
}

INLINE void qb_take_latest(qb_state_layout layout, GLOBAL u32 *state, u32 side) {
    for (u32 k = 0; k < layout.record_words[side]; k++)
        state[layout.answer_at[side] + k] = state[layout.latest_at[side] + k];
}

INLINE void qb_splice_item(const qb_splice_numbers *numbers, qb_buffers buffers, u64 item) {
    GLOBAL const qb_split_tables *split = QB_SPLIT(buffers);
    const qb_state_layout layout = numbers->state;
    const u64 shot = buffers.counters[numbers->list_start + item];
    GLOBAL u32 *state = (GLOBAL u32 *)buffers.output + shot * layout.words;
    if (!state[layout.answer_at[numbers->side] + QB_RECORD_CONVERGED]) {
        qb_take_latest(layout, state, numbers->side);
        return;
    }
    const bool solved[2] = {state[layout.latest_at[0] + QB_RECORD_CONVERGED] != 0,
                            state[layout.latest_at[1] + QB_RECORD_CONVERGED] != 0};
    if (!solved[numbers->side])
        return;

    GLOBAL qb_piece *pieces =
        (GLOBAL qb_piece *)((GLOBAL u32 *)buffers.extra + item * qb_splice_words(split));
    GLOBAL u32 *bits = (GLOBAL u32 *)(pieces + split->num_detectors);
    const u64 words = qb_words_for(split->num_variables);
    const qb_splicer self = {split,        qb_whole_priors(buffers, layout.prior_words, shot),
                             pieces,       bits,
                             bits + words, {bits + 2 * words, bits + 3 * words}};
    if (!qb_join_solutions(&self, state + (solved[0] ? layout.latest_at[0] : layout.answer_at[0]),
                           state + (solved[1] ? layout.latest_at[1] : layout.answer_at[1]),
                           layout.variables_at, self.difference))
        return;
    if (!qb_join_solutions(&self, state + layout.answer_at[0], state + layout.answer_at[1],
                           layout.variables_at, self.answer)) {
        for (u32 side = 0; side < 2; side++)
            if (solved[side])
                qb_take_latest(layout, state, side);
        state[QB_TALLY_HAS_RIVAL] = false;
        return;
    }
    QB_FOR_EACH_SET_BIT(variable, self.answer, split->num_variables)
        qb_flip_word_bit(self.difference, variable);
    QB_FOR_EACH_SET_BIT(variable, self.difference, split->num_variables)
        qb_add_to_pieces(&self, variable);
    qb_take_lighter_pieces(&self, layout, state, numbers->votes_on_ties);
}

#endif
