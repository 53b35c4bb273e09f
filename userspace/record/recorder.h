/* One run's sequencer: numbers its events, has them correlated, and journals all that results. */
#pragma once

#include "correlator/correlator.h"
#include "userspace/record/redact.h"
#include "userspace/store/store.h"

typedef struct Recorder Recorder;

/*
 * Is told of each gap, and of each finding whenever it changes. That comes before the entry is
 * stored, so a successor knows that whatever is in the store has been told.
 */
typedef struct {
    void *data;
    void (*finding)(void *data, gint64 run, const Session *session, Json *finding);
    void (*gap)(void *data, gint64 run, const Session *session, const char *name,
                const char *detail, Micros time);
} NotificationSink;

typedef struct {
    const Lexicon *lexicon;
    Policy *policy;
    Store *store;     /* where the run is kept, or NULL */
    Store *knowledge; /* where baselines and grants come from, or NULL */
    bool learning;
    FindingFunc *finding; /* may be NULL */
    void *data;
    const guint8 *redaction_seed;   /* REDACTION_KEY_BYTES that outlive the process, or NULL */
    JoinedFunc *joined;             /* told of each kernel event that is stored; may be NULL */
    NotificationSink notifications; /* its functions may be NULL */
} RecorderSetup;

/* A run that has no id gets one. Returns NULL if the store fails. */
Recorder *recorder_new(const RecorderSetup *setup, const RunInfo *run, GError **error);

/* Gives the next event at least that number. */
void recorder_skip_to(Recorder *self, guint64 seq);

/* Ends the run. What is left to write waits for the store's next commit. */
void recorder_finish(Recorder *self, Micros now);
void recorder_free(Recorder *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/* Redacts a line in place. Every line from outside must go through this first. */
void recorder_redact(Recorder *self, Json *line);

/* Records a session's line and has the correlator judge it. The line gets its stamp in place. */
Answer recorder_take_line(Recorder *self, Json *line);

/* Likewise, for a caller that needs no answer. */
void recorder_feed_line(Recorder *self, Json *line);

/* Records a fact, which is an event that Sidelight itself makes, such as a gap or a new policy. */
void recorder_take_fact(Recorder *self, const LogEvent *fact);

/* Likewise, and returns what the correlator makes of it. */
Answer recorder_ask(Recorder *self, const LogEvent *fact);

/* The event's texts must be redacted already. */
void recorder_take_kernel(Recorder *self, KernelEvent *event);

void recorder_note_gap(Recorder *self, Micros now, Gap gap);
void recorder_note_loss(Recorder *self, Micros now, guint64 events);

/* Whether it has redacted a new value since the last flush. */
bool recorder_has_learnt_secret(const Recorder *self);

/* Hands the store all that is buffered. */
void recorder_flush(Recorder *self, Micros now);

/*
 * One user's open runs may fill a share of the store. Past that, their kernel events and long texts
 * are not kept, which is a gap. This says whether they have filled twice their share, after which
 * nothing more is recorded.
 */
bool recorder_is_out_of_space(const Recorder *self);

Correlator *recorder_correlator(const Recorder *self);
Redactor *recorder_redactor(const Recorder *self);

/* The run's id in the store, or 0. */
gint64 recorder_run(const Recorder *self);

/* How many lines of sessions it has taken. */
guint recorder_line_count(const Recorder *self);
guint64 recorder_lost_events(const Recorder *self);
