/* Test doubles of the CUDA driver, NVRTC, cuBLAS and cuSOLVER. This is emulation: nothing runs on a GPU.
 *
 * Each is a shared library under the real one's name, so the module under test is the one that ships.
 * A call that breaks a documented rule aborts the process. Work is done at once, but the host sees
 * none of it before it waits, and it can never read device memory. */
#ifndef GPFIT_TESTS_EMULATOR_H
#define GPFIT_TESTS_EMULATOR_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    long uploads, downloads, downloaded_bytes, launches, sleeps, spins, compilations;
    long single_factorizations, batched_factorizations;
} emulator_counts;

typedef struct {
    int cards, driver_version, architecture;
    size_t memory;            /* of a card; GPFIT_EMULATED_MEMORY sets it too */
    size_t hidden_memory;     /* reported as free, but taken by another program before it can be had */
    long calls_until_failure; /* the call that brings this to 0 fails */
    bool miscompile;          /* kernels compiled from now on have a slightly wrong exp */
    bool skip_work;           /* calls are checked but not carried out, for sizes that no host could hold */

    emulator_counts counts;
    long live_objects; /* allocations, modules, streams, events, handles and retained contexts */
    size_t used_memory;
    int last_card;
} emulator_state;

extern emulator_state emulator;

/* Whether this call is the one to fail. */
bool emulator_fails(void);

/* What follows is for the doubles themselves. */

void emulator_violation(const char *function, const char *rule) __attribute__((noreturn));
#define RULE(condition) ((condition) ? (void)0 : emulator_violation(__func__, #condition))

/* A counted object, which only a thread with a current context may make or destroy. */
void *emulator_create(size_t size);
void emulator_destroy(void *object);

/* Device memory can be touched only between these two, which also check the context and the stream. */
void emulator_begin_work(const void *stream);
void emulator_end_work(void);

bool emulator_is_device_memory(const void *start, size_t bytes);
bool emulator_is_matrix(const double *start, long rows, long columns, long leading);

void emulator_lock(void);
void emulator_unlock(void);
bool emulator_has_context(void);
bool emulator_is_idle(void);
void emulator_expose_memory(bool exposed);
/* Aborts if the bytes hold an address that a GPU could not follow. */
void emulator_check_addresses(const void *bytes, size_t size);

#endif
