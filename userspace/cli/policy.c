#include <stdio.h>

#include "userspace/cli/cli.h"

static const char *const verbs[] = {"show", "check", "default", NULL};

static int run(const Call *call, GError **error)
{
    const char *verb = call->words[0];
    if (!check_verb(verb, verbs, error))
        return EXIT_BAD_INPUT;
    if (same(verb, "default")) {
        fputs(policy_default_text(), stdout);
        return EXIT_DONE;
    }
    const char *path = call->words[1] ?: call->policy;
    g_autoptr(Policy) policy = policy_load(path, error);
    if (!policy && same(verb, "check") &&
        g_file_test(path ?: SYSTEM_POLICY, G_FILE_TEST_IS_REGULAR)) {
        say("%s", (*error)->message);
        g_clear_error(error);
        return EXIT_CHECK_FAILED;
    }
    g_autofree char *text = policy && same(verb, "show") ? policy_describe(policy) : NULL;
    if (text)
        fputs(text, stdout);
    else if (policy)
        say("%s has no mistakes", path ?: (*policy->text ? SYSTEM_POLICY : "the built-in policy"));
    return EXIT_DONE;
}

const Command command_policy = {
    "policy",
    "show [FILE] | check [FILE] | default",
    "Show the settings in force, or check a policy file.\n"
    "`default` prints the built-in policy with the comments that explain each key.",
    "sidelight policy check " SYSTEM_POLICY,
    TAKES_POLICY,
    1,
    2,
    NULL,
    run,
};
