/* Which call last changed which path, since the saver was last told. */
#pragma once

#include "correlator/process/observation.h"

typedef struct Touches Touches;

/* A process that has changed files for a call. */
typedef struct {
    const Action *action;
    Micros ended; /* G_MAXINT64 while it lives */
} Toucher;

Touches *touches_new(void);
void touches_free(Touches *self);

void touches_note(Touches *self, const Observation *seen);

/* Path → Toucher. */
GHashTable *touches_by_path(const Touches *self);

void touches_forget_all(Touches *self);

/*
 * Removes from `paths`, which were written after `since`, each that a call may have written. A
 * process that had ended by then explains nothing.
 */
void touches_remove_explained(const Touches *self, GPtrArray *paths, Micros since);

/* If so, some may have been left out. */
bool touches_are_full(const Touches *self);
