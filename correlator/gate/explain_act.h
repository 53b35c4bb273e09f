/* Puts what an operation would do into words that a person can act on. */
#pragma once

#include "correlator/session/action.h"

/* A name as it is shown. A long one loses its middle, since its end tells most. */
char *explain_name(const char *name);

/* The words that follow "it would", in three parts, so that acts which differ only in their targets
 * can share the others. */
typedef struct {
    char *verb;    /* "destroy the table" */
    char *targets; /* "orders"; may be empty */
    char *rest;    /* " with psql, on host db.example"; may be empty */
} ActWording;

ActWording act_wording_new(const Action *action, const Assessment *assessment);
void act_wording_clear(ActWording *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ActWording, act_wording_clear)

/* The three parts as one text. */
char *act_wording_text(const ActWording *self);
