/* Prints the OpenCL text that the planner makes for an AMD GPU, to compile where there is none.
 *
 *     print_kernel WAVE_THREADS SHAPE [OPTION VALUE]... < model.dem */
#include "api/recipe.h"
#include "relay/gpu/planner.h"

#include <stdio.h>
#include <stdlib.h>

static qb_status print(int count, char **words, qb_options *options, qb_model **model,
                       qb_plan *plan) {
    static char dem[1 << 24];
    const qb_gpu_limits limits = {.units = 304,
                                  .warp_threads = strtoul(words[1], NULL, 10),
                                  .group_threads = 256,
                                  .unit_threads = 2048,
                                  .unit_groups = 16,
                                  .group_local_bytes = 65536,
                                  .unit_local_bytes = 65536,
                                  .unit_registers = 65536,
                                  .thread_registers = 128,
                                  .has_float64 = true};
    qb_shape wish = qb_open_shape();
    qb_recipe recipe;
    qb_problem problem;
    QB_TRY(qb_shape_parse(qb_span_of(words[2]), &limits, &wish));
    for (int k = 3; k + 1 < count; k += 2)
        QB_TRY(qb_options_set(options, words[k], words[k + 1]));
    QB_TRY(qb_options_resolve(options, &recipe));
    QB_TRY(qb_model_from_dem(dem, fread(dem, 1, sizeof dem, stdin), model));
    QB_TRY(qb_problem_init(&problem, *model, &recipe.relay, NULL));
    QB_TRY(qb_plan_init(plan, &problem, &limits, &wish));
    printf("%s%s%s", plan->defines.items, qb_opencl_prelude, plan->source);
    return QB_OK;
}

int main(int count, char **words) {
    qb_options *options;
    qb_model *model = NULL;
    qb_plan plan = {0};
    if (count < 3 || qb_options_create(&options) != QB_OK)
        return 2;
    const qb_status status = print(count, words, options, &model, &plan);
    if (status != QB_OK)
        fprintf(stderr, "%s\n", qb_last_error());
    qb_plan_free(&plan);
    qb_model_free(model);
    qb_options_free(options);
    return status != QB_OK;
}
