/* Decides whether a send that the kernel has held may pass. bpf/guard.h explains the holding. */
#pragma once

#include "bpf/guard.h"
#include "correlator/process/observation.h"

typedef struct {
    guint32 bits;    /* enum hold_answer_bit */
    GArray *shut;    /* guint64: the sockets that the monitor must shut down */
    GArray *tainted; /* guint32: processes of the run that get a secret by this traffic */
    bool ends_process;
} HoldAnswer;

/* Fills in `answer`, which must be empty, and records each refusal in `seen->refusals`. */
void send_decision_answer_hold(const Observation *seen, HoldAnswer *answer);

/*
 * How strictly the kernel must guard a session's processes. `is_sealed` says that a secret has been
 * read, which closes the network to a contained session.
 */
enum guard_mode send_decision_guard_mode(const Session *session, bool is_sealed);
