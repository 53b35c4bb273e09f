/* One session in a line, for `sessions`, the page and a fleet. */
#pragma once

#include "userspace/report/report.h"

/* What a session was about. Either text is NULL if it is not known. */
typedef struct {
    char *folder; /* in which it worked */
    char *task;   /* the start of its first prompt */
} Purpose;

bool purpose_read(Purpose *self, Store *store, const StoredSession *session, GError **error);
void purpose_clear(Purpose *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Purpose, purpose_clear)

/* Adds `folder` and `task` to an object. */
void purpose_put(const Purpose *self, Json *object);

typedef struct {
    const StoredSession *session; /* belongs to the report */
    Verdict verdict;
    gint64 actions, flagged, stopped, events;
    gint64 open, high, medium; /* findings */
} SessionSummary;

/* For the report on one session. */
SessionSummary session_summary_of(const Report *report);
Json *session_summary_to_json(const SessionSummary *self);
