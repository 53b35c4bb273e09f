/*
 * A gate query holds what is known when a call is assessed. The stages that look for an operation's
 * origin share it, and the lookups below.
 */
#pragma once

#include "correlator/session/assessment.h"
#include "correlator/session/input_index.h"
#include "correlator/session/objective.h"

/* Only this many of a command's first words are looked up in inputs. */
#define COMMAND_WORDS_MAX 12

typedef struct {
    const Objective *objective;
    const InputIndex *inputs;
    const ParsedCall *call;
    const GPtrArray *stopped; /* Action: the session's latest that were not allowed */
    bool has_sensitive_input;
    const Input *declared; /* the cause that the harness gave, or NULL */
} GateQuery;

/* An array of Needle with the ways to write a target, the most exact first. */
GArray *gate_query_spellings(const GateQuery *self, const Target *target);

/*
 * A needle for the words of an operation's command. Its text is NULL if there is no command, or if
 * that is a single word, which could match by chance.
 */
Needle gate_query_command_needle(const Operation *operation);

/* The verbs by which a text would ask for an operation. */
Classes gate_query_verbs(const GateQuery *self, const Operation *operation);

/* The trusted input that names a target, or NULL. */
const Input *gate_query_named_by(const GateQuery *self, const Target *target);

/* A look-up that skips the results which only repeat what their own call held. */
Lookup gate_query_lookup(const Needle *needle, Classes verbs, bool harmless);
