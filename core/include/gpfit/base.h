/* What every part of the API shares: errors, run options and progress. Include gpfit.h. */
#ifndef GPFIT_BASE_H
#define GPFIT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define GPFIT_API extern "C" __attribute__((visibility("default")))
#else
#define GPFIT_API __attribute__((visibility("default")))
#endif

/* Initializes a public struct: gpfit_options options = GPFIT_INIT(gpfit_options);
 * Each struct leads with its size and only ever grows at its end, and zero is every field's
 * default, so a program keeps working with later versions of the library. */
#ifdef __cplusplus
#define GPFIT_INIT(type)                                                                                     \
    ([] {                                                                                                    \
        type value = {};                                                                                     \
        value.size = sizeof value;                                                                           \
        return value;                                                                                        \
    }())
#else
#define GPFIT_INIT(type)                                                                                     \
    { .size = sizeof(type) }
#endif

typedef enum {
    GPFIT_OK = 0,
    GPFIT_FAILED = 1,     /* the computation, or a write, failed */
    GPFIT_BAD_INPUT = 2,  /* a config, table, model file or argument is wrong */
    GPFIT_NO_MEMORY = 3,  /* an allocation failed, or the job would not fit in memory */
    GPFIT_INTERRUPTED = 4 /* the progress callback asked to stop, and there is no result yet */
} gpfit_status;

/* A function that can fail returns a status, and takes a gpfit_error last, which may be NULL. */
typedef struct {
    size_t size;
    gpfit_status status;
    char message[1024]; /* the place, where there is one, and the cause; UTF-8, no final newline */
} gpfit_error;

typedef struct {
    size_t size;
    const char *stage;  /* "fit", "cv", "sweep", ... */
    size_t done, total; /* starts, folds, runs, or a vecchia fit's passes; total is 0 when unknown */
    size_t evaluations;
    double best; /* the stage's best score so far (a fit's log posterior); NaN before the first */
    double seconds;
} gpfit_progress;

typedef enum { GPFIT_BACKEND_AUTO = 0, GPFIT_BACKEND_CPU = 1, GPFIT_BACKEND_CUDA = 2 } gpfit_backend;
typedef enum { GPFIT_GPU_WAIT_SLEEP = 0, GPFIT_GPU_WAIT_SPIN = 1 } gpfit_gpu_wait;
enum { GPFIT_ALL_DEVICES = -1 };

/* How to run a computation. NULL stands for the defaults. Callbacks run on the calling thread. */
typedef struct {
    size_t size;
    gpfit_backend backend;
    int threads; /* 0: as many as this process may use */
    int device;  /* which GPU, or GPFIT_ALL_DEVICES */
    gpfit_gpu_wait gpu_wait;
    bool (*progress)(const gpfit_progress *progress, void *context); /* return false to stop early */
    void (*note)(const char *text, void *context);                   /* such as rows that were left out */
    void *context;
    /* Hears that GPFIT_BACKEND_AUTO gave up a GPU that failed, and goes on with the CPU. That can happen in
     * any later call on a model or optimizer made with these options, so both must outlive it. Without this
     * callback, sweeps, kernel searches and optimizers tell `note`, and models tell nobody. */
    void (*backend_note)(const char *text, void *context);
    void *backend_note_context;
} gpfit_options;

GPFIT_API const char *gpfit_version(void);

/* Frees text or an array that the library allocated for the caller. */
GPFIT_API void gpfit_free(void *memory);

#endif
