/* One run's sequencer: numbers its events, has them correlated, and journals all that results. */
#pragma once

#include "correlator/correlator.h"
#include "userspace/record/redact.h"
#include "userspace/store/store.h"

typedef struct Recorder Recorder;

typedef struct {
    const Lexicon *lexicon;
    Policy *policy;
    Store *store;     /* where the run is kept, or NULL */
    Store *knowledge; /* where baselines come from, or NULL */
    bool learning;
    void (*finding)(void *data, const Session *session, Json *finding); /* may be NULL */
    void *data;
} RecorderSetup;

/* `run` is the run's first line; the recorder gives it an id. Returns NULL if the store fails. */
Recorder *recorder_new(const RecorderSetup *setup, Json *run, GError **error);

/* For one that has been fed a stored run with no store: carries that run on. */
void recorder_resume(Recorder *self, Store *store, gint64 run);

/* Gives the next event at least that number. */
void recorder_skip_to(Recorder *self, guint64 seq);

/* Ends the run. What is left to write waits for the store's next commit. */
void recorder_finish(Recorder *self, Micros now);
void recorder_free(Recorder *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/* Each line from outside goes through this first. */
void recorder_redact(Recorder *self, Json *line);

/* Stamps `line` in place. */
Answer recorder_take_line(Recorder *self, Json *line);

/* For a line of Sidelight's own making; takes it over. */
void recorder_take_fact(Recorder *self, Json *line);

/* Likewise, and returns what the correlator makes of it, or NULL. */
Json *recorder_ask(Recorder *self, Json *line);

/* The event's texts must be redacted already. */
void recorder_take_kernel(Recorder *self, KernelEvent *event);

void recorder_note_gap(Recorder *self, Micros now, const char *name, const char *detail);
void recorder_note_loss(Recorder *self, Micros now, guint64 events);

/* Hands the store all that is buffered. */
void recorder_flush(Recorder *self, Micros now);

Correlator *recorder_correlator(const Recorder *self);
Redactor *recorder_redactor(const Recorder *self);

/* The run's id in the store, or 0. */
gint64 recorder_run(const Recorder *self);
