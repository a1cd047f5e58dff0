#include "gpu/source.h"

#include "base/bits.h"
#include "gpu/kernels/interface.h"
#include "gpu/scalars.h"

static size_t scaling_of(const qb_settings *settings) {
    if (settings->scale == 0)
        return QB_SCALED_BY_ITERATION;
    return settings->scale == 1 ? QB_UNSCALED : QB_SCALED;
}

static qb_status write_sizes(const qb_problem *problem, const qb_plan *plan, qb_text *text) {
    const qb_settings *settings = &problem->settings;
    const struct {
        const char *name;
        size_t value;
    } sizes[] = {
        {"SCALAR_BITS", 8 * qb_scalar_bytes(settings->precision)},
        {"THREADS", plan->shape.threads},
        {"GROUPS_PER_UNIT", plan->shape.groups_per_unit},
        {"KEPT_QUADS", plan->shape.kept_quads},
        {"LOOKAHEAD", plan->shape.lookahead},
        {"UNPACK_ONCE", plan->shape.unpack_once},
        {"MESSAGE_WORDS", plan->message_words},
        {"LOCAL_BYTES", plan->local_bytes},
        {"ROW_ROUNDS", plan->row_rounds},
        {"ROUNDS", plan->rounds},
        {"SLOTS", plan->slots},
        {"MIN_DEGREE", plan->min_degree},
        {"MAX_DEGREE", plan->max_degree},
        {"SHOT_BYTES", qb_bytes_for(problem->model->num_detectors)},
        {"OBSERVABLE_WORDS", qb_divide_up(problem->model->num_observables, 32)},
        {"HAS_MEMORY", qb_has_memory(settings)},
        {"EARLY_EXIT", settings->early_exit},
        {"SCALING", scaling_of(settings)},
        {"LAST_SCALE", QB_SCALE_STEPS - 1},
    };
    for (size_t k = 0; k < QB_COUNT_OF(sizes); k++)
        QB_TRY(qb_text_append(text, "#define %s %zu\n", sizes[k].name, sizes[k].value));
    return QB_OK;
}

static qb_status write_word(qb_text *text, const char *name, qb_precision precision, double value) {
    return qb_text_append(text, "#define %s ((word)0x%llxUL)\n", name,
                          (unsigned long long)qb_word_encode(precision, value));
}

static qb_status write_list(qb_text *text, const char *name, const uint32_t *items, size_t count) {
    QB_TRY(qb_text_append(text, "#define %s", name));
    for (size_t k = 0; k < count; k++)
        QB_TRY(qb_text_append(text, " %u,", items[k]));
    return qb_text_append(text, "\n");
}

/* A band is cut where it passes from one round to the next. */
static qb_status write_bands(const qb_plan *plan, qb_text *text) {
    const size_t threads = plan->shape.threads;
    QB_TRY(qb_text_append(text, "#define FOR_EACH_BAND(X)"));
    for (const qb_band *band = plan->bands; band < plan->bands + plan->num_bands; band++)
        for (size_t done = 0, rows; band->longest && done < band->rows; done += rows) {
            const size_t row = band->first_row + done;
            rows = qb_min(band->rows - done, threads - row % threads);
            QB_TRY(qb_text_append(text, " X(%zu, %zuU, %zuU, %zu, %zu, %zu, %zu)", row / threads,
                                  row % threads, rows, band->first_word + done * band->stride,
                                  band->stride, band->shortest, band->longest));
        }
    return qb_text_append(text, "\n");
}

qb_status qb_write_defines(const qb_problem *problem, const qb_plan *plan, qb_text *text) {
    const qb_precision precision = problem->settings.precision;
    QB_TRY(write_sizes(problem, plan, text));
    QB_TRY(write_word(text, "ONE", precision, 1));
    QB_TRY(write_word(text, "SCALE", precision, qb_scale(problem, 0)));
    QB_TRY(write_word(text, "MESSAGE_LIMIT", precision, problem->message_limit));
    QB_TRY(write_word(text, "POSTERIOR_LIMIT", precision, problem->posterior_limit));
    QB_TRY(write_list(text, "ROUND_STARTS", plan->round_starts, plan->rounds + 1));
    QB_TRY(write_list(text, "SLOT_THREADS", plan->slot_threads, plan->slots));
    return write_bands(plan, text);
}
