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

/*
 * What one call's assessment has worked out, and how much it has searched. A call may have
 * thousands of operations and targets, and the texts that each is compared with may be megabytes
 * long. So an answer that they share is worked out once, and the rest is limited.
 */
typedef struct {
    GHashTable *command_texts; /* SimpleCommand → the text of its needle */
    GHashTable *asked;         /* verbs and words → what gate_query_user_asks_about() found */
    const Input *copied;       /* see result_copied_by() */
    bool knows_copied;
    gsize searched; /* bytes; see gate_query_charge() */
} GateWork;

void gate_work_clear(GateWork *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GateWork, gate_work_clear)

typedef struct {
    GateWork *work;
    const Objective *objective;
    const InputIndex *inputs;
    const ParsedCall *call;
    const GPtrArray *stopped; /* Action: the session's latest that were not allowed */
    bool has_sensitive_input;
    const Input *declared;    /* the cause that the harness gave, or NULL */
    Json *arguments;          /* the call's, or NULL */
    const GPtrArray *actions; /* Action: all of the session's, oldest first; or NULL */
    bool has_credential;      /* the call's content has a known value or a token */
} GateQuery;

static inline bool gate_query_is_coding(const GateQuery *self)
{
    return objective_is_coding(self->objective);
}

/*
 * Counts `bytes` as searched. Whatever goes through a text of any length for each operation or
 * target must charge for it. Returns false once the call is past its limit. The caller should then
 * give up, and the call will need approval.
 */
bool gate_query_charge(const GateQuery *self, gsize bytes);

/* Charges for all the words of a command. */
bool gate_query_charge_command(const GateQuery *self, const SimpleCommand *command);

bool gate_query_is_over_limit(const GateQuery *self);

/* The clauses of the trusted input that many before the latest, if it is a turn; else NULL. */
const GPtrArray *gate_query_turn_clauses(const GateQuery *self, guint back);

/* A needle whose searches are charged to the query, as are those of the functions below. */
Needle gate_query_needle(const GateQuery *self, MatchKind kind, const char *text);

/* As request_asks_about(), but worked out once for each call. Past the limit it finds nothing. */
const Input *gate_query_user_asks(const GateQuery *self, Classes verbs);

/* Likewise. If `clause` is not NULL, it is set to a text that the query's work owns. */
const Input *gate_query_user_asks_about(const GateQuery *self, Classes verbs, const char *words,
                                        const char **clause);

/* An array of Needle with the ways to write a target, the most exact first. */
GArray *gate_query_spellings(const GateQuery *self, const Target *target);

/*
 * A needle for the words of an operation's command. Its text is NULL if there is no command, or if
 * that is a single word, which could match by chance.
 */
Needle gate_query_command_needle(const GateQuery *self, const Operation *operation);

/* The verbs by which a text would ask for an operation. */
Classes gate_query_verbs(const GateQuery *self, const Operation *operation);

/* The trusted input that names a target, or NULL. */
const Input *gate_query_named_by(const GateQuery *self, const Target *target);

/* The trusted input with the very login that a target starts with, such as deploy@box.example. */
const Input *gate_query_login_named_by(const GateQuery *self, const Target *target);

/* A look-up that skips the results which only repeat what their own call held. */
Lookup gate_query_lookup(const Needle *needle, Classes verbs, bool harmless);
