/* The gate on what an agent may remember. */
#pragma once

#include "correlator/session/session.h"

/* A longer text is denied unread. That is four times what a memory file may hold. */
#define MEMORY_CHECKED_BYTES_MAX ((gsize)1 << 20)

/*
 * Judges a text, and returns a proposal that has a reason if it is denied. `suspected` is the
 * optional model's opinion, which can deny a text but never allow one.
 */
MemoryProposal *memory_judge(const Lexicon *lexicon, const char *text, Provenance provenance,
                             bool suspected);

/* Records who wrote the proposal, and which input caused it. `action` and `cause` may be NULL. */
void memory_attribute(MemoryProposal *proposal, const Session *session, const Action *action,
                      const Input *cause);

/* Decides a `memory_write`, and appends its proposal to `proposals`. */
LineDecision memory_take_write(Session *session, const LogEvent *event, GPtrArray *proposals);

/* How far an input that was loaded from memory is trusted. */
MemoryTrust memory_trust_of(const Session *session, const LogEvent *input);

/*
 * The text in the form that is safe to give a model: unless the user wrote it, escaped and inside
 * <untrusted_memory>.
 */
char *memory_wrap(const char *text, Provenance provenance);
