/* Turns the correlator's marks into the entries of the kernel's table: see bpf/marks.h. */
#pragma once

#include "correlator/protect/marks.h"

/* The key of a path that is taken as it is. */
guint64 mark_table_key_of_path(guint64 seed, const char *path);

/* A table from each key to its `struct mark_entry`. `marks` may be NULL. */
GHashTable *mark_table_new(guint64 seed, const GArray *marks);

/* The entries, as `struct mark_entry`, that turn the table `before` into `after`. */
GArray *mark_table_compare(GHashTable *before, GHashTable *after);
