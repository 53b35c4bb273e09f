/* Answers the kernel when it holds traffic back: see bpf/guard.h. */
#pragma once

#include "bpf/guard.h"
#include "correlator/process/observation.h"

typedef struct {
    guint32 bits;    /* enum hold_answer_bit */
    GArray *shut;    /* guint64: sockets that are to be made useless */
    GArray *tainted; /* guint32: processes of the run that get a secret by this traffic */
} HoldAnswer;

/* Fills in an answer that is empty, and notes what it refuses. */
void send_decision_answer_hold(const Observation *seen, HoldAnswer *answer);

/* How the kernel is to guard a session's processes. `is_sealed` is for a contained one. */
enum guard_mode send_decision_guard_mode(const Session *session, bool is_sealed);
