#ifndef GPFIT_KERNELS_SERIAL_H
#define GPFIT_KERNELS_SERIAL_H

/* The OpenMP runtime's own declarations; its header belongs to one compiler. */
int omp_get_max_threads(void);
void omp_set_num_threads(int threads);

/* Holds a statement's BLAS calls to the calling thread, since their bits vary with OpenBLAS's threads. The
 * setting is that thread's own, so the host program's is left alone. */
#define SERIALLY(statement)                                                                                  \
    do {                                                                                                     \
        int threads_before = omp_get_max_threads();                                                          \
        omp_set_num_threads(1);                                                                              \
        statement;                                                                                           \
        omp_set_num_threads(threads_before);                                                                 \
    } while (0)

#endif
