#include "kernels/cpu/simd/declarations.h"

#define TEXT(name) #name
#define EXPANDED_TEXT(name) TEXT(name)
#define TABLE_ENTRY(name) .name = PER_ISA(name),

const cpu_routines PER_ISA(cpu_routines) = {
    .name = EXPANDED_TEXT(ISA), .lanes = LANES, VECTOR_ROUTINES(TABLE_ENTRY)};
