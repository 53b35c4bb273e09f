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
    int supervisor_channel; /* or -1 */
} ChildSetup;

/* Holds back the signals that end a process, so that none can cut a clean-up short. */
void child_block_signals(void);

/* Returns its pid, or -1 after saying why. */
pid_t child_start(const ChildSetup *setup);

/* Runs the main loop until the child has ended. Returns its status as a shell would give it. */
int child_wait(pid_t pid);

/* Without root: a child that looks for `words[0]` on PATH and runs it, but only once it is
 * released. */
pid_t child_start_held(char **words, char **environment, int *go_ahead, GError **error);

/* Unless `may_run`, the child exits instead. */
void child_release(int go_ahead, bool may_run);
