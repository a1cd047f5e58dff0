/* The tune command, which times GPU kernel shapes on a model and keeps the fastest. */
#include "api/tune.h"
#include "cli/commands.h"
#include "cli/inputs.h"

static void print_step(const char *backend, const qb_tuning_step *step) {
    if (step->is_result)
        printf("kept for backend %s on %s: %s\n", backend, step->device, step->shape);
    else if (!step->failure)
        printf("%12.0f trial shots/s  %s\n", step->shots_per_second, step->shape);
    else
        printf("%26s  %s: %s\n", "passed over", step->shape, step->failure);
    fflush(stdout);
}

qb_status run_tune(const arguments *given) {
    qb_model *model;
    QB_TRY(load_tables(given));
    QB_TRY(load_model(given->dem, &model));
    const qb_status status = qb_tune(model, given->options, print_step);
    qb_model_free(model);
    return status;
}
