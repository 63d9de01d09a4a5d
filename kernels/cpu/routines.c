#include "kernels/cpu/routines.h"

#include <stdlib.h>
#include <string.h>

extern const cpu_routines cpu_routines_baseline, cpu_routines_avx2, cpu_routines_avx512;

const cpu_routines *cpu_routines_choose(failure *cause) {
    struct {
        const char *name;
        const cpu_routines *routines; /* NULL if the processor lacks them */
    } sets[] = {{"avx512", NULL}, {"avx2", NULL}, {"baseline", &cpu_routines_baseline}};
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        sets[0].routines = &cpu_routines_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        sets[1].routines = &cpu_routines_avx2;
#endif
    const char *forced = getenv("GPFIT_ISA");
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
        if (forced && *forced ? strcmp(forced, sets[i].name) != 0 : !sets[i].routines)
            continue;
        if (!sets[i].routines)
            failure_describe(cause, FAILURE_REQUEST, "GPFIT_ISA is %s, which this processor does not have",
                             sets[i].name);
        return sets[i].routines;
    }
    failure_describe(cause, FAILURE_REQUEST, "GPFIT_ISA must be avx512, avx2 or baseline, got '%s'", forced);
    return NULL;
}
