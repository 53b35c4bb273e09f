/* Tells the kernel who may read a contained run's secrets. bpf/secrets.bpf.h does the refusing. */
#pragma once

#include "userspace/monitor/state.h"

typedef struct {
    guint tree;
    const UserFiles *files;
    const char *home, *cwd;
    const char *search_path; /* the agent's PATH, or NULL */
} Containment;

/* Finds the secrets' readers among the programs on the system's PATH and on the agent's. */
bool containment_begin(Sensor *sensor, const Policy *policy, const Containment *run,
                       GError **error);

ServeFunc serve_learn_readers;
