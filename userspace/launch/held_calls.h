/* The system calls that the supervisor holds: the filter for them, and what each would do. */
#pragma once

#include <linux/seccomp.h>

#include "bpf/marks.h"
#include "userspace/launch/held_paths.h"

typedef struct {
    pid_t pid; /* of the thread */
    PathArgument file;
    enum file_change if_existing, if_new; /* CHANGE_COUNT if the call then fails */
    PathArgument destination;             /* of a rename or a hard link; else all 0 */
    bool may_replace;                     /* what is at the destination */
} HeldCall;

/* Filters the caller's system calls. Returns the listener's descriptor, or -1. */
int held_calls_filter(void);

/*
 * Likewise, and sends the listener to the supervisor. Root needs no no_new_privs for that, so sudo
 * goes on working.
 */
bool held_calls_hand_over(int supervisor_channel);

/* Returns false for a call that changes no file. */
bool held_call_read(const struct seccomp_notif *notice, HeldCall *call);
