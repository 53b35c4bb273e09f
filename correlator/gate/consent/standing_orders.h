/* Searches all that the user has said for an order that still stands. */
#pragma once

#include "correlator/gate/consent/objects.h"

/* What is looked for. Both functions are given `data`. */
typedef struct {
    const Act *act;
    Fit (*fit)(const RequestClause *order, const void *data);
    bool (*is_forbidden)(const RequestClause *prohibition, const void *data);
    const void *data;
    Roles verbs;         /* "don't" with one of these and no object forbids it */
    bool takes_kind;     /* an order by kind alone counts, until the next task */
    bool takes_any_mood; /* `fit` is also given statements */
    guint after_input;   /* only inputs with a higher number count */
} OrderSearch;

/* The latest trusted input with an order that fits and has not lapsed, or NULL. */
const Input *standing_order_find(const GateQuery *query, const OrderSearch *search);
