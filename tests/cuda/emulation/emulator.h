/* Test doubles of the CUDA driver, NVRTC, cuBLAS and cuSOLVER. This is emulation: nothing runs on a GPU.
 *
 * Each is a shared library under the real one's name, so the module under test is the one that ships.
 * A call that breaks a documented rule aborts the process. Work is done at once, but the host sees
 * none of it before it waits, and it can never read device memory. */
#ifndef GPFIT_TESTS_EMULATOR_H
#define GPFIT_TESTS_EMULATOR_H

#include <stdbool.h>
#include <stddef.h>

enum { EMULATOR_MOST_CARDS = 8 };

typedef struct {
    long uploads, downloads, downloaded_bytes, launches, sleeps, spins, compilations;
    long uploaded_bytes, allocations; /* on a card, or pinned */
    long single_factorizations, batched_factorizations, single_solves, batched_solves, forks;
    long launches_on[EMULATOR_MOST_CARDS], factorizations_on[EMULATOR_MOST_CARDS];
} emulator_counts;

/* In another process, GPFIT_EMULATED_NAME sets each setting marked with a star. GPFIT_EMULATED_REPORT
 * names a file that gets the counts at exit, as JSON. */
typedef struct {
    int cards, driver_version, architecture, shared_bytes;
    int multiprocessors, float64_ratio[EMULATOR_MOST_CARDS]; /* both *, the second for every card */
    size_t memory;                                           /* * of a card */
    size_t hidden_memory;     /* reported as free, but taken by another program before it can be had */
    long calls_until_failure; /* the call that brings this to 0 fails */
    long last_launch;         /* * unless 0, card `failing_card` (*) fails every launch after so many */
    int failing_card;
    const char *fault; /* * "compiler" refuses all source, and "exp" gives kernels a slightly wrong one; a
                        * library call's name makes its results slightly wrong */
    bool skip_work;    /* calls are checked but not carried out, for sizes that no host could hold */

    emulator_counts counts;
    long live_objects; /* allocations, modules, streams, events, handles and retained contexts */
    size_t used_memory[EMULATOR_MOST_CARDS];
    int last_card;
} emulator_state;

extern emulator_state emulator;

/* Whether this call is the one to fail. */
bool emulator_fails(void);
bool emulator_has_fault(const char *name);

/* From now on, every launch on this card fails. It must have had one. */
void emulator_break_card(int card);

/* What follows is for the doubles themselves. */

void emulator_violation(const char *function, const char *rule) __attribute__((noreturn));
#define RULE(condition) ((condition) ? (void)0 : emulator_violation(__func__, #condition))

/* Adds to a count from outside any work, where another thread may do so too. */
#define COUNT(name) (emulator_lock(), emulator.counts.name++, emulator_unlock())

/* A counted object, which belongs to the card whose context is current. No other card may use it. */
void *emulator_create(size_t size);
void emulator_destroy(void *object);
bool emulator_owns(const void *object);

/* Device memory can be touched only between these two, which also check the context and the stream. */
void emulator_begin_work(const void *stream);
void emulator_end_work(void);

/* Aborts if a stream that runs beside the one at work has used any of these bytes. */
void emulator_note_use(const void *start, size_t bytes);

/* Whether the bytes lie on the current card. They count as used by the stream at work. */
bool emulator_is_device_memory(const void *start, size_t bytes);
bool emulator_is_matrix(const double *start, long rows, long columns, long leading);

void emulator_lock(void);
void emulator_unlock(void);
bool emulator_has_context(void);
int emulator_card(void);
bool emulator_is_idle(void);
void emulator_expose_memory(bool exposed);
/* Aborts if the bytes hold an address that a GPU could not follow. */
void emulator_check_addresses(const void *bytes, size_t size);

#endif
