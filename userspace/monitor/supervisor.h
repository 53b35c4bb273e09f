/*
 * Lets `run` refuse a change to a protected file with the tracepoint back end. A seccomp filter
 * holds each call that could make one. The supervisor finds the file that the call is about, and
 * has the kernel look up its mark, so it needs neither the worker nor the daemon.
 *
 * A thread of the caller can swap the path once it has been read. The sensor therefore looks again
 * at each file that was opened, and ends the process.
 */
#pragma once

#include "userspace/sensor/protection.h"

typedef struct Supervisor Supervisor;

/* Takes over `judge`: see sensor_open_judge(). Fails if the kernel can't hold a process's calls. */
Supervisor *supervisor_start(int judge, GError **error);
void supervisor_stop(Supervisor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Supervisor, supervisor_stop)

/* For held_calls_hand_over(). */
int supervisor_channel(const Supervisor *self);
