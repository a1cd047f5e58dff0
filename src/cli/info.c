/* The info command, which lists the back ends and their devices, and gives a model's size
 * and halves. */
#include "cli/commands.h"
#include "cli/inputs.h"
#include "correlated/halves.h"
#include "model/compact.h"

#include <string.h>

static void print_backend(const char *name) {
    char devices[8192];
    if (qb_backend_probe(name, devices, sizeof devices) != QB_OK) {
        printf("backend %s: unavailable: %s\n", name, qb_last_error());
        return;
    }
    size_t device = 0;
    for (char *rest, *line = strtok_r(devices, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        printf("backend %s, device %zu: %s\n", name, device++, line);
}

/* Builds a decoder, to show the back end, device, recipe and kernel shape that the options lead to.
 */
static qb_status print_choice(const qb_model *model, const qb_options *options) {
    qb_decoder *decoder;
    QB_TRY(qb_decoder_create(model, options, &decoder));
    if (qb_decoder_fallback_reason(decoder))
        printf("these options pass over %s\n", qb_decoder_fallback_reason(decoder));
    printf("these options decode on backend %s: %s\n", qb_decoder_backend(decoder),
           qb_decoder_device_name(decoder));
    if (qb_decoder_window(decoder))
        printf("rounds: %zu, in windows of %zu that commit %zu\n", qb_decoder_num_rounds(decoder),
               qb_decoder_window(decoder), qb_decoder_commit(decoder));
    if (qb_decoder_recipe(decoder))
        printf("recipe: %s\n", qb_decoder_recipe(decoder));
    if (qb_decoder_kernel_shape(decoder))
        printf("kernel shape: %s\n", qb_decoder_kernel_shape(decoder));
    qb_decoder_free(decoder);
    return QB_OK;
}

/* A model that does not split is no failure here, since only one algorithm needs that. */
static qb_status print_halves(const qb_model *model) {
    qb_arena arena = {0};
    qb_halves halves;
    const qb_status status = qb_split(qb_graph_of(model), &arena, &halves);
    if (status == QB_ERROR_INVALID)
        printf("halves: none, as %s\n", qb_last_error());
    if (status == QB_OK && halves.count == 1)
        printf("halves: none, as the model has one basis\n");
    if (status == QB_OK && halves.count == 2) {
        for (size_t side = 0; side < 2; side++) {
            const qb_model *half = halves.half[side].model;
            printf("half %zu: %zu detectors, %zu variables, %zu edges, %s observables\n", side,
                   half->num_detectors, half->num_variables, half->num_edges,
                   halves.half[side].flips_observables ? "with" : "without");
        }
        printf("pairs: %zu\n", halves.num_pairs);
    }
    qb_arena_free(&arena);
    return status == QB_ERROR_INVALID ? QB_OK : status;
}

qb_status run_info(const arguments *given) {
    qb_model *model;
    QB_TRY(load_tables(given));
    QB_TRY(given->dem ? load_model(given->dem, &model) : qb_model_from_dem("", 0, &model));
    printf("qbaton %s\n", qb_version());
    for (size_t k = 0; qb_backend_at(k); k++)
        print_backend(qb_backend_at(k));
    if (given->dem)
        printf("detectors: %zu\nobservables: %zu\nerrors: %zu\nvariables: %zu\nedges: %zu\n",
               qb_model_num_detectors(model), qb_model_num_observables(model),
               qb_model_num_errors(model), qb_model_num_variables(model),
               qb_model_num_edges(model));
    qb_status status = given->dem ? print_halves(model) : QB_OK;
    if (status == QB_OK && given->has_options)
        status = print_choice(model, given->options);
    qb_model_free(model);
    return status;
}
