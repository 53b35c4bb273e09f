/* Runs the agent as if the shell had started it: same terminal, same signals, same exit status. */
#pragma once

#include "userspace/launch/cgroup.h"
#include "userspace/launch/mount_namespace.h"
#include "userspace/probe/account.h"

typedef struct {
    const char *program;
    char **argv, **environment;
    const Account *account;
    const Cgroup *cgroup;
    const MountNamespace *mounts;
} ChildSetup;

/* Holds back the signals that end a process, so that none can cut a clean-up short. */
void child_block_signals(void);

/* Returns its pid, or -1 after saying why. */
pid_t child_start(const ChildSetup *setup);

/* Runs the main loop until the child has ended. Returns its status as a shell would give it. */
int child_wait(pid_t pid);
