#include "kernels/machine.h"

#include <math.h>
#include <sched.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "kernels/control_groups.h"

static const control_groups OWN_GROUPS = {"/proc/self/cgroup", "/sys/fs/cgroup"};

/* A thread's stack and its arena of malloc's; and what is kept for the program. */
static const double THREAD_BYTES = 72 << 20, RESERVED_BYTES = 64 << 20;

static double resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? (double)limit.rlim_cur
                                                                               : INFINITY;
}

/* The bytes that `ulimit -v` and `ulimit -d` let it map, or infinity. */
static double address_limit(void) {
    return fmin(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA));
}

int machine_affordable_threads(int wanted) {
    double affordable = 1 + (address_limit() - RESERVED_BYTES) / 2 / THREAD_BYTES;
    return (int)fmax(1, fmin(wanted, affordable));
}

int machine_cores(void) {
    cpu_set_t allowed;
    double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : (double)sysconf(_SC_NPROCESSORS_ONLN);
    if (cores > 1)
        cores = fmin(cores, control_groups_cores(OWN_GROUPS));
    return machine_affordable_threads((int)ceil(cores));
}

bool machine_check_memory(double bytes, const char *purpose, failure *cause) {
    if (bytes < 16e6) /* less than the process already has: not worth reading the limits */
        return true;
    double available = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    available = fmin(available, fmin(control_groups_bytes(OWN_GROUPS), address_limit()));
    if (bytes <= available)
        return true;
    return failure_set(cause, FAILURE_MEMORY, "%s needs %.*f GB of memory, and this process may use %.*f GB",
                       purpose, bytes < 1e11 ? 2 : 0, bytes / 1e9, available < 1e11 ? 2 : 0, available / 1e9);
}

double machine_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
