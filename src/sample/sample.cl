/* Samples a chunk's shots, a thread to each, as src/sample/sampler.c does on the host. The output
 * has the packed detection events and then, from a multiple of four bytes, each shot's class. */

#define NUMBERS qb_sample_numbers
#define TABLE_OF(type, index) ((GLOBAL const type *)(tables + numbers.offsets[index]))

INLINE u64 random_at(u64 key, u64 counter) {
    u64 x = key + (counter + 1) * 0x9e3779b97f4a7c15UL;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9UL;
    x = (x ^ x >> 27) * 0x94d049bb133111ebUL;
    return x ^ x >> 31;
}

INLINE u32 draw(GLOBAL const u64 *limits, GLOBAL const u32 *guides, u32 guide_bits, u64 bits) {
    u32 outcome = guides[bits >> (64 - guide_bits)];
    while (limits[outcome] < bits)
        outcome++;
    return outcome;
}

KERNEL(QB_KERNEL_PARAMETERS) {
    const u32 shot = group_index() * THREADS + thread_index();
    if (shot >= numbers.num_shots)
        return;
    GLOBAL u8 *events = (GLOBAL u8 *)output + shot * numbers.shot_bytes;
    for (u32 k = 0; k < numbers.shot_bytes; k++)
        events[k] = TABLE_OF(u8, QB_SAMPLE_DETECTOR_OFFSET)[k];
    const u64 key = random_at(numbers.key, numbers.first_shot + shot);
    const u32 more =
        draw(TABLE_OF(u64, QB_SAMPLE_FLIP_LIMITS), TABLE_OF(u32, QB_SAMPLE_FLIP_GUIDES),
             numbers.flip_guide_bits, random_at(key, 0));
    u32 actual = 0;
    for (u32 left = numbers.fewest_flips + more; left; left--) {
        const u32 error =
            draw(TABLE_OF(u64, QB_SAMPLE_ERROR_LIMITS), TABLE_OF(u32, QB_SAMPLE_ERROR_GUIDES),
                 numbers.error_guide_bits, random_at(key, left));
        if (error == numbers.num_errors)
            continue;
        GLOBAL const u32 *starts = TABLE_OF(u32, QB_SAMPLE_STARTS) + error;
        for (u32 k = starts[0], end = starts[1]; k < end; k++) {
            const u32 detector = TABLE_OF(u32, QB_SAMPLE_DETECTORS)[k];
            events[detector / 8] ^= 1 << detector % 8;
        }
        actual ^= TABLE_OF(u32, QB_SAMPLE_CLASSES)[error];
    }
    output[QB_CLASSES_AT(numbers.num_shots, numbers.shot_bytes) + shot] = actual;
}
