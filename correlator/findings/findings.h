/* The run's findings. One incident is one finding, however many kinds and events describe it. */
#pragma once

#include "correlator/policy/confidence.h"
#include "correlator/policy/finding_names.h"
#include "correlator/process/evidence.h"
#include "correlator/process/observation.h"

typedef struct Finding Finding;

typedef struct {
    const char *name;
    const char *owasp, *atlas;                        /* ids, separated by spaces */
    void (*observe)(const Observation *seen);         /* or NULL */
    void (*observe_repeats)(const Observation *seen); /* for a count of events; may be NULL */
    bool is_the_harm; /* its event does the harm, and is not just a sign of it */
} FindingKind;

/* Each is in the file of its name. */
#define AS_KIND_DECLARATION(name) extern const FindingKind kind_##name;
FINDING_KINDS(AS_KIND_DECLARATION)

/* What came of an attempt at harm. A finding is `prevented` if the kernel refused all, and
 * `recoverable` if undo can bring all back. */
typedef enum { HARM_UNKNOWN, HARM_REFUSED, HARM_RECOVERABLE, HARM_DONE } HarmOutcome;

/* What one kind of finding has detected in an incident. */
typedef struct {
    const FindingKind *kind;
    Confidence confidence;
    const char *subject; /* the path or host that it is about, or NULL */
    const char *summary;
    const char *next;
    HarmOutcome outcome;
} Detection;

/* `gap` may be NULL. */
Findings *findings_new(const Context *context, GapFunc *gap, void *data);
void findings_free(Findings *self);

/* Shows the event to every kind. */
void findings_observe(const Observation *seen);

/*
 * Adds to the incident of the action, or if `join` has none, to that of the process's family.
 * `process` may be NULL.
 */
Finding *findings_raise(Findings *self, const Join *join, const Process *process, Micros time,
                        const Detection *detection);

/*
 * Notes something that the sensor could not follow. `session` may be NULL. Each is reported once.
 */
void findings_note_gap(Findings *self, const Session *session, Gap gap);

/*
 * Lowers the action's finding to `low`, now that a person has approved the call. It does so only if
 * that kind names the finding, and all it says is that the gate stopped the call.
 */
void findings_excuse_stop(Findings *self, const Action *action, const FindingKind *kind,
                          const char *approver);

/* Takes over `evidence`. */
void finding_add_evidence(Finding *self, Json *evidence);

/* Merges the finding of an earlier read into this one, if it says only that the secret was read. */
void finding_absorb_read(Finding *self, const TaintStep *origin);

/*
 * Takes the cause from an earlier action, if that is less trusted than the finding's present cause.
 */
void finding_trace_to(Finding *self, const Action *earlier);

/* A finding that is new or has changed. */
typedef struct {
    const Session *session;
    Confidence confidence; /* low, if a rule suppresses it */
    guint version;         /* from 1; the last counts */
    Json *description;     /* as it is stored and printed */
} FindingUpdate;

typedef void FindingFunc(void *data, const FindingUpdate *update);

/* Calls `emit` with each finding that has changed since the last call. */
void findings_flush(Findings *self, FindingFunc *emit, void *data);

/* Saves the findings, which must just have been flushed, or loads them into a new set. */
void findings_archive(Findings *self, Archive *archive);

/* Whether the session has a finding above low. */
bool findings_concern(const Findings *self, const Session *session);
