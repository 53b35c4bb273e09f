/* Tells the kernel what `run --contain` needs to know. bpf/contain.bpf.h does the refusing. */
#pragma once

#include "userspace/sensor/sensor.h"

typedef struct {
    const char *cgroup;
    const char *home, *cwd;
    const char *search_path; /* the agent's PATH, or NULL */
    Micros started;
} Containment;

/* Finds the secrets' readers on this machine, and attaches to the cgroup. */
bool containment_begin(Sensor *sensor, const Policy *policy, const Containment *run,
                       GError **error);
