/* The user's uncommitted work, as the saver last found it. A replayed log knows none of this. */
#pragma once

#include "correlator/base/json.h"

typedef enum { WORK_CHANGED, WORK_UNTRACKED, WORK_IGNORED, WORK_KIND_COUNT } WorkKind;

#define WORK_OF(kind) (1U << WORK_##kind)
#define ALL_WORK (WORK_OF(CHANGED) | WORK_OF(UNTRACKED) | WORK_OF(IGNORED))

typedef struct Work {
    GPtrArray *repositories;           /* the tops of the working trees whose state is known */
    GPtrArray *stashed;                /* those whose latest stash is the user's */
    GPtrArray *files[WORK_KIND_COUNT]; /* of the ignored ones, only secrets and databases */
    bool is_whole;                     /* false if there were too many to list */
} Work;

/* From the members of a `work` line. */
Work *work_new(Json *members);
void work_free(Work *self);

/* The top of the innermost known working tree that holds the path, or NULL. `self` may be NULL. */
const char *work_repository_of(const Work *self, const char *path);

/* A file of one of those kinds at or below `pattern`, which may have wildcards; or NULL. */
const char *work_find(const Work *self, guint kinds, const char *pattern);
