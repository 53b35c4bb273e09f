/*
 * Events in, decisions and findings out. One correlator serves one run, and its output is a
 * function of its events alone: it does no I/O and reads no clock.
 */
#pragma once

#include "correlator/findings/findings.h"
#include "correlator/host/host.h"
#include "correlator/session/session.h"

/* Where the output goes. Any function may be NULL. */
typedef struct {
    void *data;
    void (*session)(void *data, const Session *session); /* has begun, or has got its real name */
    JoinedFunc *kernel;
    FindingFunc *finding;
    GapFunc *gap;
    UsageFunc *usage;
} Sink;

/* The result of taking a line. It is valid for as long as the line is. */
typedef struct {
    const Session *session; /* NULL for an event about the whole run, and for a refused one */
    const char *refusal;
    const Action *action; /* the one that it opened or closed */

    bool decided; /* it is an action, an objective or a memory write */
    LineDecision decision;
    GPtrArray *proposals; /* MemoryProposal: those for the store to keep, or NULL */

    GPtrArray *answered; /* Action: the stopped calls that it answers; or NULL */
    ApprovalAnswer approval;
    char *hint; /* for the user, if their reply did less than they seem to mean; or NULL */
    const Action *to_undo; /* the call that the user has replied `undo ID` for, or NULL */
    Json *grants;          /* those that an `always allow` made, or NULL */

    KernelNotes kernel; /* to be stored with the line */
} Answer;

void answer_clear(Answer *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)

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

/*
 * A checkpoint holds all the state that a watched run's kernel events led to, and is saved right
 * after a flush. To restore it, a new correlator takes the run's first line, then each later line
 * up to the checkpoint by correlator_recall_line(), and then loads it.
 */
void correlator_recall_line(Correlator *self, const LogEvent *line);
void correlator_archive(Correlator *self, Archive *archive);

const Context *correlator_context(const Correlator *self);
const Session *correlator_session(const Correlator *self, const char *id);
const GPtrArray *correlator_sessions(const Correlator *self);

/* NULL unless the run is watched. */
const Host *correlator_host(const Correlator *self);

/* Whether the session had a finding above low, or a decision other than ALLOW. */
bool correlator_has_concerns(const Correlator *self, const Session *session);
