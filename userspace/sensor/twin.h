/*
 * Most of a run's start is the kernel's verifier, and libbpf loads one program after another. So a
 * second copy of the object, with the same maps, loads the largest programs on another CPU.
 */
#pragma once

#include "userspace/sensor/sensor_private.h"

/* Both are opened and set up alike. Loads and attaches each program in one. Returns 0 or -errno. */
int twin_load(struct sensor_bpf *first, struct sensor_bpf *twin);
