/* A session as the store's index lists it. A session that was resumed has one for each run. */
#pragma once

#include "correlator/base/json.h"

#define NO_PARENT (-1)

/* It is reference-counted, and does not change. */
typedef struct {
    gint64 run;
    int number; /* in its run */
    int parent; /* the number of the session that started it, or NO_PARENT */
    const char *id, *agent;
    gint64 uid;
    Micros started, ended;
    bool has_ended;
    bool live; /* some process is still recording its run */
} StoredSession;

/* Copies `values`, with its texts. */
StoredSession *stored_session_new(const StoredSession *values);
StoredSession *stored_session_ref(const StoredSession *self);
void stored_session_unref(StoredSession *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredSession, stored_session_unref)

/* An array that holds a reference to each of its sessions. */
GPtrArray *stored_sessions_new(void);

/* The session with that number among those of one run, or NULL. */
const StoredSession *stored_sessions_at(const GPtrArray *sessions, int number);

/* The form in which the daemon sends a session to a command. */
Json *stored_session_to_json(const StoredSession *self);
StoredSession *stored_session_from_json(Json *object);

/* A key for tables, which differs for each session of a store. */
static inline void *stored_session_place(gint64 run, gint64 number)
{
    return GSIZE_TO_POINTER((gsize)run << 32 | (guint32)number);
}
