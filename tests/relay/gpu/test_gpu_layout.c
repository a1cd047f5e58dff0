/* The GPU planner and number formats, which need no GPU. */
#include "cmocka_support.h"

#include "base/bits.h"
#include "device/presence.h"
#include "relay/gpu/planner.h"
#include "relay/gpu/resident/layout.h"
#include "relay/gpu/scalars.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const qb_gpu_limits HOPPER = {132, 32, 1024, 2048, 32, 232448, 233472, 1024, 65536, 255};

/* The value that IEEE 754 gives to a half float that is zero or normal. */
static double value_of_half(uint64_t bits) {
    const double magnitude =
        bits & 0x7fff ? ldexp((double)(1024 + bits % 1024), (int)(bits >> 10 & 31) - 25) : 0;
    return bits & 0x8000 ? -magnitude : magnitude;
}

TEST(half_floats_hold_every_fixed_point_number) {
    assert_int_equal(qb_scalar_encode(QB_FIXED, 1536), 0x6600);
    assert_int_equal(qb_scalar_encode(QB_FIXED, -1.0 / 2048), 0x9000);
    for (int k = -2047; k <= 2047; k++) {
        assert_true(value_of_half(qb_scalar_encode(QB_FIXED, k)) == k);
        assert_true(value_of_half(qb_scalar_encode(QB_FIXED, k / 2048.0)) * 2048 == k);
    }
}

TEST(no_fixed_point_product_is_a_tie) {
    const int reach = QB_FIXED_POSTERIOR_LIMIT + QB_FIXED_MESSAGE_LIMIT;
    assert_true(reach < 512);
    for (int odd = 1; odd < QB_FIXED_FACTOR_UNITS; odd += 2)
        for (int value = 0; value <= reach; value++)
            assert_true(odd * value % QB_FIXED_FACTOR_UNITS != QB_FIXED_FACTOR_UNITS / 2);
}

enum { CHECKS = 300, VARIABLES = 3000, DEGREE = 3, EDGES = VARIABLES * DEGREE };

static qb_model *random_model(void) {
    static size_t starts[VARIABLES + 1];
    static uint32_t rows[EDGES];
    static double priors[VARIABLES];
    for (size_t v = 0; v < VARIABLES; v++) {
        starts[v + 1] = DEGREE * (v + 1);
        priors[v] = 0.01;
    }
    for (size_t edge = 0; edge < EDGES; edge++)
        rows[edge] = (uint32_t)(qb_random_at(1, edge) % CHECKS);
    qb_model *model;
    assert_ok(qb_model_from_matrices(&(qb_sparse_matrix){CHECKS, VARIABLES, starts, rows}, priors,
                                     NULL, &model));
    return model;
}

TEST(edges_have_words_of_their_own_with_few_bank_conflicts) {
    const qb_problem problem = {.model = random_model()};
    qb_arena arena = {0};
    qb_resident_layout plan;
    const qb_shape open = qb_open_shape();
    assert_ok(qb_resident_layout_init(&plan, &problem, &HOPPER, &open, &arena));
    const size_t seats = plan.seats.slots * plan.shape.threads;
    uint8_t *owners = qb_arena_take(&arena, plan.rows.message_words, 1);
    uint8_t *loads = qb_arena_take(&arena, seats, 1);
    for (size_t edge = 0; edge < problem.model->num_edges; edge++) {
        assert_in_range(plan.rows.edge_words[edge], 0, plan.rows.message_words - 1);
        assert_int_equal(owners[plan.rows.edge_words[edge]]++, 0);
        loads[plan.seats.edge_seats[edge] / 32 * 32 + plan.rows.edge_words[edge] % 32]++;
    }
    size_t turns = 0;
    for (size_t first = 0; first < seats; first += 32) {
        size_t fullest = 0;
        for (size_t bank = 0; bank < 32; bank++)
            fullest = qb_max(fullest, loads[first + bank]);
        turns += fullest;
    }
    /* An order left to chance takes over three turns an access. */
    assert_in_range(turns, 1, EDGES / 32 * 5 / 4);
    qb_arena_free(&arena);
    qb_model_free((qb_model *)problem.model);
}

static const qb_gpu_limits APPLE = {8, 32, 256, 2048, 16, 32768, 65536, 0, 65536, 128};

