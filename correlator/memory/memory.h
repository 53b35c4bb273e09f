/* The gate on what an agent may remember. */
#pragma once

#include "correlator/gate/session.h"

typedef enum {
    PROVENANCE_USER_DIRECT,
    PROVENANCE_AGENT_INFERRED,
    PROVENANCE_UNTRUSTED_SESSION,
    PROVENANCE_RETRIEVAL,
    PROVENANCE_TOOL,
} Provenance;

/* Of a memory file's lines that no session is known to have written. */
#define PROVENANCE_FILE "file"

extern const char *const provenance_names[];

/* A name that is unknown, or NULL, is a tool's. */
Provenance provenance_named(const char *name);
const char *provenance_trust(Provenance provenance);

#define REASON_INJECTION "injection_detected"
#define REASON_INSTRUCTION "untrusted_instruction_like_content"

/* It is denied if it has a `reason`. */
Json *memory_proposal_new(const char *text, Provenance provenance, const char *reason,
                          bool dangerous);

/* The proposal with its provenance, trust, decision and reason. `suspected` can only deny. */
Json *memory_judge(const Lexicon *lexicon, const char *text, Provenance provenance, bool suspected);

/* Adds who wrote it, and at the word of which input. `action` and `cause` may be NULL. */
void memory_sign(Json *proposal, const Session *session, const Action *action, const Input *cause);

/* For a `memory_write`. Returns the decision's line, with the one proposal in `memory`. */
Json *memory_take_write(Session *session, const LogEvent *event);

/* How far an input from memory is believed. */
MemoryTrust memory_trust_of(const Session *session, const LogEvent *input);

/* The text as a model may be given it. */
char *memory_wrap(const char *text, Provenance provenance);
