/* What an emulated kernel sees of its grid. This includes nothing, since every kernel is compiled with it. */
#ifndef GPFIT_TESTS_GRID_H
#define GPFIT_TESTS_GRID_H

typedef struct {
    unsigned x, y, z;
} emulated_index;

typedef struct {
    emulated_index thread, block, size;
    double *shared; /* as much as the launch asked for; NaN when a block begins */
    void (*barrier)(void);
    double (*shuffle_xor)(unsigned mask, double value, unsigned lanes);
    int (*all)(unsigned mask, int condition);
} emulated_grid;

typedef struct {
    void (*run)(const emulated_grid *grid, const void *argument);
    unsigned long argument_size;
    unsigned most_threads;
} emulated_kernel;

void emulator_run_grid(const emulated_kernel *kernel, const void *argument, emulated_index size,
                       unsigned threads, unsigned shared_bytes);

#endif
