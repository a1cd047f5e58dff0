/* Fuzzes the DEM reader. Any text must either give a model that can be sampled, or be refused with
 * a message. */
#include "target.h"

size_t inputs_accepted;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    qb_model *model = NULL;
    const qb_status status = qb_model_from_dem((const char *)data, size, &model);
    if (status != QB_OK) {
        EXPECT(!model && qb_last_error()[0]);
        EXPECT(status == QB_ERROR_INVALID || status == QB_ERROR_LIMIT || status == QB_ERROR_MEMORY);
        return 0;
    }
    inputs_accepted += qb_model_num_errors(model) > 0;
    EXPECT(qb_model_num_variables(model) <= qb_model_num_errors(model));
    uint8_t *events = malloc(qb_model_num_detectors(model) / 8 + 1);
    uint8_t *flips = malloc(qb_model_num_observables(model) / 8 + 1);
    EXPECT(events && flips && qb_model_sample(model, size, 0, 1, events, flips) == QB_OK);
    free(events);
    free(flips);
    qb_model_free(model);
    return 0;
}
