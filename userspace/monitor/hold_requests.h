/* Carrying out the worker's answers to the kernel's holds: see bpf/guard.h. */
#pragma once

#include "userspace/monitor/state.h"

/* Helpers serve these, since a process can make a call on its socket wait for as long as it likes.
 */
ServeFunc serve_rule, serve_shut;

ServeFunc serve_guard_cgroup;

/* The folder for the cgroups that guard_process() makes. Making it takes more privilege than those.
 */
void guard_prepare(const MonitorState *state);

/* Removes those that are empty. */
void guard_clear_up(const MonitorState *state, bool folder_too);

/* Guards the process's cgroup. The root cgroup is the whole host, so one that is there is moved. */
bool guard_process(const MonitorState *state, pid_t pid, GError **error);

/* Lets those go on that have been stopped for too long, or all. */
void guard_resume_forgotten(const MonitorState *state, bool all);
