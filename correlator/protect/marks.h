/*
 * Works out which places are protected, and from whom: see bpf/marks.h. Every mechanism that
 * refuses a change only looks up the nearest of these marks.
 */
#pragma once

#include "bpf/marks.h"
#include "correlator/leak/links.h"
#include "correlator/protect/folder_kinds.h"

/* A mark with its place in words. */
typedef struct {
    enum mark_root root;
    char *path;      /* or a program's name. A name in it may be `start*` or `*.ending` */
    guint64 subject; /* for a root that has no names */
    struct mark mark;
    guint8 flags_above; /* for each folder above it */
} Mark;

/* An array of Mark. Of two for one place, the later counts. */
GArray *marks_new(void);

typedef struct {
    const Context *context;
    const Links *links;
    const GPtrArray *workspaces; /* the top folders */
    GPtrArray *const *known;     /* paths, for each FolderKind */
    /* Until then it is not known which process is the harness, so its own settings are free. */
    bool harness_has_reported;
} MarkedSurroundings;

/* Adds the marks that hold for all calls. The policy's paths that no mark can stand for go to
 * `left_out`. */
void marks_add_standing(GArray *marks, const MarkedSurroundings *around, GPtrArray *left_out);

/* Whether those marks protect an old file at that path, whatever the rights of a program. */
bool marks_protect(const MarkedSurroundings *around, const char *path);
