/* A wheel's own OpenBLAS. Naming the routines here takes them from the static library. */
#include "kernels/openblas.h"

#define ADDRESS(name) name,
__attribute__((visibility("default"))) const openblas gpfit_openblas_routines = {OPENBLAS_ROUTINES(ADDRESS)};
