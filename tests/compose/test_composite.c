/* The composites and the pipeline, on made-up stages whose answers are easy to foresee. */
#include "cmocka_support.h"

#include "compose/count.h"
#include "compose/escalate.h"
#include "stage/call.h"

enum { SHOTS = 1000 };

/* It solves the shots whose one byte of events is a multiple of `divisor`, and gives its divisor as
 * their count of solutions. It predicts no flips. */
typedef struct dividing_stage {
    qb_stage stage;
    uint32_t divisor;
    size_t most_shots; /* A larger batch runs out of memory. */
    atomic_size_t shots_seen;
} dividing_stage;

static qb_status decode(qb_stage *stage, const qb_batch *batch) {
    dividing_stage *self = (dividing_stage *)stage;
    QB_REQUIRE(batch->num_shots <= self->most_shots, QB_ERROR_MEMORY, "out of memory");
    for (size_t shot = 0; shot < batch->num_shots; shot++) {
        uint32_t *record = qb_batch_record(batch, shot);
        memset(record, 0, qb_record_bytes(batch->layout));
        record[QB_RECORD_ITERATIONS] = self->divisor;
        record[QB_RECORD_CONVERGED] =
            *qb_batch_events(batch, stage->model, shot) % self->divisor == 0;
        record[QB_RECORD_SOLUTIONS] = record[QB_RECORD_CONVERGED] * self->divisor;
    }
    self->shots_seen += batch->num_shots;
    return QB_OK;
}

static qb_model *model;
static qb_arena arena;
static qb_pipeline *pipeline;

static int set_up(void **state) {
    (void)state;
    static const char DEM[] = "repeat 8 {\nerror(0.3) D0 L0\nshift_detectors 1\n}";
    return qb_model_from_dem(DEM, strlen(DEM), &model) != QB_OK ||
           qb_pipeline_create(NULL, 1, &arena, &pipeline) != QB_OK;
}

static int tear_down(void **state) {
    (void)state;
    qb_arena_free(&arena);
    qb_model_free(model);
    return 0;
}

static dividing_stage dividing_by(uint32_t divisor, size_t queues, size_t chunk_shots) {
    return (dividing_stage){
        {decode, model, .chunking = {queues, chunk_shots, SIZE_MAX}}, divisor, SIZE_MAX};
}

static void assert_escalated_by_2_3_and_5(qb_stage *whole) {
    uint8_t shots[SHOTS], converged[SHOTS];
    uint32_t iterations[SHOTS], solutions[SHOTS];
    for (size_t k = 0; k < SHOTS; k++)
        shots[k] = (uint8_t)(k % 250);
    const qb_results results = {.converged = converged, iterations, .solutions = solutions};
    assert_ok(qb_run_call(pipeline, &(qb_call){whole, QB_ON_HOST, shots, SHOTS, results}));
    for (size_t k = 0; k < SHOTS; k++) {
        const uint32_t solver = shots[k] % 2 == 0   ? 2
                                : shots[k] % 3 == 0 ? 3
                                : shots[k] % 5      ? 0
                                                    : 5;
        assert_int_equal(solutions[k], solver);
        assert_int_equal(converged[k], solver != 0);
        assert_int_equal(iterations[k], 2);
    }
}

TEST(escalations_nest_and_hand_on_only_the_unsolved_shots) {
    dividing_stage two = dividing_by(2, 3, 64), three = dividing_by(3, 1, 7);
    dividing_stage five = dividing_by(5, 1, 2);
    qb_stage *later, *whole;
    assert_ok(qb_escalate(&three.stage, &five.stage, QB_FIRST_EFFORT, &arena, &later));
    assert_ok(qb_escalate(&two.stage, later, QB_FIRST_EFFORT, &arena, &whole));
    assert_escalated_by_2_3_and_5(whole);
    assert_int_equal(two.shots_seen, SHOTS);
    assert_int_equal(three.shots_seen, SHOTS / 2);
    assert_int_equal(five.shots_seen, 4 * 83);
}

TEST(a_later_stage_that_runs_out_of_memory_gets_smaller_batches) {
    dividing_stage two = dividing_by(2, 4, 100), three = dividing_by(3, 1, SHOTS);
    dividing_stage five = dividing_by(5, 1, SHOTS);
    qb_stage *earlier, *whole;
    assert_ok(qb_escalate(&two.stage, &three.stage, QB_FIRST_EFFORT, &arena, &earlier));
    assert_ok(qb_escalate(earlier, &five.stage, QB_FIRST_EFFORT, &arena, &whole));
    five.most_shots = 3;
    assert_escalated_by_2_3_and_5(whole);
    five.most_shots = 0;
    assert_int_equal(
        qb_run_call(pipeline, &(qb_call){whole, QB_ON_HOST, &(uint8_t){1}, 1, (qb_results){0}}),
        QB_ERROR_MEMORY);
}

/* Chunks that run out of memory are counted after later ones, which puts the chunks out of order.
 */
TEST(the_earliest_failures_are_listed_whatever_the_order_of_the_chunks) {
    uint8_t shots[SHOTS], truth[SHOTS];
    qb_sampler sampler;
    assert_ok(qb_model_sample(model, 5, 70, SHOTS, shots, truth));
    assert_ok(qb_sampler_init(&sampler, model, 1, &arena));
    for (size_t capacity = 1; capacity <= SHOTS; capacity *= 10) {
        dividing_stage stage = dividing_by(2, 4, 300);
        stage.most_shots = 100;
        uint64_t failing[SHOTS];
        qb_counts counts = {.failing_shots = failing, .failing_capacity = capacity};
        assert_ok(qb_sample_and_count(pipeline, &sampler, &stage.stage,
                                      (qb_shot_range){5, 70, SHOTS}, &counts));
        size_t failures = 0, unconverged = 0;
        for (size_t k = 0; k < SHOTS; k++) {
            if (truth[k] && failures++ < capacity)
                assert_int_equal(failing[failures - 1], 70 + k);
            unconverged += shots[k] % 2;
        }
        assert_int_equal(counts.failures, failures);
        assert_int_equal(counts.unconverged, unconverged);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escalations_nest_and_hand_on_only_the_unsolved_shots),
        cmocka_unit_test(a_later_stage_that_runs_out_of_memory_gets_smaller_batches),
        cmocka_unit_test(the_earliest_failures_are_listed_whatever_the_order_of_the_chunks)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
