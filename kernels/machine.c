#include "kernels/machine.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { PATH_SIZE = 4096 };

/* The number that a control file begins with, and the one after it. Absent or "max" is infinite. */
static double read_limit(const char *folder, const char *name, double *second) {
    char path[2 * PATH_SIZE], line[128], *end;
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    long long first = fgets(line, sizeof line, file) ? strtoll(line, &end, 10) : 0;
    if (first > 0 && second)
        *second = (double)strtoll(end, NULL, 10);
    fclose(file);
    return first > 0 ? (double)first : INFINITY;
}

/* The least limit of this process's version 2 control group and those above it. */
static double least_limit(double (*limit_of)(const char *folder)) {
    char line[PATH_SIZE] = "";
    FILE *file = fopen("/proc/self/cgroup", "re");
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strncmp(line, "0::", 3) == 0;
    if (file)
        fclose(file);
    if (!found)
        return limit_of("");
    char *folder = line + 3;
    folder[strcspn(folder, "\n")] = '\0';
    double least = limit_of(folder);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        least = fmin(least, limit_of(folder));
    }
    return least;
}

static double core_limit(const char *folder) {
    double period = 1, quota = read_limit(folder, "cpu.max", &period);
    return quota / period;
}

static double memory_limit(const char *folder) {
    return read_limit(folder, "memory.max", NULL);
}

int machine_cores(void) {
    cpu_set_t allowed;
    double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : (double)sysconf(_SC_NPROCESSORS_ONLN);
    if (cores > 1) {
        double version1_quota = read_limit("/cpu", "cpu.cfs_quota_us", NULL);
        if (isfinite(version1_quota))
            cores = fmin(cores, version1_quota / read_limit("/cpu", "cpu.cfs_period_us", NULL));
        cores = fmin(cores, least_limit(core_limit));
    }
    return cores > 1 ? (int)ceil(cores) : 1;
}

bool machine_check_memory(double bytes, const char *purpose, failure *cause) {
    if (bytes < 16e6) /* less than the process already has: not worth reading the limits */
        return true;
    double available = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    available = fmin(available, least_limit(memory_limit));
    available = fmin(available, read_limit("/memory", "memory.limit_in_bytes", NULL));
    struct rlimit address_space;
    if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY)
        available = fmin(available, (double)address_space.rlim_cur);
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
