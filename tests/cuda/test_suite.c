/* test_cuda_suite emulation|hardware whole|pieces|cards [brief]
 * The suite that the CPU back end passes, and a card's own, on the CUDA module. `pieces` forces the methods
 * of large problems, at sizes that the reference can check. `brief` has few enough cases for
 * compute-sanitizer. `cards` spreads each batch over all the visible ones. */
#include <stdio.h>
#include <string.h>

#include "kernels/cuda/module/device.h"
#include "tests/cuda/card_suite.h"

enum { SKIPPED = 77, ROWS_OF_OVER_2_31_ENTRIES = 47000 };

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    bool emulated = strcmp(argv[1], "emulation") == 0, pieces = strcmp(argv[2], "pieces") == 0;
    bool cards = strcmp(argv[2], "cards") == 0, brief = argc > 3;
    failure cause;
    backend *subject = backend_open(
        &(backend_options){.choice = BACKEND_CUDA, .device = cards ? ALL_GPUS : 0}, (job_size){0}, &cause);
    if (!subject) {
        puts(cause.message);
        return !emulated && strstr(cause.message, "no usable GPU") ? SKIPPED : 1;
    }
    printf("%s (%s)\n", subject->traits.detail, subject->traits.isa);
    if (emulated != (strstr(subject->traits.detail, "emulation") != NULL)) {
        printf("that is not %s\n", argv[1]);
        backend_close(subject);
        return 1;
    }
    backend_suite suite = {subject, 23, emulated || brief ? 193 : 620};
    if (pieces) {
        ((cuda_device *)subject)->limits = (cuda_limits){.panel_width = 20,
                                                         .wave_models = 3,
                                                         .sum_blocks = 5,
                                                         .block_doubles = 9000,
                                                         .branches = 2,
                                                         .looped_order = 10,
                                                         .fused_rows = 0};
        suite = (backend_suite){subject, 12, 97};
    }
    if (brief)
        suite.trees = 2;
    bool is_whole = !emulated && !brief && !pieces && !cards;
    int failed =
        backend_suite_run(argv[2], suite) + card_suite_run(suite, is_whole ? ROWS_OF_OVER_2_31_ENTRIES : 60);
    backend_close(subject);
    return failed != 0;
}
