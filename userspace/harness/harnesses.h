/* The harnesses that Sidelight knows. */
#pragma once

#include "userspace/harness/harness.h"

/* NULL-terminated. */
extern const Harness *const harnesses[];

const Harness *harness_named(const char *name);
