/*
 * Taking the lsm back end out of the kernel. The kernel waits a tenth of a second for each function
 * that loses its last hook, which adds up to ten seconds. So a process of its own does that.
 */
#pragma once

#include <bpf/libbpf.h>

#include "userspace/sensor/kernel_btf.h"

/*
 * False in a container on a kernel before 6.9. That deadlocks if the container ends while one of
 * its processes takes the last hook off a function.
 */
bool release_is_safe_at_any_time(const Btf *kernel);

/* Starts that process, and hands it the object's links. */
void release_in_background(const struct bpf_object_skeleton *skeleton);

/*
 * Makes other sensors' releasers pause until the descriptor is closed, since attaching would wait
 * behind each of their steps. They then finish at once, as the new sensor keeps the functions
 * hooked.
 */
int release_hold_off(void);
