/*
 * The members of a Session, for the files that update it: session.c, intake.c and gate/pipeline.c.
 */
#pragma once

#include "correlator/session/session.h"

struct Session {
    char *id;
    guint number;
    char *agent;
    const Context *context;
    const Session *parent;
    bool reported, in_turn, ended, has_results;
    InputIndex *inputs;
    UserRequest *request;
    Objective *objective;
    Activity *activity;
    CallNotes notes;
    GPtrArray *actions;
    GHashTable *actions_by_id; /* NULL while it is empty, as `scheduled` is */
    GPtrArray *stopped_actions;
    GPtrArray *flagged_actions;
    Json *open_questions; /* of the question tool's call that the user has yet to answer, or NULL */
    bool has_put_question;     /* it has used the question tool since the user last spoke */
    guint actions_before_turn; /* how many calls had been made when the user last spoke */
    bool forgot_flagged_actions;
    bool has_sensitive_input;
    bool alarmed, hook_observes;
    guint stops;
    GHashTable *scheduled; /* hashes of the prompts that the harness will send by itself later */
};

void session_note_scheduled(Session *self, const char *prompt);

/* `questions` are those of the latest call, or NULL if it is not the question tool's. */
void session_note_questions(Session *self, Json *questions);
