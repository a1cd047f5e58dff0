/* Proposes each walker's next fault list, as walk.h describes, and makes that list's shot. An item
 * is a walker. device/operation.h explains operations and their buffers.
 *
 *   tables        the sampler's, which draws the newborn faults
 *   input         the tables of neighbours
 *   output        a packed row of detection events for each walker
 *   counters      the proposed lists, whose QB_LIST_STEPS_TAKEN is 1 if nothing has changed
 *   extra         a packed row of true observable flips for each walker
 *   second_input  the walkers' lists */
#ifndef QB_RARE_PROPOSE_OPERATION_H
#define QB_RARE_PROPOSE_OPERATION_H

#include "rare/fault_list.h"
#include "rare/neighbour_tables.h"
#include "sample/sample_operation.h"

typedef struct qb_propose_numbers {
    qb_sample_numbers sampler; /* Its shots are this step's walkers. */
    qb_neighbour_layout neighbours;
    /* These chances are out of 2^32. The sampler's faults are thinned by `birth`. */
    u64 death, shift, birth;
    u32 list_words, decodes_unchanged;
} qb_propose_numbers;

typedef struct qb_dice {
    u64 key, thrown;
} qb_dice;

INLINE u64 qb_throw(qb_dice *dice) {
    return qb_random_at(dice->key, dice->thrown++);
}

/* Draws a detector of the variable, and then a variable of that detector by its probability. For
 * such proposals, Metropolis and Hastings's ratio comes to that of the two variables' degrees. */
INLINE u32 qb_shifted(qb_neighbour_layout layout, GLOBAL const u8 *tables, u32 variable,
                      qb_dice *dice) {
    GLOBAL const u32 *starts = (GLOBAL const u32 *)(tables + layout.check_starts_at);
    GLOBAL const u32 *checks = (GLOBAL const u32 *)(tables + layout.checks_at);
    GLOBAL const u32 *variable_starts = (GLOBAL const u32 *)(tables + layout.variable_starts_at);
    GLOBAL const u64 *limits = (GLOBAL const u64 *)(tables + layout.limits_at);
    const u32 degree = starts[variable + 1] - starts[variable];
    const u32 detector = checks[starts[variable] + qb_pick(qb_throw(dice), degree)];
    const u64 bits = qb_throw(dice);
    u32 low = variable_starts[detector];
    for (u32 high = variable_starts[detector + 1] - 1; low < high;) {
        const u32 middle = (low + high) / 2;
        if (limits[middle] < bits)
            low = middle + 1;
        else
            high = middle;
    }
    const u32 other = ((GLOBAL const u32 *)(tables + layout.variables_at))[low];
    return qb_pick(qb_throw(dice), starts[other + 1] - starts[other]) < degree ? other : variable;
}

/* Newborn faults take random places among the old, since the order decides which of a herald's
 * cases counts. Returns false if the list has not changed, or would not fit. */
INLINE bool qb_propose_list(const qb_propose_numbers *numbers, qb_buffers buffers, qb_dice *dice,
                            GLOBAL const u32 *old, GLOBAL u32 *next) {
    const qb_sample_numbers *sampler = &numbers->sampler;
    const u32 old_length = old[QB_LIST_LENGTH];
    u32 births = qb_draw_flip_count(sampler, buffers.tables, qb_throw(dice)), read = 0, length = 0;
    bool has_changed = false;
    for (u32 left = births + old_length; left; left--) {
        const bool is_born = qb_pick(qb_throw(dice), left) < births;
        const u64 fate = qb_throw(dice) >> 32;
        u32 fault;
        if (is_born) {
            births--;
            fault = qb_draw(buffers.tables, sampler->errors, qb_throw(dice));
            if (fate >= numbers->birth || fault == sampler->no_error)
                continue;
            has_changed = true;
        } else {
            const u32 former = fault = old[QB_LIST_FAULTS + read++];
            if (fate < numbers->death) {
                has_changed = true;
                continue;
            }
            if (fate < numbers->death + numbers->shift && fault < numbers->neighbours.num_variables)
                fault = qb_shifted(numbers->neighbours, buffers.input, fault, dice);
            has_changed |= fault != former;
        }
        if (QB_LIST_FAULTS + length == numbers->list_words)
            return false;
        next[QB_LIST_FAULTS + length++] = fault;
    }
    next[QB_LIST_LENGTH] = length;
    return has_changed || numbers->decodes_unchanged;
}

INLINE void qb_propose_item(const qb_propose_numbers *numbers, qb_buffers buffers, u64 walker) {
    const qb_sample_numbers *sampler = &numbers->sampler;
    GLOBAL const u32 *old = (GLOBAL const u32 *)buffers.second_input + walker * numbers->list_words;
    GLOBAL u32 *next = buffers.counters + walker * numbers->list_words;
    qb_dice dice = {qb_random_at(sampler->key, sampler->first_shot + walker), 0};
    const bool is_new = qb_propose_list(numbers, buffers, &dice, old, next);
    next[QB_LIST_STEPS_TAKEN] = !is_new;
    /* The old list is known to fail, so it gets an empty shot, which takes no time to decode. */
    qb_start_shot(sampler, buffers, walker);
    for (u32 k = 0; is_new && k < next[QB_LIST_LENGTH]; k++)
        qb_add_flip(sampler, buffers, next[QB_LIST_FAULTS + k], walker);
}

#endif
