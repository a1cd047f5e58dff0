/* Runs a fuzz target without libFuzzer. Usage: fuzz_TARGET SEED... -- FIND...
 * A seed is a valid input, which also runs with random damage. A find is an input that once failed.
 * Random bytes follow. Every run is the same. */
#include "target.h"

#include "base/bits.h"

enum { RANDOM_INPUTS = 1000, LONGEST_RANDOM = 64, LONGEST_FILE = 1 << 16 };
enum { DAMAGED_COPIES = 300, FEWEST_ACCEPTED = 100 };

/* The target gets an allocation of the input's exact size, so that the address sanitizer catches a
 * read past the end. */
static void run(const uint8_t *bytes, size_t size) {
    uint8_t *copy = malloc(qb_max(size, 1));
    EXPECT(copy);
    memcpy(copy, bytes, size);
    LLVMFuzzerTestOneInput(copy, size);
    free(copy);
}

static size_t run_file(const char *path, uint8_t bytes[LONGEST_FILE]) {
    puts(path);
    fflush(stdout);
    FILE *file = fopen(path, "rb");
    EXPECT(file);
    const size_t size = fread(bytes, 1, LONGEST_FILE, file);
    EXPECT(feof(file));
    fclose(file);
    run(bytes, size);
    return size;
}

/* Each copy is cut short, or has one byte replaced by a random one or by another of its own. */
static void run_damaged_copies(uint8_t *bytes, size_t size) {
    for (uint64_t copy = 0; size && copy < DAMAGED_COPIES; copy++) {
        const size_t at = qb_random_at(qb_mix(copy), 0) % size;
        const uint64_t choice = qb_random_at(qb_mix(copy), 1);
        const uint8_t original = bytes[at];
        bytes[at] = copy % 3 == 1 ? (uint8_t)choice : bytes[choice % size];
        run(bytes, copy % 3 ? size : at);
        bytes[at] = original;
    }
}

int main(int count, char **paths) {
    static uint8_t bytes[LONGEST_FILE];
    int next = 1;
    for (; next < count && strcmp(paths[next], "--") != 0; next++) {
        const size_t accepted_before = inputs_accepted, size = run_file(paths[next], bytes);
        EXPECT(inputs_accepted > accepted_before);
        run_damaged_copies(bytes, size);
    }
    for (next++; next < count; next++)
        run_file(paths[next], bytes);
    for (uint64_t seed = 0; seed < RANDOM_INPUTS; seed++) {
        for (size_t k = 0; k < LONGEST_RANDOM; k++)
            bytes[k] = (uint8_t)qb_random_at(qb_mix(seed), k);
        run(bytes, seed % LONGEST_RANDOM);
    }
    printf("%zu inputs were accepted\n", inputs_accepted);
    EXPECT(inputs_accepted >= FEWEST_ACCEPTED);
    return 0;
}
