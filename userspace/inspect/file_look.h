/* Looks at what one file holds. */
#pragma once

#include "userspace/inspect/inspection.h"

/*
 * An object as leak/carriers.h describes it, with the file's id and when it was `born`. An opaque
 * file has git's id for it as `blob`. It has no `changed` if the file could not be read, or not all
 * of it.
 */
Json *file_look(const Inspection *inspection, const char *path);

/* Whether the bytes start an archive or ciphertext, in which no value could be seen. */
bool bytes_are_opaque(const char *bytes, gsize size);
