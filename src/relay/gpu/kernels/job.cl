/* How both decoding kernels take a launch's shots and write their records. */

#define NUMBERS qb_decode_numbers

typedef struct Job {
    GLOBAL const u8 *tables, *shots;
    GLOBAL u32 *records, *counters;
    GLOBAL const u32 *priors;
    qb_decode_numbers numbers;
} Job;

/* Finds a table at the offset that the plan defines for it. src/relay/gpu/tables.h describes the
 * tables that both kernels have. */
#define TABLE_OF(job, type, name) ((GLOBAL const type *)((job)->tables + name##_AT))

/* In a batch's first launch, a lane's first shot follows from the numbers of the lane and its
 * group, which saves an atomic operation. */
INLINE u32 first_shot(u32 lane) {
    return lane * group_count() + group_index();
}

INLINE u32 take_shot(const Job *job) {
    return LANES * group_count() + global_add(job->counters + QB_SHOTS_TAKEN, 1U);
}

INLINE GLOBAL const u8 *events_of(const Job *job, u32 shot) {
    return job->shots + qb_input_row(job->numbers.stop, shot) * SHOT_BYTES;
}

INLINE u32 event_of(const Job *job, u32 shot, u32 detector) {
    return events_of(job, shot)[detector / 8] >> detector % 8 & 1;
}

INLINE GLOBAL u32 *record_of(const Job *job, u32 shot) {
    return job->records + shot * job->numbers.record.words;
}

/* A lane that is idle reads the first shot's row. */
INLINE GLOBAL const u32 *priors_of(const Job *job, u32 shot) {
    const u32 row = qb_input_row(job->numbers.stop, shot < job->numbers.num_shots ? shot : 0);
    return job->priors + (u64)row * job->numbers.priors.words;
}

INLINE GLOBAL u32 *race_board(const Job *job) {
    return job->counters + QB_SHOT_COUNTERS;
}

/* The iterations that a lane's leg may run before its chain is outrun. Only one thread of a group
 * asks, since another might see a newer board. */
INLINE u32 useful_iterations(const Job *job, qb_history history) {
    const u32 deepest = history.shot < job->numbers.num_shots
                            ? qb_deepest_useful(race_board(job), job->numbers.stop, history.shot)
                            : ~0U;
    return deepest > history.iterations ? deepest - history.iterations : 0;
}

/* A variable's prior in a shot's own row, in the first lane of a word. */
INLINE word own_prior(const Job *job, GLOBAL const u32 *row, u32 variable) {
#if LANES == 2
    const float steps = (float)qb_own_fixed_prior(row, variable);
    return word_from_floats(steps, steps);
#else
    return ((GLOBAL const word *)(row + job->numbers.priors.floats_at))[variable];
#endif
}

/* A position without a variable needs a positive prior, so that it never flips. */
INLINE word own_prior_at(const Job *job, GLOBAL const u32 *row, u32 position) {
    const u32 variable = TABLE_OF(job, u32, VARIABLES)[position];
    return variable == QB_NONE ? ONE : own_prior(job, row, variable);
}

INLINE u32 weight_at(const Job *job, u32 shot, u32 position) {
    return SHOT_PRIORS
               ? qb_own_weight(priors_of(job, shot), TABLE_OF(job, u32, VARIABLES)[position])
               : TABLE_OF(job, u32, WEIGHTS)[position];
}

/* Records hold fixed-point posteriors as integers, where the kernels hold them as half floats. */
INLINE scalar recorded_form(word posterior, int lane) {
#if LANES == 2
    return (scalar)(int)word_to_float(posterior, lane);
#else
    return posterior;
#endif
}

INLINE void record_posterior(const Job *job, GLOBAL u32 *record, u32 position, word posterior,
                             int lane) {
    const u32 variable = TABLE_OF(job, u32, VARIABLES)[position];
    if (variable != QB_NONE)
        ((GLOBAL scalar *)(record + job->numbers.record.posteriors_at))[variable] =
            recorded_form(clamp_magnitude(posterior, POSTERIOR_LIMIT), lane);
}

INLINE void flip_bit(GLOBAL u32 *bits, u32 index) {
    global_xor(bits + index / 32, 1U << index % 32);
}

/* Returns whether each flipped variable must be written into the record. If the observables fit in
 * one word, they equal the answer's class, which record_end writes. */
INLINE bool records_flips(const Job *job) {
    return OBSERVABLE_WORDS > 1 || job->numbers.record.variables_at;
}

INLINE void record_observables(const Job *job, GLOBAL u32 *record, u32 position) {
#if OBSERVABLE_WORDS > 1
    GLOBAL const u32 *starts =
        TABLE_OF(job, u32, OBSERVABLE_STARTS) + TABLE_OF(job, u32, VARIABLES)[position];
    for (u32 k = starts[0]; k < starts[1]; k++)
        flip_bit(record + QB_RECORD_OBSERVABLES, TABLE_OF(job, u32, OBSERVABLES)[k]);
#endif
}

/* One thread of the group calls this when a shot ends. */
INLINE void record_end(const Job *job, const qb_history *history) {
    GLOBAL volatile u32 *record = record_of(job, history->shot);
    qb_post_if_finished(race_board(job), job->numbers.stop, history);
    qb_record_history(record, history);
    if (OBSERVABLE_WORDS == 1)
        record[QB_RECORD_OBSERVABLES] = history->best_class;
    if (!job->numbers.zero_copy)
        global_add(job->counters + QB_SHOTS_DONE, 1U);
}
