#include "relay/gpu/engine.h"

#include "relay/gpu/load.h"
#include "relay/gpu/low_latency.h"
#include "relay/gpu/sources.h"

#include <stdlib.h>

qb_digest qb_tuning_key(const qb_device *device, const qb_problem *problem) {
    const qb_model *model = problem->model;
    const qb_relay_settings *settings = &problem->settings;
    /* With a watchdog, the longest shot decides which kernel may run. */
    qb_digest key = {{32 * qb_is_timed(settings) + 16 * settings->has_shot_priors +
                          4 * settings->precision + 2 * settings->averages_posteriors +
                          qb_has_memory(settings),
                      device->info.limits.has_watchdog ? qb_most_iterations(settings) : 0}};
    const char *const texts[] = {device->info.name, device->info.toolchain, qb_resident_source,
                                 qb_sliced_source, qb_tiled_source};
    for (size_t k = 0; k < QB_COUNT_OF(texts); k++)
        qb_digest_add_text(&key, texts[k]);
    qb_digest_add(&key, &model->num_detectors, sizeof model->num_detectors);
    qb_digest_add(&key, model->checks.starts, (model->num_variables + 1) * sizeof(uint32_t));
    qb_digest_add(&key, model->checks.items, model->num_edges * sizeof(uint32_t));
    return key;
}

static qb_status load_overridden(const qb_problem *problem, qb_device *device,
                                 const char *overrides, qb_arena *arena,
                                 qb_loaded_kernel **loaded) {
    qb_shape wish = qb_open_shape();
    const qb_status status = qb_shape_parse(qb_span_of(overrides), &device->info.limits, &wish);
    QB_REQUIRE(status == QB_OK, status, "QBATON_KERNEL_SHAPE: %s", qb_last_error());
    return qb_load_kernel(problem, device, &wish, arena, loaded);
}

/* A tuned shape is only a hint, so the reason why it fails to load does not matter. */
static bool load_tuned(const qb_problem *problem, qb_device *device, qb_arena *arena,
                       qb_loaded_kernel **loaded) {
    qb_shape wish = qb_open_shape();
    const qb_span tuned = qb_cache_load("tuning", qb_tuning_key(device, problem), arena);
    return tuned.at && qb_shape_parse(tuned, &device->info.limits, &wish) == QB_OK &&
           qb_load_kernel(problem, device, &wish, arena, loaded) == QB_OK;
}

static void free_text(void *text) {
    free(((qb_text *)text)->items);
}

static qb_status spell_shape(qb_loaded_kernel *loaded, const char *remark, qb_arena *arena) {
    qb_text *text;
    QB_TAKE(arena, text, 1);
    QB_TRY(qb_arena_defer(arena, free_text, text));
    QB_TRY(qb_shape_spell(&loaded->shape, text));
    QB_TRY(qb_text_append(text, "%s", remark));
    loaded->engine.shape = text->items;
    return QB_OK;
}

qb_status qb_gpu_engine(const qb_problem *problem, qb_device *device, qb_arena *arena,
                        qb_relay_engine **engine) {
    const char *overrides = getenv("QBATON_KERNEL_SHAPE");
    qb_loaded_kernel *loaded;
    if (overrides && *overrides) {
        QB_TRY(load_overridden(problem, device, overrides, arena, &loaded));
        *engine = &loaded->engine;
        return spell_shape(loaded, "", arena);
    }
    const bool is_tuned = load_tuned(problem, device, arena, &loaded);
    const qb_shape open = qb_open_shape();
    if (!is_tuned)
        QB_TRY(qb_load_kernel(problem, device, &open, arena, &loaded));
    QB_TRY(spell_shape(loaded, is_tuned ? " (tuned)" : "", arena));
    return qb_with_low_latency(loaded, problem, arena, engine);
}