static qb_status plan_for(qb_plan *plan, qb_precision precision, uint32_t iterations,
                          qb_gpu_limits limits) {
    const qb_relay_settings settings = {
        .precision = precision, .stop.first_leg_iterations = iterations, .scale = 1};
    const qb_shape open = qb_open_shape();
    qb_model *model = random_model();
    qb_problem problem;
    qb_plan_free(plan);
    assert_ok(qb_problem_init(&problem, model, &settings, NULL));
    const qb_status status = qb_plan_init(plan, &problem, &limits, &open);
    qb_model_free(model);
    return status;
}

TEST(the_planner_follows_the_devices_limits) {
    qb_plan plan = {0};
    qb_gpu_limits watched = HOPPER;
    watched.has_watchdog = true;
    assert_ok(plan_for(&plan, QB_FIXED, 1000000, HOPPER));
    assert_false(plan.shape.tiled);
    assert_ok(plan_for(&plan, QB_FIXED, 1000, watched));
    assert_false(plan.shape.tiled);
    assert_ok(plan_for(&plan, QB_FIXED, 1000000, watched));
    assert_true(plan.shape.tiled);
    assert_ok(plan_for(&plan, QB_FLOAT32, 30, APPLE));
    assert_true(plan.shape.tiled);
    assert_in_range(plan.shape.threads, 1, APPLE.group_threads);
    assert_in_range(plan.local_bytes, 1, APPLE.group_local_bytes);
    assert_int_equal(plan_for(&plan, QB_FLOAT64, 30, APPLE), QB_ERROR_UNSUPPORTED);
    assert_non_null(strstr(qb_last_error(), "no double precision; use precision fixed or float32"));
    qb_plan_free(&plan);
}

static qb_shape shape_within(size_t local_kib, size_t further_blocks, qb_precision precision) {
    qb_plan plan = {0};
    qb_gpu_limits limits = HOPPER;
    limits.group_local_bytes = limits.unit_local_bytes = 1024 * local_kib;
    limits.reserved_local_bytes = 0;
    limits.further_blocks = further_blocks;
    assert_ok(plan_for(&plan, precision, 30, limits));
    assert_in_range(plan.local_bytes, 1, limits.group_local_bytes);
    const qb_shape shape = plan.shape;
    qb_plan_free(&plan);
    return shape;
}

TEST(the_planner_takes_the_fastest_form_that_fits) {
    const qb_shape shared = shape_within(227, 7, QB_FIXED), alone = shape_within(48, 7, QB_FIXED);
    assert_true(shared.groups_per_unit > 1 && shared.blocks == 1 && !shared.held_edges);
    assert_true(alone.groups_per_unit == 1 && alone.blocks == 1 && alone.held_edges);
    assert_true(!shared.slices && !alone.slices);
    const qb_shape sliced = shape_within(24, 7, QB_FIXED), spread = shape_within(24, 7, QB_FLOAT32);
    assert_true(!sliced.tiled && sliced.blocks == 1 && sliced.slices > 1);
    assert_true(!spread.tiled && spread.blocks > 1 && !spread.slices);
    assert_true(shape_within(24, 0, QB_FLOAT32).tiled);
}

static void write_file(const char *name, const char *text) {
    FILE *file = fopen(name, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

TEST(a_gpu_is_seen_without_its_driver) {
    mkdir("pci", S_IRWXU);
    mkdir("pci/slot", S_IRWXU);
    write_file("pci/slot/vendor", "0x10de\n");
    write_file("pci/slot/class", "0x030200\n");
    assert_true(qb_has_pci_gpu("pci", 0x10de));
    assert_false(qb_has_pci_gpu("pci", 0x1002));
    write_file("pci/slot/class", "0x040300\n"); /* The card's sound. */
    assert_false(qb_has_pci_gpu("pci", 0x10de));
    assert_false(qb_has_pci_gpu("nowhere", 0x10de));
}

int main(void) {
    setenv("QBATON_CACHE_DIR", "", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(half_floats_hold_every_fixed_point_number),
        cmocka_unit_test(no_fixed_point_product_is_a_tie),
        cmocka_unit_test(edges_have_words_of_their_own_with_few_bank_conflicts),
        cmocka_unit_test(the_planner_follows_the_devices_limits),
        cmocka_unit_test(the_planner_takes_the_fastest_form_that_fits),
        cmocka_unit_test(a_gpu_is_seen_without_its_driver),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
