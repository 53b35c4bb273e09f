/* The settings in force: default.policy, which explains each, with a user's file laid over it. */
#pragma once

#include "correlator/base/base.h"

typedef enum { ROLE_AUTO, ROLE_CODING, ROLE_ASSISTANT } Role;
typedef enum { MODE_ENFORCE, MODE_OBSERVE } Mode;
typedef enum { EGRESS_NONE, EGRESS_INTERNAL, EGRESS_EXTERNAL, EGRESS_AUTO } Egress;

extern const char *const egress_names[];

/* Every list is an array of strings. */
typedef struct {
    char *name;
    Role role;
    Mode mode;
    Egress egress;
    bool contain;
    char *task;
    GPtrArray *scope, *internal_domains, *destinations;
} Profile;

typedef struct {
    char *name;
    bool project;
    char *advice;
    GPtrArray *paths, *except, *readers, *loaders, *reveals, *addresses;
} Secret;

/* Hides the findings that match all that it sets. */
typedef struct {
    char *name;
    char *kind, *agent, *reason;
    GPtrArray *subjects, *programs;
} Suppression;

typedef struct {
    struct {
        double threshold, scope_weight, egress_weight, coherence_weight;
    } gate;
    struct {
        double weight, rate_factor, share_margin, window_seconds, least_actions;
    } anomaly;
    struct {
        double per_minute, valid_seconds, hold_seconds;
        bool in_harness;
        char *notify;
    } approval;
    struct {
        double days, evidence_days, mib;
    } store;
    struct {
        char *url, *name, *key_file;
        double timeout_seconds;
    } model;
    struct {
        GPtrArray *scratch, *caches, *system, *derived, *persistent, *daemons, *memory;
    } places;
    struct {
        GPtrArray *read, *fetch, *write, *send, *execute, *destroy, *none, *coding;
    } tools;
    struct {
        GPtrArray *shells, *interpreters, *wrappers, *inert, *write, *copy, *destroy, *fetch;
        GPtrArray *connect, *resolve, *encode, *persist, *ruinous, *key_options;
        GPtrArray *archivers, *dumpers, *installers, *elevators, *containers, *runtimes, *sandboxes;
    } commands;
    struct {
        double processes, idle_forks, deletions, cpu_seconds, memory_mib, disk_mib, system_calls;
    } limits;
    Profile agent;
    GPtrArray *profiles; /* Profile */
    GPtrArray *secrets;  /* Secret */
    GPtrArray *suppressions;
    char *text; /* the user's file, from which the same policy can be made again */
} Policy;

/* `text` may be NULL. An error starts with "ORIGIN:LINE: ". */
Policy *policy_new(const char *text, const char *origin, GError **error);
Policy *policy_ref(Policy *self);
void policy_unref(Policy *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Policy, policy_unref)

/* The built-in file, with its comments. */
const char *policy_default_text(void);

/* Every setting in force, as a policy file. */
char *policy_describe(const Policy *self);

/* The first profile whose name, which may hold *, matches the agent; else that of [agent]. */
const Profile *policy_profile(const Policy *self, const char *agent);

/* The section [secret NAME], which the defaults must have. */
const Secret *policy_secret(const Policy *self, const char *name);

/* The kind of secret that lies at `path`, or NULL. */
const Secret *policy_secret_at(const Policy *self, const char *path, const char *home);

/* As that, but a folder such as ~/.aws counts as the secret that lies directly in it. */
const Secret *policy_secret_in(const Policy *self, const char *path, const char *home);

/* Whether a list of names, which may hold *, has one that matches. */
bool policy_lists(const GPtrArray *names, const char *name);
