/*
 * Events in, decisions and findings out. One correlator serves one run, and its output is a
 * function of its events alone: it does no I/O and reads no clock.
 */
#pragma once

#include "correlator/gate/session.h"
#include "correlator/host/host.h"

/* Where the output goes. Any function may be NULL. */
typedef struct {
    void *data;
    void (*session)(void *data, const Session *session); /* has begun, or has got its real name */
    JoinedFunc *kernel;
    void (*finding)(void *data, const Session *session, Json *finding); /* is new or has changed */
    GapFunc *gap;
    UsageFunc *usage;
} Sink;

/* What came of a session event. */
typedef struct {
    const Session *session; /* NULL for an event about the whole run, and for a refused one */
    const Action *action;   /* the one that it opened or closed */
    Json *decision; /* for an action, objective, memory write or approval; the caller frees it */
    const char *refusal;
    Json *lift; /* for a turn that lifted a stop, the line for the audit trail; likewise */
} Answer;

typedef struct Correlator Correlator;

/* `lexicon` must outlive it. With `learning`, each session keeps a baseline of what it did. */
Correlator *correlator_new(const Lexicon *lexicon, Policy *policy, bool learning, Sink sink);
void correlator_free(Correlator *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Correlator, correlator_free)

/* Takes a line that log_event_check() passed, or one that Sidelight made. */
Answer correlator_take_line(Correlator *self, const LogEvent *line);

/* Only after a `run` line that says the run is watched. */
void correlator_take_kernel(Correlator *self, const KernelEvent *event);

/*
 * Hands over the findings and usage that have changed, and the events that have been held back for
 * long enough by `now`; G_MAXINT64 at the end of the run.
 */
void correlator_flush(Correlator *self, Micros now);

const Context *correlator_context(const Correlator *self);
const Session *correlator_session(const Correlator *self, const char *id);
/* NULL unless the run is watched. */
const Host *correlator_host(const Correlator *self);
const GPtrArray *correlator_sessions(const Correlator *self);

/* Whether the session had a finding above low, or a decision other than ALLOW. */
bool correlator_has_concerns(const Correlator *self, const Session *session);
