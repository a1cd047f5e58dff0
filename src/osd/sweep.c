#include "osd/sweep.h"

#include "base/bits.h"
#include "base/progress.h"

#include <string.h>

qb_status qb_sweep_init(qb_sweep *sweep, const qb_model *model, size_t order, qb_arena *arena) {
    sweep->order = qb_min(order, model->num_variables);
    QB_TAKE(arena, sweep->values, model->num_detectors);
    QB_TAKE(arena, sweep->changes, sizeof(qb_slab));
    QB_TAKE(arena, sweep->in_solution, model->num_detectors);
    QB_TAKE(arena, sweep->candidates, model->num_variables + sweep->order * sweep->order / 2);
    return QB_OK;
}

static qb_slab slab_bit(size_t index) {
    qb_slab slab = {0};
    slab[index / 64] = UINT64_C(1) << index % 64;
    return slab;
}

static bool is_zero(qb_slab slab) {
    return !(slab[0] | slab[1]);
}

/* Makes `values` a linear map that is zero on the basis's span and nowhere else. Each row that is
 * not a pivot takes one bit of the slab, so there must be at most QB_SLAB_BITS of them. */
static void map_free_rows(const qb_basis *basis, qb_slab *values) {
    for (size_t row = 0, free_rows = 0; row < basis->model->num_detectors; row++)
        values[row] =
            basis->pivots[row].variable == QB_OSD_NONE ? slab_bit(free_rows++) : (qb_slab){0};
    qb_basis_extend(basis, values);
}

/* Updates the map of map_free_rows when the basis gains a column on which the map has `value`, so
 * that the map is again zero on exactly the span. */
static void cancel_value(const qb_model *model, qb_slab *values, qb_slab value) {
    const int half = !value[0], bit = __builtin_ctzll(value[half]);
    for (size_t row = 0; row < model->num_detectors; row++)
        values[row] ^= value & -(values[row][half] >> bit & 1);
}

/* The last few pivots hide among thousands of dependent columns. Once few enough rows are left, the
 * map of map_free_rows tells those columns apart in a fraction of the time that reducing them
 * takes. */
qb_status qb_sweep_complete(const qb_sweep *sweep, qb_basis *basis, uint32_t *variables,
                            size_t first, size_t end, size_t *count) {
    const qb_model *model = basis->model;
    bool mapped = false;
    for (size_t k = first; k < end; k++) {
        QB_TRY(qb_poll_at(k));
        const size_t rank = basis->rank;
        if (!mapped && model->num_detectors - rank <= QB_SLAB_BITS) {
            map_free_rows(basis, sweep->values);
            mapped = true;
        }
        if (mapped) {
            const qb_slab value = qb_column_value(model, sweep->values, variables[k]);
            if (!is_zero(value)) {
                cancel_value(model, sweep->values, value);
                QB_TRY(qb_basis_offer(basis, variables[k]));
            }
        } else
            QB_TRY(qb_basis_offer(basis, variables[k]));
        if (basis->rank == rank)
            variables[(*count)++] = variables[k];
    }
    return QB_OK;
}

static size_t list_candidates(const qb_sweep *sweep, const qb_model *model, const uint32_t *outside,
                              size_t num_outside) {
    qb_candidate *next = sweep->candidates;
    for (size_t k = 0; k < num_outside; k++)
        *next++ = (qb_candidate){qb_weight_in(model, sweep->priors, outside[k]), {outside[k]}, 1};
    for (size_t i = 0, order = qb_min(sweep->order, num_outside); i < order; i++)
        for (size_t j = i + 1; j < order; j++)
            *next++ = (qb_candidate){(int64_t)qb_weight_in(model, sweep->priors, outside[i]) +
                                         qb_weight_in(model, sweep->priors, outside[j]),
                                     {outside[i], outside[j]},
                                     2};
    return (size_t)(next - sweep->candidates);
}

static void append_other_pivots(const qb_sweep *sweep, const qb_basis *basis, uint32_t *rows,
                                size_t count) {
    memset(sweep->in_solution, 0, basis->model->num_detectors * sizeof(bool));
    for (size_t k = 0; k < count; k++)
        sweep->in_solution[rows[k]] = true;
    for (size_t k = 0; k < basis->rank; k++)
        if (!sweep->in_solution[basis->rows[k]])
            rows[count++] = basis->rows[k];
}

/* Weighs the candidates against up to QB_SLAB_BITS pivots: adds to each candidate's change the
 * effect of flipping those of the pivots that it needs. With `prune`, it drops the candidates that
 * no longer lighten the solution. Returns how many candidates are left. */
static size_t weigh_slab(const qb_sweep *sweep, const qb_basis *basis, const uint32_t *rows,
                         size_t num_rows, size_t num_candidates, bool prune) {
    const qb_model *model = basis->model;
    /* changes[byte][bits] is the change in weight from flipping the pivots that those bits mark in
     * that byte of a slab. */
    int64_t(*changes)[256] = sweep->changes;
    memset(sweep->values, 0, model->num_detectors * sizeof(qb_slab));
    for (size_t k = 0; k < num_rows; k++) {
        const int64_t weight = qb_weight_in(model, sweep->priors, basis->pivots[rows[k]].variable);
        const int64_t change = sweep->in_solution[rows[k]] ? -weight : weight;
        for (size_t lower = 0, bit = (size_t)1 << k % 8; lower < bit; lower++)
            changes[k / 8][bit + lower] = changes[k / 8][lower] + change;
        sweep->values[rows[k]] = slab_bit(k);
    }
    qb_basis_extend(basis, sweep->values);
    size_t kept = 0;
    for (size_t k = 0; k < num_candidates; k++) {
        qb_candidate candidate = sweep->candidates[k];
        qb_slab flips = qb_column_value(model, sweep->values, candidate.variables[0]);
        if (candidate.count == 2)
            flips ^= qb_column_value(model, sweep->values, candidate.variables[1]);
        const uint64_t halves[2] = {flips[0], flips[1]};
        for (size_t byte = 0; byte < qb_bytes_for(num_rows); byte++)
            candidate.change += changes[byte][halves[byte / 8] >> 8 * (byte % 8) & 0xff];
        sweep->candidates[kept] = candidate;
        kept += !prune || candidate.change < 0;
    }
    return kept;
}

/* The solution's own pivots are weighed first, because only flipping those can remove weight. After
 * that a candidate's change can only grow, so most candidates drop out early. */
qb_status qb_sweep_choose(const qb_sweep *sweep, const qb_basis *basis, const uint32_t *outside,
                          size_t num_outside, uint32_t *rows, size_t solution_rows,
                          qb_candidate *best) {
    size_t count = list_candidates(sweep, basis->model, outside, num_outside);
    append_other_pivots(sweep, basis, rows, solution_rows);
    for (size_t first = 0, end; count && first < basis->rank; first = end) {
        QB_TRY(qb_poll());
        end = qb_min(first + QB_SLAB_BITS, first < solution_rows ? solution_rows : basis->rank);
        count = weigh_slab(sweep, basis, rows + first, end - first, count, end >= solution_rows);
    }
    *best = (qb_candidate){0};
    for (size_t k = 0; k < count; k++)
        if (sweep->candidates[k].change < best->change)
            *best = sweep->candidates[k];
    return QB_OK;
}
