#include "relay/cpu/lanes.h"

#include <string.h>

qb_status qb_lanes_init(qb_lanes *lanes, const qb_cpu_layout *layout, qb_arena *arena) {
    const qb_model *model = layout->problem->model;
    QB_TAKE(arena, lanes->syndromes, model->num_detectors);
    QB_TAKE(arena, lanes->residuals, model->num_detectors);
    QB_TAKE(arena, lanes->flips, model->num_variables + 1);
    for (size_t lane = 0; lane < layout->lanes; lane++)
        QB_TAKE(arena, lanes->lane[lane].outcome.observables, qb_bytes_for(model->num_observables));
    lanes->layout = layout;
    return QB_OK;
}

qb_status qb_lanes_prepare(qb_lanes *lanes, const qb_batch *batch, qb_arena *arena) {
    const size_t variables = batch->problem->model->num_variables;
    lanes->busy = 0;
    for (size_t lane = 0; lane < qb_min(lanes->layout->lanes, batch->num_shots); lane++) {
        qb_outcome *outcome = &lanes->lane[lane].outcome;
        if (batch->results.errors && !outcome->variables)
            QB_TAKE(arena, outcome->variables, qb_bytes_for(variables));
        if (qb_batch_needs_posteriors(batch, 0) && !outcome->posteriors)
            QB_TAKE(arena, outcome->posteriors, variables);
    }
    return QB_OK;
}

static void load_syndrome(qb_lanes *lanes, const qb_batch *batch, size_t shot, uint64_t bit) {
    const qb_model *model = batch->problem->model;
    const uint8_t *events = batch->shots + shot * batch->shot_bytes;
    for (size_t first = 0; first < batch->shot_bytes; first += 8) {
        uint64_t fired = 0;
        for (size_t k = 0; k < qb_min(8, batch->shot_bytes - first); k++)
            fired |= (uint64_t)(events[first + k] ^ model->detector_offset[first + k]) << 8 * k;
        QB_FOR_EACH_LANE_IN(fired, k) {
            if (8 * first + k < model->num_detectors)
                lanes->syndromes[8 * first + k] |= bit;
        }
    }
}

void qb_lanes_start(qb_lanes *lanes, const qb_batch *batch, size_t first_shot, size_t count) {
    const uint64_t busy = lanes->busy;
    for (size_t check = 0, checks = batch->problem->model->num_detectors; check < checks; check++)
        lanes->syndromes[check] &= busy;
    for (size_t shot = first_shot; shot < first_shot + count; shot++) {
        const int index = __builtin_ctzll(~lanes->busy);
        qb_lane *lane = &lanes->lane[index];
        lane->shot = shot;
        lane->iteration = 0;
        qb_outcome_start(&lane->outcome);
        lanes->busy |= UINT64_C(1) << index;
        load_syndrome(lanes, batch, shot, UINT64_C(1) << index);
    }
    lanes->new_legs |= lanes->busy & ~busy;
    lanes->new_shots |= lanes->busy & ~busy;
}

static uint64_t find_unexplained(const qb_lanes *lanes) {
    const size_t num_checks = lanes->layout->problem->model->num_detectors;
    const qb_lists checks = lanes->layout->checks;
    uint64_t *restrict residuals = lanes->residuals, unexplained = 0;
    memcpy(residuals, lanes->syndromes, num_checks * sizeof *residuals);
    for (size_t k = 0, count = lanes->num_flips; k < count; k++) {
        const qb_flip flip = lanes->flips[k];
        for (size_t edge = checks.starts[flip.position]; edge < checks.starts[flip.position + 1];
             edge++)
            residuals[checks.items[edge]] ^= flip.lanes;
    }
    for (size_t check = 0; check < num_checks; check++)
        unexplained |= residuals[check];
    return unexplained;
}

/* Drops the other lanes' flips, without a branch that the processor would often guess wrong. */
static void narrow_flips(qb_lanes *lanes, uint64_t wanted) {
    size_t kept = 0;
    for (size_t k = 0, count = lanes->num_flips; k < count; k++) {
        const qb_flip flip = {lanes->flips[k].lanes & wanted, lanes->flips[k].position};
        lanes->flips[kept] = flip;
        kept += flip.lanes != 0;
    }
    lanes->num_flips = kept;
}

static void keep_decisions(qb_lanes *lanes, const qb_batch *batch, uint64_t improved) {
    QB_FOR_EACH_LANE_IN(improved, lane) {
        qb_outcome_clear_choice(&lanes->lane[lane].outcome, batch->problem->model);
    }
    narrow_flips(lanes, improved);
    for (size_t k = 0; k < lanes->num_flips; k++)
        QB_FOR_EACH_LANE_IN(lanes->flips[k].lanes, lane) {
            qb_outcome_choose(&lanes->lane[lane].outcome, batch->problem->model,
                              lanes->layout->variables[lanes->flips[k].position]);
        }
}

uint64_t qb_lanes_advance(qb_lanes *lanes, const qb_batch *batch, uint64_t running,
                          uint64_t *improved) {
    const qb_settings *settings = &batch->problem->settings;
    uint64_t ended = 0, finished = 0;
    QB_FOR_EACH_LANE_IN(running, index) {
        qb_lane *lane = &lanes->lane[index];
        ended |= (uint64_t)(++lane->iteration == qb_leg_iterations(settings, lane->outcome.legs))
                 << index;
    }
    const uint64_t solved = ended || settings->early_exit ? running & ~find_unexplained(lanes) : 0;
    ended |= settings->early_exit ? solved : 0;
    lanes->new_shots &= ~running;
    lanes->new_legs = (lanes->new_legs & ~running) | ended;
    *improved = 0;
    if (!ended)
        return 0;

    qb_decision decisions[QB_MOST_LANES];
    QB_FOR_EACH_LANE_IN(ended, lane) {
        decisions[lane] = (qb_decision){0};
    }
    narrow_flips(lanes, ended);
    for (size_t k = 0; k < lanes->num_flips; k++)
        QB_FOR_EACH_LANE_IN(lanes->flips[k].lanes, lane) {
            decisions[lane].weight += lanes->layout->weights[lanes->flips[k].position];
            decisions[lane].logical_class ^= lanes->layout->classes[lanes->flips[k].position];
        }
    QB_FOR_EACH_LANE_IN(ended, index) {
        qb_lane *lane = &lanes->lane[index];
        const bool is_best = qb_outcome_end_leg(&lane->outcome, lane->iteration,
                                                solved >> index & 1, decisions[index]);
        *improved |= (uint64_t)is_best << index;
        finished |= (uint64_t)qb_outcome_is_final(&lane->outcome, settings) << index;
        lane->iteration = 0;
    }
    keep_decisions(lanes, batch, *improved);
    lanes->busy &= ~finished;
    return finished;
}
