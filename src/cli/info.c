#include "cli/commands.h"
#include "cli/inputs.h"

#include <string.h>

static void print_backend(const char *name) {
    char devices[8192];
    if (qb_backend_probe(name, devices, sizeof devices) != QB_OK) {
        printf("backend %s: unavailable: %s\n", name, qb_last_error());
        return;
    }
    for (char *rest, *line = strtok_r(devices, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        printf("backend %s: %s\n", name, line);
}

qb_status run_info(const arguments *given) {
    qb_model *model = NULL;
    if (given->dem)
        QB_TRY(load_model(given->dem, &model));
    printf("qbaton %s\n", qb_version());
    for (size_t k = 0; qb_backend_at(k); k++)
        print_backend(qb_backend_at(k));
    if (model)
        printf("detectors: %zu\nobservables: %zu\nerrors: %zu\nvariables: %zu\nedges: %zu\n",
               qb_model_num_detectors(model), qb_model_num_observables(model),
               qb_model_num_errors(model), qb_model_num_variables(model),
               qb_model_num_edges(model));
    qb_model_free(model);
    return QB_OK;
}
