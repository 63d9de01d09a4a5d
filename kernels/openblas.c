#include "kernels/openblas.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/machine.h"

/* Its code, the buffer of its one thread, and that of one call. */
static const size_t LEAST_BYTES = (size_t)(64 + 128 + 128) << 20;

static openblas routines;
static int (*get_threads)(void);
static void (*set_threads)(int);
static bool is_loaded;

static pthread_once_t fork_handlers = PTHREAD_ONCE_INIT;
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t calls = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

/* A child that was forked during a call could find OpenBLAS's own lock held, or its buffer taken. */
static void before_fork(void) {
    pthread_rwlock_wrlock(&calls);
}

static void in_parent(void) {
    pthread_rwlock_unlock(&calls);
}

static void in_child(void) {
    loading = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    calls = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static void add_fork_handlers(void) {
    pthread_atfork(before_fork, in_parent, in_child);
}

/* Under a limit, calls take turns in the one buffer that was mapped while there was room. */
int openblas_enter(void) {
    if (isfinite(machine_address_limit()))
        pthread_rwlock_wrlock(&calls);
    else
        pthread_rwlock_rdlock(&calls);
    int threads_before = get_threads();
    set_threads(1);
    return threads_before;
}

void openblas_leave(int threads_before) {
    set_threads(threads_before);
    pthread_rwlock_unlock(&calls);
}

static bool has_room(failure *cause) {
    void *probe = mmap(NULL, LEAST_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (probe != MAP_FAILED)
        return munmap(probe, LEAST_BYTES) == 0;
    return failure_set(cause, FAILURE_MEMORY,
                       "this step uses OpenBLAS, which needs %.0f MB of free address space, and this process "
                       "may map %.0f MB in all; raise ulimit -v or ulimit -d",
                       (double)LEAST_BYTES / 1e6, machine_address_limit() / 1e6);
}

/* Only the environment can tell it how many threads to provide for. setenv may free the list that another
 * thread is reading, so a copy stands in for it, and is kept for the same reason. */
static void *open_for_one_thread(void) {
    static char one_thread[] = "OMP_NUM_THREADS=1", **copy;
    char **original = environ;
    size_t count = 0;
    while (original && original[count])
        count++;
    if (!(copy = calloc(count + 2, sizeof *copy)))
        return NULL;
    copy[0] = one_thread;
    for (size_t i = 0; i < count; i++)
        copy[i + 1] = original[i];
    environ = copy;
    void *library = dlopen(GPFIT_OPENBLAS_NAME, RTLD_NOW | RTLD_LOCAL);
    environ = original;
    return library;
}

/* OpenBLAS binds to the program's OpenMP runtime, if it has one, before its own. */
static void *find_openmp(void *library, const char *name) {
    void *found = dlsym(RTLD_DEFAULT, name);
    return found ? found : dlsym(library, name);
}

static int no_threads(void) {
    return 1;
}

static void ignore_threads(int threads) {
    (void)threads;
}

static bool load(failure *cause) {
    bool is_limited = isfinite(machine_address_limit());
    if (is_limited && !has_room(cause))
        return false;
    void *library = is_limited ? open_for_one_thread() : dlopen(GPFIT_OPENBLAS_NAME, RTLD_NOW | RTLD_LOCAL);
    bool is_whole = library;
#define FIND(name) is_whole = is_whole && (routines.name = dlsym(library, #name));
    OPENBLAS_ROUTINES(FIND)
    if (!is_whole) {
        const char *reason = dlerror();
        return failure_set(cause, FAILURE_DEVICE, "cannot load OpenBLAS: %s",
                           reason ? reason : "out of memory");
    }
    get_threads = find_openmp(library, "omp_get_max_threads");
    set_threads = find_openmp(library, "omp_set_num_threads");
    if (!get_threads || !set_threads) { /* a build without OpenMP */
        get_threads = no_threads;
        set_threads = ignore_threads;
    }
    int one = 1, info;
    SERIALLY(routines.dpotrf_("L", &one, &(double){1}, &one, &info, 1)); /* maps the buffer, which it keeps */
    return true;
}

const openblas *openblas_load(failure *cause) {
    pthread_once(&fork_handlers, add_fork_handlers);
    pthread_mutex_lock(&loading);
    bool is_ready = is_loaded = is_loaded || load(cause);
    pthread_mutex_unlock(&loading);
    return is_ready ? &routines : NULL;
}
