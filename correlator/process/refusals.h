/*
 * What Sidelight has refused while a call ran: a send, a command or a change to a file. The agent
 * and its user are told of each, and the user may then allow it.
 */
#pragma once

#include "correlator/process/join.h"
#include "correlator/session/context.h"

typedef enum {
    REFUSAL_SEND,
    REFUSAL_PUSH,
    REFUSAL_VALUE, /* it was hidden from the model, which has been told so */
    REFUSAL_COMMAND,
    REFUSAL_FILE,
    REFUSAL_TOO_LATE, /* harm that could not be stopped; it is told in the same way */
    REFUSAL_LOSS,     /* likewise, but undo can take it back; its place is the id for that */
    REFUSAL_KIND_COUNT,
} RefusalKind;

/* An act is known by its subject and its place. Allowing it allows just those again. */
typedef struct {
    RefusalKind kind;
    const char *subject; /* a secret's path, a program's name, or a command's act */
    const char *place;   /* a host, which may be masked ("*.a.example" or "*"), or a path */
    bool is_liftable;
    Json *grants; /* those that `always allow` would make, or NULL */
} RefusedAct;

typedef struct {
    const Session *session;
    RefusalKind kind;
    char *id;    /* for `allow`; NULL if nobody but an operator can lift it */
    char *words; /* what was refused and why, as a sentence without its full stop */
    char *subject, *place;
    Json *grants;
    Micros allowed_until;
} Refusal;

typedef struct Refusals Refusals;

Refusals *refusals_new(const Context *context);
void refusals_free(Refusals *self);

/* Takes over `words`. One that is there already, for the same action, is returned instead. */
const Refusal *refusals_add(Refusals *self, const Join *join, RefusedAct act, char *words);

/*
 * How many refusals there have ever been. Only the latest are kept, so refusals_at() gives NULL for
 * an early index.
 */
guint refusals_count(const Refusals *self);
const Refusal *refusals_at(const Refusals *self, guint index);

/*
 * Answers `allow ID`: for a while, the acts that were refused under that id may pass. Returns
 * false if no refusal of the session has the id. Their grants are appended to `grants`, unless
 * that is NULL.
 */
bool refusals_lift(Refusals *self, const Session *session, const char *id, Micros time,
                   Json *grants);

/* Whether any refusal of the session is lifted at that time. */
bool refusals_has_lifted(const Refusals *self, const Session *session, Micros time);

/* Puts the session's lifted refusals back in force. */
void refusals_restore(Refusals *self, const Session *session);

/* Whether the user has lifted a refusal of that subject at that place, and it is still in force. */
bool refusals_allow(const Refusals *self, const Session *session, const char *subject,
                    const char *place, Micros time);

void refusals_archive(Refusals *self, Archive *archive);
