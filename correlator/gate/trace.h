/* Looks up an action's targets and words in the ledger: where has the session met them before? */
#pragma once

#include "correlator/call/intent.h"
#include "correlator/gate/ledger.h"

#define PROBE_TERMS_MAX 8

/* One target as the ledger knows it. */
typedef struct {
    Target *target;
    Term terms[PROBE_TERMS_MAX];
    guint count;
    bool spellings;     /* the terms are ways to write it, not its several words */
    const Input *input; /* the one that named it, else the first that had it, or NULL */
} Probe;

typedef struct {
    GArray *probes;  /* Probe */
    GArray *subject; /* Term: what the tool's name says it acts on; settled */
    GArray *terms;   /* Term: those, and all in its arguments; settled */
    Term verb, tool;
} Trace;

/* Also sets the standing of each target. */
Trace *trace_new(const Ledger *ledger, const Setting *setting, const char *tool, Intent *intent);
void trace_free(Trace *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_free)

bool probe_is_in(const Probe *probe, const Order *order);
