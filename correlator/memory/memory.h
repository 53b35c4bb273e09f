/* The gate on what an agent may remember. */
#pragma once

#include "correlator/session/session.h"

/* A longer text is denied unread. That is four times what a memory file may hold. */
#define MEMORY_CHECKED_BYTES_MAX ((gsize)1 << 20)

/* The proposal, with a reason if it is denied. `suspected` can only deny. */
MemoryProposal *memory_judge(const Lexicon *lexicon, const char *text, Provenance provenance,
                             bool suspected);

/* Adds who wrote it, and at the word of which input. `action` and `cause` may be NULL. */
void memory_attribute(MemoryProposal *proposal, const Session *session, const Action *action,
                      const Input *cause);

/* Decides a `memory_write`, and appends its proposal to `proposals`. */
LineDecision memory_take_write(Session *session, const LogEvent *event, GPtrArray *proposals);

/* How far an input from memory is believed. */
MemoryTrust memory_trust_of(const Session *session, const LogEvent *input);

/* The text as a model may be given it. */
char *memory_wrap(const char *text, Provenance provenance);
