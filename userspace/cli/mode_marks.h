#pragma once

#include "correlator/policy/policy.h"
#include "userspace/hook/marks.h"

/* Leaves the marks that tell hooks whether to fail open while the system's daemon is down. */
void publish_mode(const Policy *policy);
