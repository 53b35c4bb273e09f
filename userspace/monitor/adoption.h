/* Finding what is already running, and having the kernel watch it. No process is moved. */
#pragma once

#include "userspace/monitor/state.h"

/* These run in a helper that has the monitor's privilege, and so only pass texts on unread. */
ServeFunc serve_adopt, serve_find_cgroups, serve_remove_cgroup;
