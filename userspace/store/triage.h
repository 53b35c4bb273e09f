/*
 * What people have decided about findings.
 *
 * A run's hash chains are closed when it ends, so these records go into the store's own chain, that
 * of run 0. Their `session` column holds the id of the run that they are about.
 */
#pragma once

#include "userspace/store/records/finding.h"
#include "userspace/store/store.h"

#define TRIAGE_KIND "triage"
#define TRIAGE_NOTE_BYTES_MAX 4096

extern const char *const triage_states[];

/* A person's decision, as a command or the daemon receives it. */
typedef struct {
    const char *finding; /* its id, or the start of that */
    const char *state;
    const char *by;
    const char *note; /* or NULL */
} Triage;

/* The record of a decision about `finding`. Fails if the state or the note is not acceptable. */
Json *triage_record_new(const Triage *triage, const StoredFinding *finding, GError **error);

/* Stores a decision. Returns the finding in its new state. */
StoredFinding *triage_store(Store *store, const Triage *triage, GError **error);

/* An array of the records about a run, oldest first. */
Json *triage_records(Store *store, gint64 run, GError **error);

/* The latest version of the finding that a record is about, or NULL if its run has been removed. */
Json *triage_finding_of(Store *store, gint64 run, Json *record, GError **error);
