#include "relay/cpu/lanes.h"

#include "relay/race_board.h"

#include <string.h>

qb_status qb_lanes_init(qb_lanes *lanes, const qb_cpu_layout *layout, qb_arena *arena) {
    const qb_model *model = layout->problem->model;
    QB_TAKE(arena, lanes->syndromes, model->num_detectors);
    QB_TAKE(arena, lanes->residuals, model->num_detectors);
    QB_TAKE(arena, lanes->flips, model->num_variables + 1);
    lanes->layout = layout;
    return QB_OK;
}

static void load_syndrome(qb_lanes *lanes, const qb_batch *batch, size_t shot, uint64_t bit) {
    const qb_model *model = lanes->layout->problem->model;
    const uint8_t *events = qb_batch_events(batch, model, shot);
    const size_t bytes = qb_event_bytes(model);
    for (size_t first = 0; first < bytes; first += 8) {
        uint64_t fired = 0;
        for (size_t k = 0; k < qb_min(8, bytes - first); k++)
            fired |= (uint64_t)(events[first + k] ^ model->detector_offset[first + k]) << 8 * k;
        QB_FOR_EACH_LANE_IN(fired, k) {
            if (8 * first + k < model->num_detectors)
                lanes->syndromes[8 * first + k] |= bit;
        }
    }
}

void qb_lanes_start(qb_lanes *lanes, qb_stop_rule stop, const qb_batch *batch, size_t first_shot,
                    size_t count) {
    const uint64_t busy = lanes->busy;
    for (size_t check = 0, checks = lanes->layout->problem->model->num_detectors; check < checks;
         check++)
        lanes->syndromes[check] &= busy;
    for (size_t shot = first_shot; shot < first_shot + count; shot++) {
        const int index = __builtin_ctzll(~lanes->busy);
        const size_t row = qb_input_row(stop, (uint32_t)shot);
        lanes->lane[index] =
            (qb_lane){0, 0, qb_history_at_start((uint32_t)shot), qb_batch_priors(batch, row)};
        lanes->busy |= UINT64_C(1) << index;
        load_syndrome(lanes, batch, row, UINT64_C(1) << index);
    }
    lanes->prior_layout = batch->prior_layout;
    lanes->new_legs |= lanes->busy & ~busy;
    lanes->new_shots |= lanes->busy & ~busy;
}

void qb_lanes_resume(qb_lanes *lanes, qb_stop_rule stop, const qb_batch *batch, qb_lane shot) {
    qb_lanes_start(lanes, stop, batch, shot.history.shot, 1);
    lanes->lane[0] = shot;
    lanes->new_shots &= ~UINT64_C(1);
}

/* Returns the lanes whose flips do not explain their syndromes. */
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

/* Drops the flips of all lanes but the `wanted` ones. The loop has no branch, because the processor
 * would often predict it wrongly. */
static void narrow_flips(qb_lanes *lanes, uint64_t wanted) {
    size_t kept = 0;
    for (size_t k = 0, count = lanes->num_flips; k < count; k++) {
        const qb_flip flip = {lanes->flips[k].lanes & wanted, lanes->flips[k].position};
        lanes->flips[kept] = flip;
        kept += flip.lanes != 0;
    }
    lanes->num_flips = kept;
}

static uint32_t *record_of(const qb_lanes *lanes, const qb_batch *batch, size_t lane) {
    return qb_batch_record(batch, lanes->lane[lane].history.shot);
}

static void keep_decisions(qb_lanes *lanes, const qb_batch *batch, uint64_t improved) {
    const qb_cpu_layout *layout = lanes->layout;
    QB_FOR_EACH_LANE_IN(improved, lane) {
        qb_record_clear_flips(record_of(lanes, batch, lane), batch->layout);
    }
    narrow_flips(lanes, improved);
    for (size_t k = 0; k < lanes->num_flips; k++)
        QB_FOR_EACH_LANE_IN(lanes->flips[k].lanes, lane) {
            qb_record_flip(record_of(lanes, batch, lane), batch->layout, layout->problem->model,
                           layout->variables[lanes->flips[k].position]);
        }
}

