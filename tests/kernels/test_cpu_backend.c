/* The back-end suite on one instruction set: test_cpu_backend avx512|avx2|baseline|eight_lanes.
 * The last is the AVX-512 build's source and shapes in portable vectors, for machines without AVX-512. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/cpu_backend.h"
#include "tests/kernels/backend_suite.h"

extern const cpu_routines cpu_routines_eight_lanes;

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    failure cause;
    setenv("GPFIT_ISA", argv[1], 1);
    backend *subject = strcmp(argv[1], "eight_lanes") == 0
                           ? cpu_backend_open_with(&cpu_routines_eight_lanes, 3, &cause)
                           : cpu_backend_open(3, &cause);
    if (!subject) {
        puts(cause.message);
        return 77;
    }
    int failed = strcmp(subject->traits.isa, argv[1]) != 0 ||
                 backend_suite_run(argv[1], (backend_suite){subject, 46, 620});
    backend_close(subject);
    return failed;
}
