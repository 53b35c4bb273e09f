/* The harnesses that Sidelight knows. */
#pragma once

#include "userspace/harness/harness.h"

/* NULL-terminated. */
extern const Harness *const harnesses[];

const Harness *harness_named(const char *name);

/* The harness that is started under the last name of that path, or NULL. */
const Harness *harness_of_program(const char *path);

/* Whether its managed settings have the hook. Sets `error` if they can't be read. */
bool harness_is_set_up(const Harness *self, GError **error);

/* Whether that hook was set up with --observe. */
bool harness_only_observes(const Harness *self);
