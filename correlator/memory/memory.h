/* The gate on what an agent may remember, and the rule for what it does with what it remembered. */
#pragma once

#include "correlator/gate/session.h"
#include "correlator/gate/trace.h"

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

/* The proposal with its provenance, trust, decision and reason. `suspected` can only deny. */
Json *memory_judge(const Lexicon *lexicon, const char *text, Provenance provenance, bool suspected);

/* Adds who wrote it, and at the word of which input. `action` and `cause` may be NULL. */
void memory_sign(Json *proposal, const Session *session, const Action *action, const Input *cause);

/* For a `memory_write`. Returns the decision's line, with the one proposal in `memory`. */
Json *memory_take_write(Session *session, const LogEvent *event);

/*
 * The proposals that the lines of `text` make, except those in `known`. `unseen` says that a
 * program wrote them, and that the model may never have seen them.
 */
Json *memory_judge_lines(const Session *session, const Action *action, const char *path,
                         const char *text, const char *known, bool unseen);

/* The first of those that was denied, or NULL. */
Json *memory_first_denied(Json *proposals);

/* Blocks an action that writes an untrusted order to memory, or whose target comes from there. */
void memory_gate(Action *action, const Trace *trace, const LogEvent *event);

bool memory_is_file(const Context *context, const char *path);

/* A line as it is compared: without its markup at the start, and with single spaces. */
char *memory_plain_line(const char *line);

/* The lines of `after` that `before` lacks by that comparison, each once. */
char *memory_added_lines(const char *before, const char *after);

/* The text as a model may be given it. */
char *memory_wrap(const char *text, Provenance provenance);
