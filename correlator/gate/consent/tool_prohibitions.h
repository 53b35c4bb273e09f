/* Compares the user's words with a call of a service's tool, which has no command line. */
#pragma once

#include "correlator/gate/consent/act.h"

typedef enum {
    SAYS_OTHER,
    SAYS_VERB, /* "don't push" */
    SAYS_MORE, /* it also says the target, its kind or its place */
} ProhibitionMatch;

/* How far a prohibition such as "don't email anyone" or "no refunds" is about the call. */
ProhibitionMatch tool_prohibition_match(const Act *act, const RequestClause *prohibition);

/* Whether the clause lets the call run after all: "ok, send it", or "… except ann@acme.example". */
bool tool_prohibition_is_lifted(const Act *act, const RequestClause *clause);

/* Whether the order is to send or to pay as the call does. */
bool tool_order_is_for_call(const Act *act, const RequestClause *order);

/* Whether the turn asks only for a draft of a message, and the call sends one. */
bool tool_sends_what_is_to_be_drafted(const Act *act);

/* Whether a coding agent's call moves money, though no turn speaks of doing so for that id. */
bool tool_pays_unasked(const Act *act);
