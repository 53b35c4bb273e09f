/* The recorder's insides, for the files of this folder. */
#pragma once

#include "userspace/record/recorder.h"

typedef enum { SHARE_WITHIN, SHARE_PASSED, SHARE_DOUBLED } ShareUse;

struct Recorder {
    RecorderSetup setup;
    Correlator *correlator;
    Redactor *redactor;
    gint64 run; /* 0 while nothing is to be stored */
    guint64 seq;
    guint64 lost_events;
    guint lines;
    Micros now;
    GHashTable *batches; /* a session's number → its kernel events since the last flush */
    GHashTable *agents;  /* those whose baseline has been looked up */
    guint64 dropped;     /* kernel events that the store could not take */
    bool learnt_secret;
    bool redactor_filled;
    bool skips_kernel_events; /* they are in the store already */
    ShareUse share_use;

    struct {
        guint64 seq;
        Micros time;
        gsize bytes;
    } last_checkpoint;
};

/* The rest is in entries.c. */

/* Journals all that the correlator reports. */
Sink journal_sink(Recorder *self);

/* Appends an entry about the run as a whole. */
void journal_of_run(Recorder *self, const char *kind, Json *body);
void journal_fact(Recorder *self, const LogEvent *fact);
void journal_approval(Recorder *self, const Answer *answer);

/* Appends a session's line, and the decision or approval that came of it. */
void journal_line(Recorder *self, Json *line, const LogEvent *event, const Answer *answer);

/* Appends the redactor's new fingerprints, so that their values are still known after a restart. */
void journal_fingerprints(Recorder *self);

/* Kernel events are gathered in the table `batches`, and stored many to an entry. */
GHashTable *journal_batches_new(void);
void journal_send_batches(Recorder *self);

/* Whether so much waits for the store that kernel events are dropped. */
bool journal_is_behind(const Recorder *self);

/* A gap of the whole run, for which `session` is NULL, is told as one of its first session. */
void journal_notify_of_gap(const Recorder *self, const Session *session, const char *name,
                           const char *detail);
