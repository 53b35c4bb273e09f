/*
 * Reads what a user replies after a stop. An agreement is a message that holds nothing but agreeing
 * words, a request's id, and the act's own verb and targets. It is never told by the absence of a
 * "no": "ok wait, that is my only copy" is none.
 */
#pragma once

#include "correlator/session/action.h"
#include "correlator/session/context.h"
#include "correlator/text/request/vocabulary.h"

typedef struct {
    char *text;
    GPtrArray *ids;    /* of calls that the gate stopped, or of the kernel's refusals */
    GArray *others;    /* RequestWord: those that neither agree nor are an id */
    bool has_yes;      /* it has an agreeing word */
    bool has_firm_yes; /* one that can't be a mere acknowledgement, as "ok" and "continue" can */
    Cues cues;         /* of all its words */
    bool opens_with_yes;
    bool says_go_on;  /* it has one of the policy's `go_on` phrases */
    bool says_always; /* as in `always allow ID` */
    bool hesitates;   /* it has a negation or a question */
} UserReply;

/* NULL if the turn is too long to be a reply. */
UserReply *user_reply_read(const Context *context, const char *turn);
void user_reply_free(UserReply *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UserReply, user_reply_free)

/* Whether it agrees and says nothing else. */
bool user_reply_only_agrees(const UserReply *self);

/* Whether it may only take note of a stop, as "ok thanks", "okay..." and "continue" do. */
bool user_reply_only_acknowledges(const UserReply *self);

/* Whether it agrees, and its other words are only the verbs and all the targets of the stopped
 * call. */
bool user_reply_agrees_to(const UserReply *self, const Action *stopped);

/* Whether it orders the stopped act, but adds something that may be an objection. */
bool user_reply_remarks_on_order(const UserReply *self, const Action *stopped);
