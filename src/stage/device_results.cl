/* Turns a chunk's records into the caller's results, for callers whose arrays are on the device. It
 * does what src/stage/batch.c does on the host, and needs doubles and device addresses. */

#define NUMBERS qb_deliver_numbers
#define RESULT(type, name) ((GLOBAL type *)numbers.name)

/* Runs the body for each `item` below `width` of each shot. */
#define FOR_EACH_ITEM(width, body)                                                                 \
    for (u64 at = group_index() * THREADS + thread_index(); at < (u64)numbers.num_shots * (width); \
         at += group_count() * THREADS) {                                                          \
        const u32 item = (u32)(at % (width));                                                      \
        const u64 place = numbers.first_shot * (width) + at;                                       \
        GLOBAL const u32 *record = output + QB_HEADER_WORDS + at / (width)*numbers.record.words;   \
        body;                                                                                      \
    }

typedef union Double {
    u64 bits;
    double value;
} Double;

INLINE double posterior_of(qb_error_entry error, GLOBAL const scalar *posteriors,
                           float steps_per_unit) {
    Double view = {error.llr_bits};
    if (error.variable == QB_NONE)
        return view.value;
#if SCALAR_BITS == 16
    view.value = word_to_float(posteriors[error.variable], 0);
#elif SCALAR_BITS == 32
    view.value = ((GLOBAL const float *)posteriors)[error.variable];
#else
    view.bits = posteriors[error.variable];
#endif
    const double llr = view.value / steps_per_unit;
    return llr == 0 ? 0 : error.inverted ? -llr : llr;
}

INLINE u8 error_byte(GLOBAL const qb_error_entry *errors, u32 count, GLOBAL const u32 *variables) {
    u32 byte = 0;
    for (u32 k = 0; k < 8 && k < count; k++) {
        const u32 variable = errors[k].variable;
        const u32 flipped = variable != QB_NONE && variables[variable / 32] >> variable % 32 & 1;
        byte |= (flipped ^ errors[k].inverted) << k;
    }
    return (u8)byte;
}

INLINE void deliver_summary(NUMBERS numbers, GLOBAL const u32 *record, u64 shot) {
    const u64 weight = (u64)record[QB_RECORD_WEIGHT_HIGH] << 32 | record[QB_RECORD_WEIGHT_LOW];
    if (numbers.converged)
        RESULT(u8, converged)[shot] = record[QB_RECORD_SOLUTIONS] > 0;
    if (numbers.iterations)
        RESULT(u32, iterations)[shot] = record[QB_RECORD_ITERATIONS];
    if (numbers.legs)
        RESULT(u32, legs)[shot] = record[QB_RECORD_LEGS];
    if (numbers.solutions)
        RESULT(u32, solutions)[shot] = record[QB_RECORD_SOLUTIONS];
    if (numbers.weight)
        RESULT(double, weight)[shot] = (double)weight / WEIGHT_UNITS;
    const Double infinity = {0x7ff0000000000000UL};
    const u32 gap = record[QB_RECORD_GAP];
    if (numbers.gap)
        RESULT(double, gap)[shot] = gap == QB_NONE ? infinity.value : (double)gap / WEIGHT_UNITS;
}

KERNEL(QB_KERNEL_PARAMETERS) {
    GLOBAL const qb_error_entry *errors = (GLOBAL const qb_error_entry *)tables;
    GLOBAL const u8 *observable_offset = (GLOBAL const u8 *)(errors + numbers.num_errors);
    FOR_EACH_ITEM(1, deliver_summary(numbers, record, place + item))
    if (numbers.observables)
        FOR_EACH_ITEM((numbers.num_observables + 7) / 8,
                      RESULT(u8, observables)[place] =
                          ((GLOBAL const u8 *)(record + QB_RECORD_OBSERVABLES))[item] ^
                          observable_offset[item])
    if (numbers.errors)
        FOR_EACH_ITEM((numbers.num_errors + 7) / 8,
                      RESULT(u8, errors)[place] =
                          error_byte(errors + 8 * item, numbers.num_errors - 8 * item,
                                     record + numbers.record.variables_at))
    if (numbers.posteriors)
        FOR_EACH_ITEM(numbers.num_errors,
                      RESULT(double, posteriors)[place] = posterior_of(
                          errors[item],
                          (GLOBAL const scalar *)(record + numbers.record.posteriors_at),
                          numbers.steps_per_unit))
}
