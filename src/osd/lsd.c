#include "osd/lsd.h"

#include "base/progress.h"

#include <stdlib.h>

static qb_status prepare(qb_lsd_solver *self) {
    const qb_model *model = self->clusters.model;
    QB_TRY(qb_clusters_init(&self->clusters, &self->arena));
    QB_TAKE(&self->arena, self->in_solution, model->num_detectors);
    QB_TAKE(&self->arena, self->last_step, model->num_detectors);
    QB_TAKE(&self->arena, self->earlier_step, model->num_detectors);
    QB_TAKE(&self->arena, self->in_basis, model->num_variables);
    self->ready = true;
    return QB_OK;
}

void qb_lsd_solver_free(qb_lsd_solver *self) {
    qb_clusters_free(&self->clusters);
    qb_cycles_free(&self->cycles);
    free(self->enclosed.items);
    free(self->outside.items);
    qb_arena_free(&self->arena);
}

/* Finds the one solution that has only the steps' variables. */
static void solve_with_basis(const qb_lsd_solver *self) {
    const qb_clusters *clusters = &self->clusters;
    const qb_parities *parities = &clusters->parities;
    for (size_t k = 0; k < clusters->num_fired; k++)
        parities->targets[clusters->detectors[k]] = 1;
    for (size_t step = parities->rank; step--;)
        self->in_solution[step] = qb_parities_express(parities, parities->steps[step]);
}

/* The solution is no leg's, so the record's count of solutions and its gap stay 0. */
static void add_to_answer(const qb_clusters *clusters, uint32_t variable, uint32_t *record,
                          qb_record_layout layout) {
    qb_record_flip(record, layout, clusters->model, variable);
    qb_record_set_weight(record, qb_record_weight(record) +
                                     qb_weight_in(clusters->model, clusters->priors, variable));
}

static void link_step(const qb_lsd_solver *self, size_t step) {
    const uint32_t root = self->clusters.members[self->clusters.parities.steps[step].pivot].root;
    self->earlier_step[step] = self->last_step[root];
    self->last_step[root] = (uint32_t)step;
}

static bool lies_inside(const qb_clusters *clusters, uint32_t variable, uint32_t root) {
    const qb_lists checks = clusters->model->checks;
    for (uint32_t k = checks.starts[variable]; k < checks.starts[variable + 1]; k++)
        if (!clusters->is_member[checks.items[k]] ||
            clusters->members[checks.items[k]].root != root)
            return false;
    return true;
}

/* Lists in `enclosed` the variables outside the basis that flip only the cluster's detectors. Each
 * is met at the first of its detectors. */
static qb_status list_enclosed(qb_lsd_solver *self, uint32_t root) {
    const qb_clusters *clusters = &self->clusters;
    const qb_lists checks = clusters->model->checks, variables = clusters->variables_of;
    uint32_t detector = root;
    self->enclosed.count = 0;
    do {
        for (uint32_t k = variables.starts[detector]; k < variables.starts[detector + 1]; k++) {
            const uint32_t variable = variables.items[k];
            if (checks.items[checks.starts[variable]] == detector && !self->in_basis[variable] &&
                lies_inside(clusters, variable, root) &&
                (clusters->is_taken[variable] || qb_clusters_may_take(clusters, variable)))
                QB_PUSH(self->enclosed,
                        qb_rank_of(clusters->posteriors, clusters->precision, variable));
        }
        detector = clusters->members[detector].next;
    } while (detector != root);
    return QB_OK;
}

static void mark_basis(const qb_lsd_solver *self, uint32_t root, bool mark) {
    for (uint32_t step = self->last_step[root]; step != QB_NO_LINK; step = self->earlier_step[step])
        self->in_basis[self->clusters.parities.steps[step].variable] = mark;
}

/* Offers the cluster's basis the variables that the cluster encloses, from the likeliest, and lists
 * in `outside` those that depend on it. */
