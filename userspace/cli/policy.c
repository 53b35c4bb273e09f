#include <stdio.h>

#include "userspace/cli/cli.h"
#include "userspace/report/suggestion.h"

static const char *const verbs[] = {"show", "check", "default", "programs", "suggest", NULL};

static bool policy_exists;

static int suggest(const Call *call, GError **error)
{
    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(Selection) selection = store ? selection_find(store, call->words[1], error) : NULL;
    g_autofree char *lines = selection ? suggestion_for(selection, error) : NULL;
    return lines && fputs(lines, stdout) >= 0 ? EXIT_DONE : EXIT_BAD_INPUT;
}

static bool prepare(Call *call, GError **error)
{
    const char *verb = call->words[0];
    if (streq(verb, "suggest"))
        return true;

    call->store_use = STORE_UNUSED;
    if (call->words[1])
        set_text(&call->policy, call->words[1]);
    policy_exists = g_file_test(call->policy ?: SYSTEM_POLICY, G_FILE_TEST_IS_REGULAR);
    return true;
}

static int run(const Call *call, GError **error)
{
    const char *verb = call->words[0];
    if (!check_verb(verb, verbs, error))
        return EXIT_BAD_INPUT;
    if (streq(verb, "default")) {
        fputs(policy_default_text(), stdout);
        return EXIT_DONE;
    }
    if (streq(verb, "programs")) {
        fputs(policy_programs_text(), stdout);
        return EXIT_DONE;
    }
    if (streq(verb, "suggest"))
        return suggest(call, error);
    g_autoptr(Policy) policy = call_policy(call, error);
    if (!policy && streq(verb, "check") && policy_exists) {
        log_message("%s", (*error)->message);
        g_clear_error(error);
        return EXIT_CHECK_FAILED;
    }
    g_autofree char *text = policy && streq(verb, "show") ? policy_describe(policy) : NULL;
    if (text)
        fputs(text, stdout);
    else if (policy)
        log_message("%s has no mistakes",
                    call->policy ?: (*policy->text ? SYSTEM_POLICY : "the built-in policy"));
    return EXIT_DONE;
}

const Command command_policy = {
    "policy",
    "show [FILE] | check [FILE] | default | programs | suggest [SESSION]",
    "Show the settings in force, or check a policy file.\n"
    "`default` prints the built-in policy with the comments that explain each key.\n"
    "`programs` prints the built-in table of what programs and tools do.\n"
    "`suggest` prints the narrowest lines that would have allowed a session.",
    "sidelight policy check " SYSTEM_POLICY,
    TAKES_POLICY | TAKES_STORE,
    1,
    2,
    NULL,
    run,
    prepare,
};
