/* Runs a fuzz target without libFuzzer: on each file that is named, and on seeded random bytes. */
#include "target.h"

#include "base/bits.h"

enum { RANDOM_INPUTS = 1000, LONGEST_RANDOM = 64, LONGEST_FILE = 1 << 16 };

/* The target gets an allocation of the input's exact size, so that the address sanitizer catches a
 * read past the end. */
static void run(const uint8_t *bytes, size_t size) {
    uint8_t *copy = malloc(qb_max(size, 1));
    EXPECT(copy);
    memcpy(copy, bytes, size);
    LLVMFuzzerTestOneInput(copy, size);
    free(copy);
}

int main(int count, char **paths) {
    static uint8_t bytes[LONGEST_FILE];
    for (int k = 1; k < count; k++) {
        FILE *file = fopen(paths[k], "rb");
        EXPECT(file);
        run(bytes, fread(bytes, 1, sizeof bytes, file));
        fclose(file);
    }
    for (uint64_t seed = 0; seed < RANDOM_INPUTS; seed++) {
        for (size_t k = 0; k < LONGEST_RANDOM; k++)
            bytes[k] = (uint8_t)qb_random_at(qb_mix(seed), k);
        run(bytes, seed % LONGEST_RANDOM);
    }
    return 0;
}
