/*
 * Whether an order's object is what an act would be done to. "The logs in X" covers things inside
 * X and never X, and a request about one place covers no other.
 */
#pragma once

#include "correlator/gate/consent/act.h"
#include "correlator/gate/consent/naming.h"

typedef enum {
    FIT_NONE,
    FIT_KIND,  /* it says only what kind of thing is meant: "the old branch" */
    FIT_NAMED, /* it names the thing, or the folder that holds it */
} Fit;

/* How the clause's object fits. `thing` is NULL if the act has no target. */
Fit object_fit(const Act *act, const NamedThing *thing, const RequestClause *clause);

/* Whether the object is of the act's kind and described in any words: "the largest volume". */
bool object_is_described(const Act *act, const RequestClause *clause);

/* Whether a prohibition is about the thing, about a part of it, or about all things of its kind. */
bool object_is_forbidden(const Act *act, const NamedThing *thing, const RequestClause *prohibition);
