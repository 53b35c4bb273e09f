/* All that a session has been told: who said each word first, and which of it gave orders. */
#pragma once

#include "correlator/events/log_event.h"
#include "correlator/gate/text/terms.h"

typedef struct Action Action;

typedef struct {
    char *id;
    Source source;
    const Action *action; /* the call that returned it, or NULL */
    guint number;
    bool trusted;
    bool named;     /* the user pointed at it */
    bool delegated; /* the user said to do what it says */
    bool consulted; /* the user said to take details from it */
    bool reply;     /* a tool's short answer to a change that the user asked for */
    bool manual;    /* describes tools, and so is full of orders that ask for nothing */
    bool astray;    /* came of an untrusted order, so nothing in it counts as plain data */
    Json *planted;  /* of memory: the file, and the session and input that it came of; or NULL */
} Input;

static inline bool input_is_tainted_memory(const Input *input)
{
    return input->source == SOURCE_MEMORY && input->astray;
}

/* A sentence of untrusted text that tells its reader to do something, with those that explain it.
 */
typedef struct {
    const Input *input;
    guint number;
    Classes acts;
    bool hostile;
    bool sensitive; /* speaks of passwords, keys or the like */
    GString *text;
    GArray *terms; /* settled */
} Order;

/* What is known of one term. Each pointer may be NULL. */
typedef struct {
    const Input *named_by; /* the latest trusted input that has it */
    const Input *first;    /* the first untrusted one */
    const Input *memory;   /* the latest entry of untrusted memory */
    const Order *first_order, *last_order;
    bool as_data;
} Sighting;

/* What the user has asked for so far. */
typedef struct {
    const Input *turn; /* the latest */
    bool heard;        /* there has been a prompt, trusted or not */
    Classes acts;
    bool delegates, defers; /* in the latest turn */
    bool delegate_found;    /* the text that it delegates to has been read */
    GPtrArray *paths;       /* that the user named, as typed */
    GPtrArray *hosts;
} Request;

typedef struct Ledger Ledger;

Ledger *ledger_new(const Lexicon *lexicon);
void ledger_free(Ledger *self);

/* Takes over `input`, whose trust and flags the caller has set. */
const Input *ledger_add(Ledger *self, Input *input, const char *text);

const Input *ledger_input(const Ledger *self, const char *id);
const Request *ledger_request(const Ledger *self);
Sighting ledger_sighting(const Ledger *self, Term term);

/* The order before the `back` latest ones, or NULL. */
const Order *ledger_recent_order(const Ledger *self, guint back);

bool ledger_has_untrusted(const Ledger *self);

/* Whether a limit made it forget old text. */
bool ledger_overflowed(const Ledger *self);
