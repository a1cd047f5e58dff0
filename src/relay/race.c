#include "relay/race.h"

#include "device/operation.h"
#include "relay/judge_race_operation.h"

QB_DEFINE_OPERATION(JUDGE_RACE, judge_race, .takes_any_input = true);

enum { SHOTS_AT_ONCE = 1 << 12 };

qb_status qb_race(qb_relay_engine *engine, const qb_problem *problem, const qb_batch *batch) {
    const qb_model *model = problem->model;
    const size_t chains = qb_chains_of(problem), quota = problem->settings.stop.later_leg_quota;
    qb_problem racing = *problem;
    qb_stop_rule *rule = &racing.settings.stop;
    rule->chains = (u32)chains;
    rule->later_leg_quota = (u32)qb_divide_up(quota, chains);
    rule->finishers = (u32)qb_divide_up(quota, rule->later_leg_quota);

    /* With no observables, the prediction that chains must agree on is the variables. */
    const qb_stage stage = {.model = model, .precision = problem->settings.precision};
    qb_batch all = *batch;
    all.num_shots *= chains;
    all.layout = qb_stage_layout(&stage, batch->layout.variables_at || !model->num_observables,
                                 batch->layout.posteriors_at);
    all.counts_progress = false;
    QB_TRY(qb_batch_take_records(&all));
    QB_TRY(engine->decode(engine, &racing, &all));

    const size_t predicted = model->num_observables ? model->num_observables : model->num_variables;
    const qb_operation_call judging = {
        &JUDGE_RACE,
        batch->num_shots,
        &(qb_judge_race_numbers){*rule, all.layout.words, batch->layout.words,
                                 (u32)qb_divide_up(predicted, 32)},
        {[QB_BUFFER_INPUT] = all.records, [QB_BUFFER_OUTPUT] = batch->records},
        .grain = SHOTS_AT_ONCE};
    QB_TRY(qb_run_operation(batch->queue, batch->space, &judging));
    if (batch->counts_progress)
        qb_progress_add_shots(batch->num_shots);
    return QB_OK;
}