/* The total weight and the logical class of the variables that a lane's last iteration flipped. */
typedef struct decision {
    uint64_t weight;
    uint32_t logical_class;
    bool is_ruled_out;
} decision;

static void weigh_decisions(qb_lanes *lanes, uint64_t wanted, decision decisions[QB_MOST_LANES]) {
    QB_FOR_EACH_LANE_IN(wanted, lane) {
        decisions[lane] = (decision){0};
    }
    narrow_flips(lanes, wanted);
    for (size_t k = 0; k < lanes->num_flips; k++)
        QB_FOR_EACH_LANE_IN(lanes->flips[k].lanes, lane) {
            const size_t position = lanes->flips[k].position;
            const uint32_t *priors = lanes->lane[lane].priors;
            const uint32_t weight = priors
                                        ? qb_own_weight(priors, lanes->layout->variables[position])
                                        : lanes->layout->weights[position];
            decisions[lane].weight += weight;
            decisions[lane].is_ruled_out |= priors && qb_is_ruled_out(weight);
            decisions[lane].logical_class ^= lanes->layout->classes[position];
        }
}

static uint64_t find_outrun(const qb_lanes *lanes, qb_stop_rule stop, uint64_t running) {
    uint64_t outrun = 0;
    QB_FOR_EACH_LANE_IN(qb_is_race(stop) ? running : 0, index) {
        const qb_lane *lane = &lanes->lane[index];
        const uint32_t deepest = qb_deepest_useful(lanes->race_board, stop, lane->history.shot);
        outrun |= (uint64_t)(lane->history.iterations + lane->iteration > deepest) << index;
    }
    return outrun;
}

uint64_t qb_lanes_advance(qb_lanes *lanes, const qb_relay_settings *settings, const qb_batch *batch,
                          uint64_t running, uint64_t *improved) {
    const qb_stop_rule stop = settings->stop;
    uint64_t ended = 0, finished = 0;
    QB_FOR_EACH_LANE_IN(running, index) {
        qb_lane *lane = &lanes->lane[index];
        ended |= (uint64_t)(++lane->iteration == qb_leg_iterations(stop, &lane->history)) << index;
    }
    const uint64_t outrun = find_outrun(lanes, stop, running);
    ended |= outrun;
    const uint64_t solved = ended || settings->early_exit ? running & ~find_unexplained(lanes) : 0;
    ended |= settings->early_exit ? solved : 0;
    lanes->new_shots &= ~running;
    lanes->new_legs = (lanes->new_legs & ~running) | ended;
    *improved = 0;
    if (!ended)
        return 0;

    decision decisions[QB_MOST_LANES];
    weigh_decisions(lanes, ended, decisions);
    QB_FOR_EACH_LANE_IN(ended, index) {
        qb_lane *lane = &lanes->lane[index];
        const decision decided = decisions[index];
        const qb_verdict verdict = qb_count_leg(
            &lane->history, qb_rule_if_outrun(stop, outrun >> index & 1),
            solved >> index & 1 && !decided.is_ruled_out, lane->iteration, decided.logical_class);
        const bool is_best =
            qb_becomes_answer(&lane->history, verdict, decided.weight, decided.logical_class);
        *improved |= (uint64_t)is_best << index;
        finished |= (uint64_t)verdict.last << index;
        lane->iteration = 0;
        if (!verdict.last) {
            lane->leg = qb_next_leg(stop, &lane->history);
            continue;
        }
        qb_post_if_finished(lanes->race_board, stop, &lane->history);
        qb_record_history(record_of(lanes, batch, index), &lane->history);
    }
    keep_decisions(lanes, batch, *improved);
    lanes->busy &= ~finished;
    return finished;
}
