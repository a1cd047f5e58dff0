/* Parallel product-sum BP on the CPU, with a check or a variable in each lane. The build compiles
 * this once for each instruction set (QB_ISA). */
#include "belief/band_tables.h"
#include "belief/lone.h"
#include "relay/cpu/simd.h"

#define QB_REAL vec
#define QB_CONSTANT splat
#define QB_AT_LEAST larger
#define QB_AT_MOST smaller
#include "belief/product_sum.h"

typedef struct edge_scratch {
    qb_parity earlier, own;
} edge_scratch;

typedef struct flooder {
    const qb_band_tables *tables;
    vec *odds;
    vec *fired; /* For each band, 1 in the lanes with a detection event, and otherwise 0. */
    edge_scratch *scratch;
    /* A *group* is LANES consecutive variables. These are each group's highest degree, and its
     * variables' slots, side by side. Those that they lack are a last slot whose odds are 1. */
    u32 *group_degrees, *group_slots;
} flooder;

static qb_status group_variables(flooder *self, qb_arena *arena) {
    const u32 *starts = QB_BAND_TABLE(self->tables, u32, edge_starts);
    const size_t count = self->tables->num_variables, groups = qb_divide_up(count, LANES);
    QB_TAKE(arena, self->group_degrees, groups);
    for (size_t v = 0; v < count; v++)
        self->group_degrees[v / LANES] =
            (u32)qb_max(self->group_degrees[v / LANES], starts[v + 1] - starts[v]);
    size_t rows = 0;
    for (size_t group = 0; group < groups; group++)
        rows += self->group_degrees[group];
    QB_TAKE(arena, self->group_slots, rows * LANES);
    u32 *next = self->group_slots;
    for (size_t group = 0; group < groups; group++)
        for (u32 k = 0; k < self->group_degrees[group]; k++)
            for (size_t v = group * LANES; v < (group + 1) * LANES; v++)
                *next++ = v < count && starts[v] + k < starts[v + 1]
                              ? QB_BAND_TABLE(self->tables, u32, slots)[starts[v] + k]
                              : self->tables->num_slots;
    return QB_OK;
}

static qb_status create(const qb_problem *problem, qb_belief_settings settings, const void *tables,
                        qb_arena *arena, void **state) {
    (void)problem, (void)settings;
    flooder *self;
    QB_TAKE(arena, self, 1);
    self->tables = tables;
    QB_TAKE(arena, self->odds, self->tables->num_slots / LANES + 1);
    QB_TAKE(arena, self->fired, self->tables->num_bands);
    /* The first band has the highest degree. */
    QB_TAKE(arena, self->scratch,
            QB_BAND_TABLE(self->tables, u32, band_starts)[self->tables->num_bands > 0] / LANES);
    QB_TRY(group_variables(self, arena));
    *state = self;
    return QB_OK;
}

static void start(const flooder *self, const uint8_t *events) {
    const u32 *seats = QB_BAND_TABLE(self->tables, u32, seats);
    for (size_t seat = 0, end = (size_t)self->tables->num_bands * LANES; seat < end; seat++)
        ((double *)self->fired)[seat] = qb_seat_has_fired(seats[seat], events);
    for (size_t k = 0, end = self->tables->num_slots / LANES; k <= end; k++)
        self->odds[k] = splat(1);
}

static void update_checks(const flooder *state, const double *totals) {
    const flooder self = *state;
    const u32 *starts = QB_BAND_TABLE(self.tables, u32, band_starts);
    const u32 *variables = QB_BAND_TABLE(self.tables, u32, variables);
    vec *odds = self.odds;
    for (size_t band = 0, bands = self.tables->num_bands; band < bands; band++) {
        const size_t degree = (starts[band + 1] - starts[band]) / LANES;
        qb_parity before = {1 - self.fired[band], self.fired[band]}, after = qb_parity_of_none();
        for (size_t k = 0; k < degree; k++, variables += LANES) {
            vec total = {0};
            FOR_EACH_LANE {
                total[lane] = totals[variables[lane]];
            }
            const qb_parity own = qb_parity_told(total, odds[k]);
            self.scratch[k] = (edge_scratch){before, own};
            before = qb_join_parities(before, own);
        }
        for (size_t k = degree; k--;) {
            odds[k] = qb_odds_sent(qb_join_parities(self.scratch[k].earlier, after));
            after = qb_join_parities(after, self.scratch[k].own);
        }
        odds += degree;
    }
}

static void update_variables(const flooder *self, qb_lone_shot *shot) {
    const u32 *slots = self->group_slots, *degree = self->group_degrees;
    const double *odds = (const double *)self->odds, *priors = shot->priors;
    double *totals = shot->posteriors;
    const size_t count = self->tables->num_variables;
    for (size_t first = 0; first < count; first += LANES, degree++) {
        vec total, sent = {0};
        memcpy(&total, priors + first, sizeof total);
        for (const u32 *end = slots + (size_t)*degree * LANES; slots < end; slots += LANES) {
            FOR_EACH_LANE {
                sent[lane] = odds[slots[lane]];
            }
            total = qb_total_with(total, sent);
        }
        memcpy(totals + first, &total, sizeof total);
    }
    for (size_t v = 0; v < count; v++)
        qb_decide(shot, v, totals[v] >= 1);
}

static void iterate(qb_lone_shot *shot, uint32_t iteration) {
    if (!iteration)
        start(shot->state, shot->events);
    update_checks(shot->state, shot->posteriors);
    update_variables(shot->state, shot);
}

#define NAME(isa) QB_FLOOD_METHOD_NAME(isa)

const qb_lone_method NAME(QB_ISA) = {LANES, create, iterate};
