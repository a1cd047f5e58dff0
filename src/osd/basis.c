#include "osd/basis.h"

#include "base/bits.h"

#include <string.h>

static size_t words_for(const qb_model *model) {
    return model->num_detectors / 64 + 1;
}

static uint64_t bit_of(size_t row) {
    return UINT64_C(1) << row % 64;
}

static uint64_t bits_below(size_t row) {
    return bit_of(row) - 1;
}

static uint64_t bits_above(size_t row) {
    return ~UINT64_C(1) << row % 64;
}

qb_status qb_basis_init(qb_basis *basis, const qb_model *model, qb_arena *arena) {
    basis->model = model;
    QB_TAKE(arena, basis->pivots, model->num_detectors);
    QB_TAKE(arena, basis->rows, model->num_detectors);
    QB_TAKE(arena, basis->column.words, words_for(model));
    QB_TAKE(arena, basis->target.words, words_for(model));
    for (size_t row = 0; row < model->num_detectors; row++)
        basis->pivots[row].variable = QB_OSD_NONE;
    return QB_OK;
}

void qb_basis_clear(qb_basis *basis) {
    while (basis->rank)
        basis->pivots[basis->rows[--basis->rank]].variable = QB_OSD_NONE;
    basis->pool.count = 0;
}

/* Reduces the remainder from its present row down, until it meets a set row that is not a pivot or
 * runs out of rows. The bit of each pivot that is added stays set, to record that it was used. */
static inline void reduce(const qb_basis *basis, qb_remainder *remainder) {
    const uint64_t *pool = basis->pool.items;
    uint64_t *words = remainder->words;
    size_t at = remainder->row / 64, first = remainder->first_word;
    for (uint64_t left = ~bits_above(remainder->row);; left = UINT64_MAX, at--) {
        uint64_t word = words[at];
        while (word & left) {
            const size_t row = 64 * at + 63 - (size_t)__builtin_clzll(word & left);
            const qb_pivot pivot = basis->pivots[row];
            if (pivot.variable == QB_OSD_NONE) {
                words[at] = word;
                *remainder =
                    (qb_remainder){words, (uint32_t)first, remainder->last_word, (uint32_t)row};
                return;
            }
            left = bits_below(row);
            word ^= pool[pivot.word_zero + at] & left;
            for (size_t k = pivot.first_word; k < at; k++)
                words[k] ^= pool[pivot.word_zero + k];
            first = qb_min(first, pivot.first_word);
        }
        words[at] = word;
        if (at == first)
            break;
    }
    *remainder = (qb_remainder){words, (uint32_t)first, remainder->last_word, QB_OSD_NONE};
}

static void add_column(const qb_model *model, uint32_t variable, uint64_t *words) {
    for (uint32_t k = model->checks.starts[variable]; k < model->checks.starts[variable + 1]; k++)
        words[model->checks.items[k] / 64] ^= bit_of(model->checks.items[k]);
}

void qb_basis_aim(qb_basis *basis, const uint8_t *syndrome, const uint32_t *variables,
                  size_t count) {
    const size_t rows = basis->model->num_detectors, last = rows / 64;
    uint64_t *words = basis->target.words;
    memset(words, 0, (last + 1) * sizeof *words);
    for (size_t k = 0; k < qb_bytes_for(rows); k++)
        words[k / 8] |= (uint64_t)syndrome[k] << 8 * (k % 8);
    words[last] &= bits_below(rows);
    for (size_t k = 0; k < count; k++)
        add_column(basis->model, variables[k], words);
    basis->target = (qb_remainder){words, 0, (uint32_t)last, (uint32_t)rows};
    reduce(basis, &basis->target);
}

static qb_status keep_column(qb_basis *basis, uint32_t variable) {
    const qb_remainder *column = &basis->column;
    uint32_t first = column->first_word;
    while (!column->words[first])
        first++;
    const size_t count = column->last_word + 1 - first;
    QB_RESERVE(basis->pool, count);
    memcpy(basis->pool.items + basis->pool.count, column->words + first, count * sizeof(uint64_t));
    basis->pivots[column->row] =
        (qb_pivot){basis->pool.count - first, first, column->last_word, variable};
    basis->pool.count += count;
    basis->rows[basis->rank++] = column->row;
    if (column->row == basis->target.row)
        reduce(basis, &basis->target);
    return QB_OK;
}

qb_status qb_basis_offer(qb_basis *basis, uint32_t variable) {
    const qb_lists checks = basis->model->checks;
    const uint32_t lowest = checks.items[checks.starts[variable]];
    const uint32_t highest = checks.items[checks.starts[variable + 1] - 1];
    qb_remainder *column = &basis->column;
    *column = (qb_remainder){column->words, lowest / 64, highest / 64, highest};
    add_column(basis->model, variable, column->words);
    reduce(basis, column);
    const qb_status status = column->row == QB_OSD_NONE ? QB_OK : keep_column(basis, variable);
    memset(column->words + column->first_word, 0,
           (column->last_word + 1 - column->first_word) * sizeof(uint64_t));
    return status;
}

/* Returns word `at` of the set of pivots whose reduced columns were added to the column of the
 * pivot `row`. */
static uint64_t used_by(const qb_basis *basis, size_t row, size_t at) {
    const uint64_t word = basis->pool.items[basis->pivots[row].word_zero + at];
    return at == row / 64 ? word & bits_above(row) : word;
}

size_t qb_basis_express(qb_basis *basis, uint32_t *rows) {
    uint64_t *used = basis->target.words;
    size_t count = 0;
    for (size_t k = basis->rank; k--;) {
        const uint32_t row = basis->rows[k];
        if (!(used[row / 64] & bit_of(row)))
            continue;
        rows[count++] = row;
        for (size_t at = row / 64; at <= basis->pivots[row].last_word; at++)
            used[at] ^= used_by(basis, row, at);
    }
    return count;
}

static qb_slab sum_values(const qb_slab *values, uint64_t word) {
    qb_slab sum = {0};
    for (; word; word &= word - 1)
        sum ^= values[__builtin_ctzll(word)];
    return sum;
}

void qb_basis_extend(const qb_basis *basis, qb_slab *values) {
    /* The first loop turns the values on the variables' columns into values on the reduced columns.
     * The second goes up through the rows, and turns those into values on the unit vectors. */
    for (size_t k = 0; k < basis->rank; k++) {
        const uint32_t row = basis->rows[k];
        for (size_t at = row / 64; at <= basis->pivots[row].last_word; at++)
            values[row] ^= sum_values(values + 64 * at, used_by(basis, row, at));
    }
    for (size_t row = 0; row < basis->model->num_detectors; row++) {
        const qb_pivot pivot = basis->pivots[row];
        for (size_t at = pivot.first_word; pivot.variable != QB_OSD_NONE && at <= row / 64; at++) {
            const uint64_t word = basis->pool.items[pivot.word_zero + at];
            values[row] ^=
                sum_values(values + 64 * at, at == row / 64 ? word & bits_below(row) : word);
        }
    }
}
