/* The suite that the CPU back end passes, on the CUDA module: `emulated` over the test doubles, `gpu`
 * on a card, and `brief` on a card with few enough cases for compute-sanitizer. */
#include <stdio.h>
#include <string.h>

#include "kernels/cuda/module/device.h"
#include "tests/kernels/backend_suite.h"

enum { SKIPPED = 77 };

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "gpu";
    bool emulated = strcmp(mode, "emulated") == 0, brief = strcmp(mode, "brief") == 0;
    failure cause;
    backend *subject =
        backend_open(&(backend_options){.choice = BACKEND_CUDA}, (backend_workload){0}, &cause);
    if (!subject) {
        puts(cause.message);
        return !emulated && strstr(cause.message, "no usable GPU") ? SKIPPED : 1;
    }
    printf("%s (%s)\n", subject->detail, subject->isa);
    int failed = emulated != (strstr(subject->detail, "emulation") != NULL);
    backend_suite suite = {subject, brief ? 2 : 23, emulated || brief ? 193 : 620};
    failed += backend_suite_run("cuda", suite);

    /* The methods of large problems, at sizes that the reference can check. */
    ((cuda_device *)subject)->limits =
        (cuda_limits){.panel_width = 20, .wave_models = 3, .sum_blocks = 5, .block_doubles = 9000};
    suite.trees = brief ? 2 : 12;
    suite.most_rows = 97;
    failed += backend_suite_run("cuda in panels, waves and blocks", suite);
    backend_close(subject);
    return failed != 0;
}
