#include "api/correlated_stages.h"

#include "api/relay_stages.h"
#include "compose/escalate.h"
#include "compose/skip_idle.h"
#include "correlated/alternation.h"
#include "correlated/tables.h"

enum {
    /* The most later legs in a pass of screening. A pass that needs more is worth a contest. */
    SCREENING_LEGS = 10,
    SHARE_OF_DEVICE_MEMORY = 64,
    MOST_SCRATCH_BYTES = 1 << 30,
};

qb_status qb_split_problem_init(qb_split_problem *split, const qb_problem *whole,
                                const qb_recipe *recipe, qb_arena *arena) {
    const size_t count = split->halves.count;
    QB_TRY(qb_tabulate_halves(&split->halves, whole->step_bits, arena, &split->tables));
    split->has_shot_priors = whole->settings.has_shot_priors;
    split->num_problems = count + !split->has_shot_priors;
    for (size_t k = 0; k < split->num_problems; k++) {
        qb_relay_settings settings = recipe->pass;
        settings.has_shot_priors = k != count;
        if (k == count)
            settings.stop.later_legs = 0;
        else if (k == 1 && qb_deciding_halves(&split->halves) == 1)
            settings.stop.later_legs =
                (uint32_t)qb_max(settings.stop.later_legs, recipe->correlated.helper_legs);
        qb_problem *problem = &split->problems[k];
        QB_TRY(qb_problem_init(problem, split->halves.half[k == count ? 0 : k].model, &settings,
                               arena));
        problem->step_bits = whole->step_bits;
        problem->steps_per_unit = whole->steps_per_unit;
    }
    return QB_OK;
}

typedef struct joiner {
    const qb_split_problem *split;
    const qb_recipe *recipe;
    qb_device *device;
    qb_arena *arena;
    qb_relay_engine *engines[3];
} joiner;

typedef struct limits {
    size_t later_legs, iterations;
    qb_osd_settings osd;
} limits;

static qb_status join_pass(const joiner *self, size_t engine, limits most, qb_stage **stage) {
    const qb_model *model = self->split->halves.half[engine % self->split->halves.count].model;
    qb_problem *problem;
    QB_TAKE(self->arena, problem, 1);
    *problem =
        qb_problem_cut_short(&self->split->problems[engine], most.later_legs, most.iterations);
    QB_TRY(qb_join_relay(self->engines[engine], problem, most.osd, self->arena, stage));
    return model->compact ? qb_skip_idle_detectors(model, *stage, self->device, self->arena, stage)
                          : QB_OK;
}

static qb_status join_half(const joiner *self, size_t side, qb_alternation_plan *plan) {
    const qb_correlated_settings *settings = &self->recipe->correlated;
    const size_t few_legs = qb_min(SCREENING_LEGS, self->recipe->pass.stop.later_legs);
    limits later = {plan->is_contest ? SIZE_MAX : few_legs, SIZE_MAX,
                    plan->is_contest ? settings->contest_solver : settings->screening_solver};
    const bool is_last = plan->is_contest && !settings->rescue_passes;
    limits finishing = {0, SIZE_MAX, is_last ? self->recipe->osd : (qb_osd_settings){0}};
    if (side >= qb_deciding_halves(plan->halves)) {
        later = plan->is_contest
                    ? (limits){settings->helper_legs, SIZE_MAX, settings->helper_solver}
                    : (limits){0, settings->helper_iterations};
        /* This half is finished only if the user asks for more than the prediction. OSD makes sure
         * that asking never turns a solved shot into an unsolved one. */
        finishing = (limits){few_legs, SIZE_MAX, {QB_OSD_0}};
    }
    if (finishing.osd.method != QB_NO_OSD)
        QB_TRY(join_pass(self, side, finishing, &plan->finishers[side]));
    return join_pass(self, side, later, &plan->later[side]);
}

static qb_status make_alternation(const joiner *self, qb_alternation_plan plan, qb_stage **stage) {
    const qb_stage *half = plan.later[0];
    plan.scratch_bytes =
        qb_min(MOST_SCRATCH_BYTES,
               self->device ? self->device->info.limits.memory_bytes / SHARE_OF_DEVICE_MEMORY
                            : half->chunking.bytes);
    return qb_alternation_stage(&plan, self->arena, stage);
}

static qb_status join_alternation(const joiner *self, qb_alternation_plan plan, qb_stage **stage) {
    for (size_t side = 0; side < plan.halves->count; side++)
        QB_TRY(join_half(self, side, &plan));
    return make_alternation(self, plan, stage);
}

static qb_status add_rescue(const joiner *self, qb_alternation_plan plan, qb_stage **contest) {
    qb_stage *rescue;
    plan.settings.most_passes = plan.settings.rescue_passes;
    plan.settings.jitter = plan.settings.rescue_jitter;
    QB_TRY(join_pass(self, 0, (limits){0, plan.settings.rescue_iterations, self->recipe->osd},
                     &plan.later[0]));
    QB_TRY(make_alternation(self, plan, &rescue));
    return qb_escalate(*contest, rescue, QB_FIRST_EFFORT, self->arena, contest);
}

qb_status qb_join_alternations(const qb_split_problem *split, const qb_recipe *recipe,
                               const qb_placement *placement, qb_arena *arena,
                               qb_relay_engine **engine, qb_alternations *stages) {
    joiner self = {split, recipe, placement->device, arena};
    for (size_t k = 0; k < split->num_problems; k++)
        QB_TRY(placement->backend->make_relay(&split->problems[k], self.device, arena,
                                              &self.engines[k]));
    const size_t first = split->has_shot_priors ? 0 : split->halves.count;
    *engine = self.engines[first];
    qb_alternation_plan plan = {&split->halves, split->tables, recipe->correlated,
                                .has_shot_priors = split->has_shot_priors};
    QB_TRY(qb_device_copy(self.device, "the model's halves", arena, &plan.tables));
    QB_TRY(join_pass(&self, first, (limits){0, SIZE_MAX}, &plan.first));
    QB_TRY(join_alternation(&self, plan, &stages->screening));
    plan.is_contest = true;
    QB_TRY(join_alternation(&self, plan, &stages->contest));
    return plan.settings.rescue_passes ? add_rescue(&self, plan, &stages->contest) : QB_OK;
}
