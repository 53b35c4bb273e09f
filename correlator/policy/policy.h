/* The settings in force: default.policy, with a user's files laid over it. */
#pragma once

#include "correlator/policy/settings.h"

/* `text` may be NULL, or have several files: see layers.h. An error starts with "ORIGIN:LINE: ". */
Policy *policy_new(const char *text, const char *origin, GError **error);

/*
 * Like policy_new(), for the policy of a stored run. A bad line is skipped, because the earlier
 * release that stored it may have accepted it.
 */
Policy *policy_new_stored(const char *text, GError **error);

Policy *policy_ref(Policy *self);
void policy_unref(Policy *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Policy, policy_unref)

/* The built-in file, with its comments. */
const char *policy_default_text(void);

/* The built-in table of what programs and tools do, likewise. */
const char *policy_programs_text(void);

/* The sections [program …] that name a program, the user's last; or NULL. */
const GPtrArray *policy_programs(const Policy *self, const char *program);

/* Every setting in force, as a policy file. */
char *policy_describe(const Policy *self);

/* "enforce", "observe", or "mixed" if that depends on the agent. */
const char *policy_mode_name(const Policy *self);

/* The first profile whose name, which may hold *, matches the agent; else that of [agent]. */
const Profile *policy_profile(const Policy *self, const char *agent);

/* The section [secret NAME], which the defaults must have. */
const Secret *policy_secret(const Policy *self, const char *name);

/* The kind of secret that lies at `path`, or NULL. */
const Secret *policy_secret_at(const Policy *self, const char *path, const char *home);

/*
 * Like policy_secret_at(), but a folder such as ~/.aws counts as the secret that lies directly in
 * it.
 */
const Secret *policy_secret_in(const Policy *self, const char *path, const char *home);

/*
 * Whether the secret belongs to a known service, such as a cloud. Any program may take it to that
 * service's hosts.
 */
static inline bool secret_has_home(const Secret *secret)
{
    return secret->destinations->len > 0;
}

/* Whether a list of names, which may hold *, has one that matches. */
bool policy_lists(const GPtrArray *names, const char *name);

/* Whether the table of programs gives `program`, a name without its folder, that trait. */
static inline bool program_is(const Policy *policy, ProgramTrait trait, const char *program)
{
    return policy_lists(policy->commands.with_trait[trait], program);
}
