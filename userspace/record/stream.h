/*
 * A stored run's events in the order in which they were first correlated, which their `seq` gives.
 *
 * The journal has a line as soon as it was taken, but kernel events later, in batches. So a first
 * pass notes the lowest seq of each batch. The second holds an event in memory only until no later
 * batch can have one that comes before it.
 */
#pragma once

#include "userspace/record/recorder.h"

/* The kinds of the journal's entries that make up a stream. */
#define STREAM_KINDS "log fact changes loss kernel"

/* One of `line` and `event` is set. */
typedef struct {
    guint64 seq;
    Micros time;
    Json *line;
    KernelEvent *event;
} StreamItem;

typedef struct {
    Store *store;
    gint64 id;
    Json *first_line;
    RunInfo run; /* a view of that */
} Stream;

Stream *stream_open(Store *store, gint64 run, GError **error);
void stream_free(Stream *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)

Json *stream_first_line(Store *store, gint64 run, GError **error);

/* The policy that the run began with. */
Policy *stream_policy(const Stream *self, GError **error);

/* The item is valid during the call. */
typedef void StreamFunc(const StreamItem *item, void *data);

/* Visits what is in entries of those kinds, and was stored after the entry with the seq `after`. */
bool stream_each(const Stream *self, const char *kinds, gint64 after, StreamFunc *visit, void *data,
                 GError **error);

/* A new recorder that has taken the whole run. */
Recorder *stream_replay(const Stream *self, const RecorderSetup *setup, GError **error);

void stream_feed(const StreamItem *item, Recorder *recorder);

/* Likewise, and returns what came of a session's line. */
Answer stream_ask(const StreamItem *item, Recorder *recorder);
