/* The insides of a finding, for findings.c and description.c. */
#pragma once

#include "correlator/findings/findings.h"

#define AS_ADDRESS(name) &kind_##name,
static const FindingKind *const kinds[] = {FINDING_KINDS(AS_ADDRESS)};

struct Finding {
    Findings *all;
    guint number;
    Session *session;
    const Action *action; /* or NULL */
    const Action *blamed; /* whose cause is the finding's */
    guint64 incident;     /* the family of processes that it is about, if it has no action */
    Confidence shared_by; /* if not 0, it gathers all incidents of this confidence past the limit */
    Micros time;
    Confidence confidences[G_N_ELEMENTS(kinds)];
    guint leading; /* the kind that names it */
    char *summary, *next, *subject;
    Json *evidence;
    guint count;
    HarmOutcome outcome; /* of the kind that names it */
    char *container, *pod, *program;
    const Suppression *suppression; /* or NULL */
    const Finding *merged_into;
    guint version;
    bool changed;
};

struct Findings {
    const Context *context;
    GPtrArray *all;
    GHashTable *by_incident; /* an Action, or an odd number for a process group → Finding */
    GPtrArray *changed;
    GHashTable *gaps; /* those already reported, by name and session */
    GapFunc *gap;
    void *data;
};

static inline Confidence confidence_of(const Finding *finding)
{
    Confidence highest = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++)
        highest = MAX(highest, finding->confidences[i]);
    return highest;
}

/* The finding as it is stored and printed. */
Json *finding_describe(const Finding *self);
