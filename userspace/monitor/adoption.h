/* Finds processes and cgroups that exist already, and has the kernel watch them. */
#pragma once

#include "userspace/monitor/state.h"

/*
 * These run in a helper that keeps the monitor's privilege, so they pass texts on without parsing
 * them.
 */
ServeFunc serve_adopt, serve_find_cgroups, serve_remove_cgroup;
