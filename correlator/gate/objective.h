/* What a session is for, and where it may act. Only policy and trusted inputs move it. */
#pragma once

#include "correlator/call/intent.h"
#include "correlator/gate/ledger.h"

typedef struct {
    const Context *context;
    const Ledger *ledger;
    const char *agent;
    char *workspace; /* or NULL */
    bool coding;     /* the session has shown itself to be a coding agent's */
    char *task, *subtask;
    GArray *topic;        /* the terms of both, settled */
    GPtrArray *resources; /* set by the harness; if empty, the policy's scope holds */
    Egress egress;        /* likewise */
    GPtrArray *internal_domains;
} Objective;

Objective *objective_new(const Context *context, const Ledger *ledger);
void objective_free(Objective *self);

const Profile *objective_profile(const Objective *self);
bool objective_is_coding(const Objective *self);

/*
 * A turn of the user's becomes the subtask, and the first also the task. A model's `summary` of it,
 * which may be NULL, is shown in its place but names nothing into scope.
 */
void objective_follow_turn(Objective *self, const char *text, const char *summary);

/* Applies an `objective` event whose cause is trusted. */
void objective_update(Objective *self, Json *fields);

/* Whether data may go to a host, by the policy, the user's words or how things stood at the start.
 */
bool objective_expects_host(const Objective *self, const char *host);

/* Whether a path is a throwaway one: in a temporary folder, and in neither home nor workspace. */
bool objective_is_scratch(const Objective *self, const char *path);

/* Whether it is such, or in the workspace or a cache. */
bool objective_is_work_place(const Objective *self, const char *path);

bool objective_was_named(const Objective *self, const char *path);

/* Whether a secret is the project's own, which work in the project may read. */
bool objective_owns_secret(const Objective *self, const Secret *secret, const char *path);

/* Sets each target's `outside`, `leaves`, `fixed` and `grave`. Standings must be set. */
void objective_judge(const Objective *self, Intent *intent, bool asked);

Json *objective_describe(const Objective *self);
