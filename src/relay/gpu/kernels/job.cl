/* A launch's shots and records, and the rules by which a shot's legs arrive at its answer. These
 * are the rules of src/relay/outcome.h. */

#define NUMBERS qb_decode_numbers

typedef struct Job {
    GLOBAL const u8 *tables, *shots;
    GLOBAL u32 *output;
    qb_decode_numbers numbers;
} Job;

/* The plan gives each table's place. src/relay/gpu/tables.h describes those that both kernels have. */
#define TABLE_OF(job, type, name) ((GLOBAL const type *)((job)->tables + name##_AT))

typedef struct Progress {
    u64 best_weight;
    u32 best_class, gap;
    u32 shot, leg, solutions, iterations, iterations_to_solve;
} Progress;

/* What a leg's end means for its shot, as far as that is known before the decision is weighed. */
typedef struct Verdict {
    bool solved, candidate, first_candidate, last, last_if_it_agrees;
} Verdict;

INLINE u32 iterations_of(const Job *job, u32 leg) {
    return leg ? job->numbers.later_leg_iterations : job->numbers.first_leg_iterations;
}

INLINE Verdict count_leg(Progress *progress, const Job *job, bool solved, u32 iterations) {
    const qb_decode_numbers numbers = job->numbers;
    const u32 leg = progress->leg++, earlier = progress->solutions, solutions = earlier + solved;
    progress->solutions = solutions;
    progress->iterations += iterations;
    if (ADAPTIVE && !earlier)
        progress->iterations_to_solve = progress->iterations;
    const bool settles =
        ADAPTIVE && solutions >= numbers.agreeing_quota && solved &&
        (!earlier || progress->gap == QB_NONE) &&
        (u64)(solutions - numbers.agreeing_quota + 1) * numbers.iterations_per_solution >
            progress->iterations_to_solve;
    const bool last = leg == numbers.later_legs || (settles && !earlier) ||
                      solutions >= (leg ? numbers.later_leg_quota : numbers.first_leg_quota);
    const Verdict verdict = {solved, solved || leg == 0, !earlier, last, settles && !last};
    return verdict;
}

INLINE u32 gap_after(const Progress *progress, u64 weight, u32 decided_class) {
    const bool agrees = decided_class == progress->best_class;
    u64 gap = progress->gap;
    if (agrees && gap == QB_NONE)
        return QB_NONE;
    if (weight < progress->best_weight)
        gap = progress->best_weight - weight + (agrees ? gap : 0);
    else if (!agrees && weight - progress->best_weight < gap)
        gap = weight - progress->best_weight;
    return gap < QB_NONE ? (u32)gap : QB_NONE - 1;
}

INLINE bool becomes_answer(Progress *progress, Verdict verdict, u64 weight, u32 decided_class) {
    const bool best =
        verdict.candidate && (verdict.first_candidate || weight < progress->best_weight);
    if (verdict.solved)
        progress->gap =
            verdict.first_candidate ? QB_NONE : gap_after(progress, weight, decided_class);
    if (best) {
        progress->best_weight = weight;
        progress->best_class = decided_class;
    }
    return best;
}

INLINE Progress progress_at_start(u32 shot) {
    const Progress progress = {0, 0, 0, shot, 0, 0, 0, 0};
    return progress;
}

/* In a chunk's first launch, every lane's first shot is given by its place. */
INLINE u32 first_shot(u32 lane) {
    return lane * group_count() + group_index();
}

INLINE u32 take_shot(const Job *job) {
    return LANES * group_count() + global_add(job->output + QB_HEADER_SHOTS_TAKEN, 1U);
}

INLINE u32 event_of(const Job *job, u32 shot, u32 detector) {
    return job->shots[shot * SHOT_BYTES + detector / 8] >> detector % 8 & 1;
}

INLINE GLOBAL u32 *record_of(const Job *job, u32 shot) {
    return job->output + QB_HEADER_WORDS + shot * job->numbers.record.words;
}

INLINE void record_posterior(const Job *job, GLOBAL u32 *record, u32 position, word posterior,
                             int lane) {
    const u32 variable = TABLE_OF(job, u32, VARIABLES)[position];
    if (variable != QB_NONE)
        ((GLOBAL scalar *)(record + job->numbers.record.posteriors_at))[variable] =
            lane_of(clamp_magnitude(posterior, POSTERIOR_LIMIT), lane);
}

INLINE void flip_bit(GLOBAL u32 *bits, u32 index) {
    global_xor(bits + index / 32, 1U << index % 32);
}

/* One word of observables is the answer's class, and needs no record of each flip. */
INLINE bool records_flips(const Job *job) {
    return OBSERVABLE_WORDS > 1 || job->numbers.record.variables_at;
}

INLINE void record_flip(const Job *job, GLOBAL u32 *record, u32 position) {
#if OBSERVABLE_WORDS > 1
    GLOBAL const u32 *starts =
        TABLE_OF(job, u32, OBSERVABLE_STARTS) + TABLE_OF(job, u32, VARIABLES)[position];
    for (u32 k = starts[0]; k < starts[1]; k++)
        flip_bit(record + QB_RECORD_OBSERVABLES, TABLE_OF(job, u32, OBSERVABLES)[k]);
#endif
    if (job->numbers.record.variables_at)
        flip_bit(record + job->numbers.record.variables_at,
                 TABLE_OF(job, u32, VARIABLES)[position]);
}

INLINE void count_shot(const Job *job, const Progress *progress) {
    GLOBAL const u32 *classes =
        (GLOBAL const u32 *)job->shots + QB_CLASSES_AT(job->numbers.num_shots, SHOT_BYTES);
    const bool failed = progress->best_class != classes[progress->shot];
    if (failed) {
        global_add(job->output + QB_HEADER_FAILURES, 1U);
        flip_bit(job->output + QB_HEADER_WORDS, progress->shot);
    }
    if (!progress->solutions) {
        global_add(job->output + QB_HEADER_UNCONVERGED, 1U);
        global_add(job->output + QB_HEADER_UNCONVERGED_FAILURES, (u32)failed);
    }
}

INLINE void record_summary(const Job *job, const Progress *progress) {
    GLOBAL u32 *record = record_of(job, progress->shot);
    record[QB_RECORD_ITERATIONS] = progress->iterations;
    record[QB_RECORD_LEGS] = progress->leg;
    record[QB_RECORD_SOLUTIONS] = progress->solutions;
    record[QB_RECORD_WEIGHT_LOW] = (u32)progress->best_weight;
    record[QB_RECORD_WEIGHT_HIGH] = (u32)(progress->best_weight >> 32);
    record[QB_RECORD_GAP] = progress->gap;
    if (OBSERVABLE_WORDS == 1)
        record[QB_RECORD_OBSERVABLES] = progress->best_class;
}

/* For one thread of the group. */
INLINE void record_end(const Job *job, const Progress *progress) {
    if (job->numbers.counting)
        count_shot(job, progress);
    else
        record_summary(job, progress);
    if (!job->numbers.direct)
        global_add(job->output + QB_HEADER_SHOTS_DONE, 1U);
}