static qb_status complete_basis(qb_lsd_solver *self, uint32_t root) {
    qb_clusters *clusters = &self->clusters;
    mark_basis(self, root, true);
    const qb_status status = list_enclosed(self, root);
    mark_basis(self, root, false);
    QB_TRY(status);
    self->outside.count = 0;
    qb_heap_make(self->enclosed.items, self->enclosed.count);
    for (size_t left = self->enclosed.count; left; left--) {
        QB_TRY(qb_poll_at(left));
        const uint32_t variable = qb_ranked_variable(qb_heap_pop(self->enclosed.items, left));
        const size_t step = clusters->parities.rank;
        if (!clusters->is_taken[variable])
            QB_TRY(qb_parities_offer(&clusters->parities, variable,
                                     &clusters->members[root].odd_parities));
        if (clusters->parities.rank == step) {
            QB_PUSH(self->outside, variable);
        } else {
            self->in_solution[step] = false;
            link_step(self, step);
        }
    }
    return QB_OK;
}

static qb_choice choice_of(const qb_clusters *clusters, uint32_t variable, bool in_solution) {
    const int64_t weight = qb_weight_in(clusters->model, clusters->priors, variable);
    return (qb_choice){in_solution ? -weight : weight, variable, in_solution};
}

/* Leaves the cluster's solution in the choices of `cycles`. */
static qb_status sweep_cluster(qb_lsd_solver *self, uint32_t root) {
    const qb_clusters *clusters = &self->clusters;
    qb_cycles *cycles = &self->cycles;
    QB_TRY(complete_basis(self, root));
    cycles->steps.count = cycles->choices.count = 0;
    for (uint32_t k = self->last_step[root]; k != QB_NO_LINK; k = self->earlier_step[k]) {
        const qb_step step = clusters->parities.steps[k];
        QB_PUSH(cycles->steps, step);
        QB_PUSH(cycles->choices, choice_of(clusters, step.variable, self->in_solution[k]));
    }
    const bool tries_all = qb_osd_is_exhaustive(self->settings.method);
    const size_t others = qb_min(self->outside.count, tries_all ? self->settings.order : SIZE_MAX);
    if (!others)
        return QB_OK;
    for (size_t k = 0; k < others; k++)
        QB_PUSH(cycles->choices, choice_of(clusters, self->outside.items[k], false));
    QB_TRY(qb_cycles_list(cycles, &clusters->parities));
    return tries_all ? qb_cycles_try_all(cycles) : qb_cycles_sweep(cycles, self->settings.order);
}

static qb_status sweep_clusters(qb_lsd_solver *self, uint32_t *record, qb_record_layout layout) {
    const qb_clusters *clusters = &self->clusters;
    for (size_t k = 0; k < clusters->num_detectors; k++)
        self->last_step[clusters->detectors[k]] = QB_NO_LINK;
    for (size_t step = 0; step < clusters->parities.rank; step++)
        link_step(self, step);
    for (size_t k = 0; k < clusters->num_detectors; k++) {
        const uint32_t detector = clusters->detectors[k];
        QB_TRY(qb_poll_at(k));
        if (clusters->members[detector].root != detector)
            continue;
        QB_TRY(sweep_cluster(self, detector));
        for (size_t at = 0; at < self->cycles.choices.count; at++)
            if (self->cycles.choices.items[at].in_solution)
                add_to_answer(clusters, self->cycles.choices.items[at].variable, record, layout);
    }
    return QB_OK;
}

qb_status qb_lsd_solve(qb_lsd_solver *self, const qb_batch *batch, size_t shot) {
    qb_clusters *clusters = &self->clusters;
    uint32_t *record = qb_batch_record(batch, shot);
    if (!self->ready)
        QB_TRY(prepare(self));
    clusters->posteriors = record + batch->layout.posteriors_at;
    clusters->priors = qb_batch_priors(batch, shot);
    bool all_valid;
    QB_TRY(qb_clusters_grow(clusters, qb_batch_events(batch, clusters->model, shot), &all_valid));
    if (!all_valid)
        return QB_OK;
    solve_with_basis(self);
    qb_record_clear_flips(record, batch->layout);
    qb_record_set_weight(record, 0);
    record[QB_RECORD_CONVERGED] = true;
    if (qb_osd_sweeps(self->settings.method))
        return sweep_clusters(self, record, batch->layout);
    for (size_t step = 0; step < clusters->parities.rank; step++)
        if (self->in_solution[step])
            add_to_answer(clusters, clusters->parities.steps[step].variable, record, batch->layout);
    return QB_OK;
}
