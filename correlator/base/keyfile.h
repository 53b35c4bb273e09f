/*
 * The syntax of policy files and word lists. GKeyFile would do, but it forgets line numbers,
 * takes the last of two equal keys in silence, and has no way to continue a line or add to a list.
 */
#pragma once

#include "correlator/base/base.h"

/* One `key = value` line. If `key` is NULL, it is a `[group name]` heading instead. */
typedef struct {
    guint line;
    char *group;
    char *name; /* NULL if the heading has none */
    char *key;
    char *value;
    char *long_value; /* `value`, but keeping a # that is joined to a word: "issue #42" */
    bool adds;        /* written with += */
} KeyLine;

/* The lines of `text` as KeyLine. An error starts with "ORIGIN:LINE: ". */
GPtrArray *keyfile_parse(const char *text, const char *origin, GError **error);

/*
 * Appends the items of a list. Commas, semicolons or spaces separate items, except inside quotes or
 * braces.
 */
void keyfile_split(const char *value, GPtrArray *items);
