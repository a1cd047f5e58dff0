/* The info command, which lists the back ends and their devices, and gives a model's size. */
#include "cli/commands.h"
#include "cli/inputs.h"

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

/* Builds a decoder, to show the back end, device and kernel shape that the options lead to. */
static qb_status print_choice(const qb_model *model, const qb_options *options) {
    qb_decoder *decoder;
    QB_TRY(qb_decoder_create(model, options, &decoder));
    if (qb_decoder_fallback_reason(decoder))
        printf("these options pass over %s\n", qb_decoder_fallback_reason(decoder));
    printf("these options decode on backend %s: %s\n", qb_decoder_backend(decoder),
           qb_decoder_device_name(decoder));
    if (qb_decoder_kernel_shape(decoder))
        printf("kernel shape: %s\n", qb_decoder_kernel_shape(decoder));
    qb_decoder_free(decoder);
    return QB_OK;
}

qb_status run_info(const arguments *given) {
    qb_model *model;
    QB_TRY(given->dem ? load_model(given->dem, &model) : qb_model_from_dem("", 0, &model));
    printf("qbaton %s\n", qb_version());
    for (size_t k = 0; qb_backend_at(k); k++)
        print_backend(qb_backend_at(k));
    if (given->dem)
        printf("detectors: %zu\nobservables: %zu\nerrors: %zu\nvariables: %zu\nedges: %zu\n",
               qb_model_num_detectors(model), qb_model_num_observables(model),
               qb_model_num_errors(model), qb_model_num_variables(model),
               qb_model_num_edges(model));
    const qb_status status = given->has_options ? print_choice(model, given->options) : QB_OK;
    qb_model_free(model);
    return status;
}
