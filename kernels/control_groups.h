/* The limits that containers, systemd and Slurm set through control groups, of version 1 or 2. */
#ifndef GPFIT_KERNELS_CONTROL_GROUPS_H
#define GPFIT_KERNELS_CONTROL_GROUPS_H

typedef struct {
    const char *membership; /* /proc/self/cgroup */
    const char *mounts;     /* /sys/fs/cgroup */
} control_groups;

/* Each is the least limit of the process's group and those above it, or infinity. */
double control_groups_cores(control_groups groups);
double control_groups_bytes(control_groups groups);

#endif
