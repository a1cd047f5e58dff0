#include "belief/bands.h"

#include "belief/logarithm.h"

#include <string.h>

typedef struct banding {
    const qb_model *model;
    size_t width;
    uint32_t *order; /* The checks, from the highest degree down. */
} banding;

static size_t degree_at(const banding *self, size_t place) {
    return qb_list_length(self->model->check_edges, self->order[place]);
}

/* The number of checks in the band that starts at this place in the order. */
static size_t band_size(const banding *self, size_t first) {
    size_t size = 1;
    while (size < self->width && first + size < self->model->num_detectors &&
           degree_at(self, first + size) == degree_at(self, first))
        size++;
    return size;
}

static u64 reserve(size_t *bytes, size_t words) {
    const size_t place = *bytes;
    *bytes += qb_round_up(words, 2) * sizeof(u32);
    return place;
}

static qb_status lay_out(const banding *self, qb_band_tables *at, size_t *bytes) {
    const qb_model *model = self->model;
    const size_t variables = model->num_variables;
    size_t bands = 0, slots = 0;
    for (size_t first = 0; first < model->num_detectors; first += band_size(self, first), bands++)
        slots += self->width * degree_at(self, first);
    QB_REQUIRE(slots <= INT32_MAX, QB_ERROR_UNSUPPORTED,
               "the model's checks are too long for product-sum BP");
    *at = (qb_band_tables){(u32)self->width, (u32)bands, (u32)slots, (u32)variables,
                           (u32)qb_bytes_for(model->num_detectors)};
    *bytes = sizeof *at;
    at->priors_at = reserve(bytes, 2 * variables);
    at->band_starts_at = reserve(bytes, bands + 1);
    at->seats_at = reserve(bytes, bands * self->width);
    at->variables_at = reserve(bytes, slots);
    at->edge_starts_at = reserve(bytes, variables + 1);
    at->slots_at = reserve(bytes, model->num_edges);
    at->weights_at = reserve(bytes, variables);
    at->observable_starts_at = reserve(bytes, variables + 1);
    at->observables_at = reserve(bytes, model->observables.starts[variables]);
    return QB_OK;
}

#define WRITABLE(type, name) ((type *)((char *)tables + tables->name##_at))

static qb_status seat_checks(const banding *self, qb_band_tables *tables) {
    const qb_lists edges = self->model->check_edges;
    u32 *starts = WRITABLE(u32, band_starts), *seats = WRITABLE(u32, seats);
    for (size_t band = 0, first = 0; band < tables->num_bands; band++) {
        QB_TRY(qb_poll_at(band));
        const size_t size = band_size(self, first), degree = degree_at(self, first);
        starts[band + 1] = starts[band] + (u32)(self->width * degree);
        for (size_t lane = 0; lane < self->width; lane++)
            seats[band * self->width + lane] = QB_EMPTY_SEAT;
        for (size_t lane = 0; lane < size; lane++) {
            const u32 check = self->order[first++];
            seats[band * self->width + lane] =
                check | (qb_bit(self->model->detector_offset, check) ? QB_INVERTED_SEAT : 0);
            for (size_t k = 0; k < degree; k++)
                WRITABLE(u32, slots)
            [edges.items[edges.starts[check] + k]] = starts[band] + (u32)(k * self->width + lane);
        }
    }
    return QB_OK;
}

static qb_status describe_variables(const qb_problem *problem, qb_band_tables *tables) {
    const qb_model *model = problem->model;
    const size_t count = model->num_variables;
    for (u32 v = 0; v < count; v++) {
        QB_TRY(qb_poll_at(v));
        WRITABLE(double, priors)[v] = qb_odds_of_llr(qb_prior(problem, v));
        for (u32 edge = model->checks.starts[v]; edge < model->checks.starts[v + 1]; edge++)
            WRITABLE(u32, variables)[WRITABLE(u32, slots)[edge]] = v;
    }
    memcpy(WRITABLE(u32, edge_starts), model->checks.starts, (count + 1) * sizeof(u32));
    memcpy(WRITABLE(u32, weights), model->weights, count * sizeof(u32));
    memcpy(WRITABLE(u32, observable_starts), model->observables.starts, (count + 1) * sizeof(u32));
    memcpy(WRITABLE(u32, observables), model->observables.items,
           model->observables.starts[count] * sizeof(u32));
    return QB_OK;
}

qb_status qb_make_bands(const qb_problem *problem, size_t width, qb_arena *arena,
                        qb_array *tables) {
    banding self = {problem->model, width};
    qb_band_tables layout;
    qb_arena *scratch;
    char *bytes;
    QB_TRY(qb_arena_nest(arena, &scratch));
    QB_TAKE(scratch, self.order, self.model->num_detectors);
    QB_TRY(qb_sort_by_length(self.model->check_edges, 0, self.model->num_detectors, self.order));
    QB_TRY(lay_out(&self, &layout, &tables->bytes));
    QB_TAKE(arena, bytes, tables->bytes);
    tables->host = memcpy(bytes, &layout, sizeof layout);
    QB_TRY(seat_checks(&self, tables->host));
    qb_arena_free(scratch);
    return describe_variables(problem, tables->host);
}
