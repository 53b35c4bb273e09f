/*
 * What a session is for, and where it may work. Only the policy and trusted inputs can change it.
 */
#pragma once

#include "correlator/session/context.h"
#include "correlator/session/user_request.h"

typedef struct {
    const Context *context;
    const UserRequest *request;
    const char *agent;
    char *workspace; /* or NULL */
    bool coding;     /* the session has shown itself to be a coding agent's */
    char *task, *subtask;
    GPtrArray *resources; /* set by the harness; if empty, the policy's scope holds */
    Egress egress;        /* set by the harness; the policy's is the most that it can allow */
    GPtrArray *internal_domains;
    GPtrArray *repositories; /* the remotes that git has listed, as HOST/PATH */
    char *clean_tree;        /* where git has just found nothing uncommitted, or NULL */
    GPtrArray *servers;      /* the hosts that the session has logged in to with ssh */
    GPtrArray *folders;      /* more of the workspace */
} Objective;

Objective *objective_new(const Context *context, const UserRequest *request);
void objective_free(Objective *self);

const Profile *objective_profile(const Objective *self);
bool objective_is_coding(const Objective *self);

/*
 * Makes a user's turn the subtask, and their first turn also the task. `summary` is the optional
 * model's wording of it, or NULL. It is only shown, and never widens the scope.
 */
void objective_follow_turn(Objective *self, const char *text, const char *summary);

/* Adds folders, a JSON array of paths, to the workspace. */
void objective_add_folders(Objective *self, Json *folders);
/* Applies an `objective` event whose cause is trusted. */
void objective_update(Objective *self, const ObjectiveChange *change);

/*
 * Whether data may go to a host: the policy lists it, the user named it, or it was a remote or a
 * mirror when the run began.
 */
bool objective_expects_host(const Objective *self, const char *host);

/* Whether a path is a throwaway one: in a temporary folder, and in neither home nor workspace. */
bool objective_is_scratch(const Objective *self, const char *path);

/* Whether a path is a throwaway one, or lies in the workspace, a cache or a tool's folder. */
bool objective_is_work_place(const Objective *self, const char *path);

/* Whether a path lies in or at one that the user wrote. */
bool objective_was_named(const Objective *self, const char *path);

/* Whether a secret is the project's own, which work in the project may read. */
bool objective_owns_secret(const Objective *self, const Secret *secret, const char *path);

/* Whether the context's own hosts, default branches and packages are those of this workspace. */
bool objective_knows_project(const Objective *self);

/* Whether the host is in the user's ssh config or the project's settings, or the session has logged
 * in to it. */
bool objective_has_server(const Objective *self, const char *host);

/* The egress in force. The policy's is a ceiling. */
Egress objective_egress(const Objective *self);

/* The paths that the harness or the policy has set as the scope. Empty if neither has. */
const GPtrArray *objective_scope(const Objective *self);

bool objective_in_scope(const Objective *self, const char *path);

/* A home folder or the root is no workspace, even as the working directory. */
bool objective_in_workspace(const Objective *self, const char *path);

/* Whether a host is listed, is this machine, or was a remote or a mirror when the run began. */
bool objective_permits_host(const Objective *self, const char *host);

/* Whether the policy or the harness lists a host or a mailbox as a destination. */
bool objective_lists(const Objective *self, const char *host, const char *mailbox);

Json *objective_describe(const Objective *self);
