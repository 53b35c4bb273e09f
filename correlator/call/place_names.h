/* Finds places by the name of the option, variable or argument that holds them. */
#pragma once

#include "correlator/call/parsed_call.h"

/* The part that a name such as --kube-context, AWS_PROFILE or project_id stands for, or -1. */
int place_part_named(const Policy *policy, const char *name);

/* Adds the host and the database of a connection string. Returns false if `text` is none. */
bool place_add_connection(Place **self, const Policy *policy, const char *text);

/* Adds `value` as that part, or as a connection string if it is one. `part` may be -1. */
void place_add_value(Place **self, const Policy *policy, int part, const char *value);

/* Whether the operation acts on anything but this machine's files. */
bool operation_has_place(const Operation *self);

/* Gives the operation the place of its command or tool, which may be NULL, and of its targets. */
void operation_locate(Operation *self, const Place *place);
