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
    Json *run;     /* its first line */
    GArray *items; /* StreamItem */
} Stream;

/* `kinds` are those of the journal: log, fact, loss and kernel. */
Stream *stream_load(Store *store, gint64 run, const char *kinds, GError **error);
void stream_free(Stream *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)

/* The policy that the run began with. */
Policy *stream_policy(const Stream *self, GError **error);

/* The caller frees the decision in the answer. */
Answer stream_feed(const StreamItem *item, Recorder *recorder);
