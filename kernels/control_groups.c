#include "kernels/control_groups.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef double (*limit_reader)(const char *folder);

/* The number that a control file begins with, and the one after it. Absent, -1 or "max" is infinite. */
static double read_limit(const char *folder, const char *name, double *second) {
    char path[3 * PATH_MAX], line[128], *end;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    long long first = fgets(line, sizeof line, file) ? strtoll(line, &end, 10) : 0;
    if (first > 0 && second)
        *second = (double)strtoll(end, NULL, 10);
    fclose(file);
    return first > 0 ? (double)first : INFINITY;
}

static double version1_cores(const char *folder) {
    double quota = read_limit(folder, "cpu.cfs_quota_us", NULL);
    return isfinite(quota) ? quota / read_limit(folder, "cpu.cfs_period_us", NULL) : quota;
}

static double version2_cores(const char *folder) {
    double period = 1, quota = read_limit(folder, "cpu.max", &period);
    return quota / period;
}

static double version1_bytes(const char *folder) {
    return read_limit(folder, "memory.limit_in_bytes", NULL);
}

static double version2_bytes(const char *folder) {
    return read_limit(folder, "memory.max", NULL);
}

/* A container may mount its own group as the root, while the group's name is still the host's. So leading
 * parts of the name are dropped until it is found. */
static double least_on_path(const char *mounts, const char *controller, const char *group,
                            limit_reader limit_of) {
    char folder[2 * PATH_MAX];
    size_t root = (size_t)snprintf(folder, PATH_MAX, "%s/%s", mounts, controller);
    for (; *group; group = strchrnul(group + 1, '/')) {
        snprintf(folder + root, PATH_MAX, "%s", strcmp(group, "/") == 0 ? "" : group);
        if (access(folder, F_OK) == 0)
            break;
        folder[root] = '\0';
    }
    double least = limit_of(folder);
    for (char *slash; (slash = strrchr(folder + root, '/'));) {
        *slash = '\0';
        least = fmin(least, limit_of(folder));
    }
    return least;
}

static bool is_listed(const char *controller, char *list) {
    for (const char *name; (name = strsep(&list, ","));)
        if (strcmp(name, controller) == 0)
            return true;
    return false;
}

/* Each line is NUMBER:CONTROLLERS:GROUP, and version 2's has no controllers. */
static double least_limit(control_groups groups, const char *controller, limit_reader version1,
                          limit_reader version2) {
    double least = INFINITY;
    char line[PATH_MAX];
    FILE *file = fopen(groups.membership, "re");
    if (!file)
        return least;
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (group && !*controllers)
            least = fmin(least, least_on_path(groups.mounts, "", group, version2));
        else if (group && is_listed(controller, controllers))
            least = fmin(least, least_on_path(groups.mounts, controller, group, version1));
    }
    fclose(file);
    return least;
}

double control_groups_cores(control_groups groups) {
    return least_limit(groups, "cpu", version1_cores, version2_cores);
}

double control_groups_bytes(control_groups groups) {
    return least_limit(groups, "memory", version1_bytes, version2_bytes);
}
