/* A stored run's events in the order in which they were first correlated. */
#pragma once

#include "userspace/record/recorder.h"

/* One of the two is set. */
typedef struct {
    guint64 seq;
    Micros time;
    Json *line;
    KernelEvent *event;
} StreamItem;

typedef struct {
    Json *first_line;
    RunInfo run;   /* a view of that */
    GArray *items; /* StreamItem */
} Stream;

/* `kinds` are those of the journal: log, fact, loss and kernel. */
Stream *stream_load(Store *store, gint64 run, const char *kinds, GError **error);

/* Only what was stored after the entry with that seq, and without the run's first line. */
Stream *stream_load_after(Store *store, gint64 run, const char *kinds, gint64 after,
                          GError **error);

/* Only the lines of the session with that number. */
Stream *stream_load_session(Store *store, gint64 run, int session, GError **error);

Json *stream_first_line(Store *store, gint64 run, GError **error);

void stream_free(Stream *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)

/* The policy that the run began with. */
Policy *stream_policy(const Stream *self, GError **error);

void stream_feed(const StreamItem *item, Recorder *recorder);

/* Likewise, and returns what came of a session's line. */
Answer stream_ask(const StreamItem *item, Recorder *recorder);
