/* Runs a fuzz target without libFuzzer: on its seeds, and on seeded mutations of them. */
#include <glob.h>

#include "tests/fuzz/fuzz.h"
#include "tests/table/tables.h"

enum { LONGEST_INPUT = 1 << 14, MUTATIONS_OF_EACH_SEED = 400 };

typedef struct {
    uint8_t bytes[LONGEST_INPUT];
    size_t size;
} input;

static void insert(input *text, size_t at, const uint8_t *bytes, size_t count) {
    uint8_t copy[64];
    if (text->size + count > LONGEST_INPUT)
        return;
    memcpy(copy, bytes, count);
    memmove(text->bytes + at + count, text->bytes + at, text->size - at);
    memcpy(text->bytes + at, copy, count);
    text->size += count;
}

static void mutate(input *text, uint64_t *seed) {
    static const uint8_t marks[] = "0123456789-.,;:\"'[]{}&* \t\r\ne\xff";
    size_t at = next_bits(seed) % text->size, count = 1 + next_bits(seed) % 24;
    count = count < text->size - at ? count : text->size - at - 1;
    const uint8_t *mark = &marks[next_bits(seed) % sizeof marks];
    switch (next_bits(seed) % 5) {
    case 0:
        text->bytes[at] = *mark;
        break;
    case 1:
        insert(text, at, mark, 1);
        break;
    case 2:
        insert(text, next_bits(seed) % text->size, text->bytes + at, count);
        break;
    case 3:
        memmove(text->bytes + at, text->bytes + at + count, text->size - at - count);
        text->size -= count;
        break;
    default:
        text->size = at + 1;
    }
}

static void mutated_seeds_break_nothing(void **state) {
    (void)state;
    glob_t paths;
    require(glob(GPFIT_SOURCE_DIR "/tests/fuzz/seeds/" FUZZ_READER "/*", 0, NULL, &paths) == 0);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        input original;
        FILE *file = fopen(paths.gl_pathv[i], "rb");
        require(file);
        original.size = fread(original.bytes, 1, LONGEST_INPUT, file);
        fclose(file);
        require(original.size > 0);
        for (uint64_t round = 0; round <= MUTATIONS_OF_EACH_SEED; round++) {
            input mutated = original;
            uint64_t seed = round;
            for (uint64_t edits = round ? 1 + round % 3 : 0; edits; edits--)
                mutate(&mutated, &seed);
            LLVMFuzzerTestOneInput(mutated.bytes, mutated.size);
        }
    }
    globfree(&paths);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(mutated_seeds_break_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
