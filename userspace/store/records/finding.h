/*
 * A finding as the journal stores it or a fleet's host publishes it. findings.c writes it.
 *
 * The texts belong to `json`, which is also what gets printed. So a finding that another release
 * wrote is passed on whole, with any members that this one does not know.
 */
#pragma once

#include "correlator/policy/confidence.h"
#include "userspace/store/records/decision.h"

#define TRIAGE_OPEN "open"
#define TRIAGE_FALSE_ALARM "false-alarm"

/* A person's decision about a finding. */
typedef struct {
    const char *finding; /* its id */
    Micros time;
    const char *state, *by, *note;
    const char *was; /* the finding's gravity at that time: see stored_finding_gravity() */
} TriageRecord;

TriageRecord triage_record_read(Json *object);

/* Leaves out the note if there is none. */
Json *triage_record_to_json(const TriageRecord *self);

/* One kernel event, or one call, that shows what happened. */
typedef struct {
    Json *json;
    Micros time;
    const char *kind, *program, *action;
    const char *text; /* NULL in an export without text */
    const char *path, *address, *host;
    gint64 pid, port, bytes, count;
    bool has_pid;
    bool ambiguous; /* it was joined to `action` by time, among several calls */
} StoredEvidence;

/* The input that led to a finding. `id` is NULL if none is known. */
typedef struct {
    Json *json;
    const char *id, *source, *trust, *action, *origin, *excerpt;
    struct {
        const char *session, *action, *origin;
    } planted; /* for a cause in memory: what put it there */
} StoredCause;

typedef struct {
    Json *json;
    const char *id;
    const char *merged_into; /* if set, it has become part of that finding and has no more to say */
    const char *kind, *state;
    Confidence confidence;
    bool prevented, recoverable;
    Micros time;
    const char *session, *action;
    const char *summary, *subject, *program, *container, *pod, *next;
    const char *rule, *reason; /* of the [suppress] section that hides it, if any */
    gint64 count;
    Json *also; /* an array of the names of its other kinds */
    StoredCause cause;
    StoredDecision *said; /* the tool, summary, scores and decision of its action, or NULL */
    GPtrArray *evidence;  /* StoredEvidence */
    GPtrArray *triage;    /* TriageRecord, oldest first */

    /* Only a finding that is exported has these. */
    const char *title, *host, *agent;
    gint64 seq, run;
    bool is_new;
    bool is_cut; /* it was too large for the receiver, and has lost its evidence */
} StoredFinding;

/* Takes a reference to `object`. */
StoredFinding *stored_finding_new(Json *object);
void stored_finding_free(StoredFinding *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredFinding, stored_finding_free)

/* An array that owns its findings. */
GPtrArray *stored_findings_new(void);
Json *stored_findings_to_json(const GPtrArray *findings);

/* Whether nobody has closed it. */
bool stored_finding_is_open(const StoredFinding *self);

/* Whether its confidence is high enough to count for a verdict. */
static inline bool stored_finding_counts(const StoredFinding *self)
{
    return self->confidence >= CONFIDENCE_MEDIUM;
}

/* Its summary, or its title if it was exported without text. */
const char *stored_finding_message(const StoredFinding *self);

/* The host, or else the address, that a piece of evidence names; or NULL. */
const char *stored_evidence_place(const StoredEvidence *self);

/* The place that its last piece of evidence with one names, or NULL. */
const char *stored_finding_destination(const StoredFinding *self);

/* A text that changes whenever the finding becomes graver. */
char *stored_finding_gravity(const StoredFinding *self);

/*
 * Gives the finding its state and its triage, from an array of triage records about any findings.
 * A finding that has become graver since it was closed is open again.
 */
void stored_finding_apply_triage(StoredFinding *self, Json *records);
