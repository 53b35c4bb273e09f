/* What each call of a session changed. A call's background job may add more steps later. */
#pragma once

#include "userspace/undo/tree.h"

/* An undo is a step too, so that it can be undone. */
#define UNDO_PREFIX "undo-"

typedef struct {
    char *session, *action;
    Micros time;
    bool in_container;
    GPtrArray *changes; /* Change */
} JournalStep;

JournalStep *journal_step_new(const char *session, const char *action, bool in_container);
void journal_step_free(JournalStep *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JournalStep, journal_step_free)

bool journal_append(Vault *vault, const JournalStep *step);

/* Each JournalStep of the sessions, a JSON array of ids, oldest first. */
GPtrArray *journal_read(Vault *vault, Json *sessions);
