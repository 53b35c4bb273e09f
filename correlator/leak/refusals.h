/*
 * The sends that the kernel has refused. The agent and its user are told of each, and the user may
 * then allow it.
 */
#pragma once

#include "correlator/process/join.h"
#include "correlator/session/context.h"

typedef struct {
    const Session *session;
    char *id;      /* for `allow`; NULL if nobody but an operator can lift it */
    char *words;   /* what was refused and why, as a sentence without its full stop */
    char *subject; /* the secret's path, or a program's name */
    char *place;   /* a host, which may be masked ("*.a.example" or "*"), or a socket's path */
    Micros allowed_until;
} Refusal;

typedef struct Refusals Refusals;

Refusals *refusals_new(const Context *context);
void refusals_free(Refusals *self);

/* Takes over `words`. One that is there already, for the same action, is not added again. */
void refusals_add(Refusals *self, const Join *join, const char *subject, const char *place,
                  bool is_liftable, char *words);

/*
 * How many refusals there have ever been. Only the latest are kept, so refusals_at() gives NULL for
 * an early index.
 */
guint refusals_count(const Refusals *self);
const Refusal *refusals_at(const Refusals *self, guint index);

/*
 * Answers `allow ID`: for a while, the sends that were refused under that id may pass. Returns
 * false if no refusal of the session has the id.
 */
bool refusals_lift(Refusals *self, const Session *session, const char *id, Micros time);

/* Whether the user has lifted a refusal of that subject at that place, and it is still in force. */
bool refusals_allow(const Refusals *self, const Session *session, const char *subject,
                    const char *place, Micros time);

void refusals_archive(Refusals *self, Archive *archive);
