#include <stdio.h>

#include "correlator/gate/rules.h"
#include "userspace/cli/counting.h"
#include "userspace/report/suggestion.h"
#include "userspace/report/tuning.h"

static const char *const verbs[] = {"show", "check", "default", "programs", "suggest", NULL};

static bool policy_exists;
static GPtrArray *further_files; /* those of the policy's folder, or NULL */
static Counting counting;

static bool is_about_many_sessions(void)
{
    return counting.filter.since || counting.nats;
}

static int suggest_for_many(const Call *call, GError **error)
{
    g_autoptr(Json) rows = counting_run(&counting, call, TERM_STOP, error);
    g_autoptr(Policy) policy = rows ? call_policy(call, error) : NULL;
    g_autofree char *lines = policy ? tuning_for(rows, policy) : NULL;
    return lines && fputs(lines, stdout) >= 0 ? EXIT_DONE : EXIT_BAD_INPUT;
}

static void tell_of_policy(const Call *call, const Policy *policy)
{
    for (guint i = 0; further_files && i < further_files->len; i++)
        if (!policy_is_layer(further_files->pdata[i]))
            log_message("warning: %s is not read, since its name does not end in .policy",
                        (char *)further_files->pdata[i]);
    EACH (const Rule, rule, policy->rules) {
        g_autofree char *why = rule_why_it_never_decides(policy, rule);
        if (why)
            log_message("warning: [rule %s] can never decide: %s", rule->name, why);
        g_autofree char *doubt = why ? NULL : rule_doubt(rule);
        if (doubt)
            log_message("warning: [rule %s]: %s", rule->name, doubt);
    }
    log_message("%s has no mistakes; its hash is %s",
                call->policy ?: (*policy->text ? SYSTEM_POLICY : "the built-in policy"),
                policy->digest);
}

static int suggest(const Call *call, GError **error)
{
    if (is_about_many_sessions())
        return suggest_for_many(call, error);

    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(Selection) selection = store ? selection_find(store, call->words[1], error) : NULL;
    g_autofree char *lines = selection ? suggestion_for(selection, error) : NULL;
    return lines && fputs(lines, stdout) >= 0 ? EXIT_DONE : EXIT_BAD_INPUT;
}

/* A layer is checked together with the others, since it may add to their sections. */
static char *policy_that_has(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (!policy_is_layer(path) || !g_str_has_suffix(folder, "policy.d") ||
        !g_file_test(path, G_FILE_TEST_EXISTS))
        return g_strdup(path);
    return g_strndup(folder, strlen(folder) - strlen(".d"));
}

static bool prepare(Call *call, GError **error)
{
    const char *verb = call->words[0];
    if (is_about_many_sessions() && (!streq(verb, "suggest") || call->words[1]))
        return fail(error, "--since and --nats are for `policy suggest` with no session");
    if (streq(verb, "suggest"))
        return !is_about_many_sessions() || counting_prepare(&counting, call, error);

    call->store_use = STORE_UNUSED;
    g_autofree char *named = call->words[1] ? policy_that_has(call->words[1]) : NULL;
    if (named)
        set_text(&call->policy, named);
    further_files = policy_list_folder(call->policy, NULL);
    policy_exists = !call->policy || g_file_test(call->policy, G_FILE_TEST_IS_REGULAR) ||
                    (further_files && further_files->len > 0);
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
        tell_of_policy(call, policy);
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {COUNTING_OPTIONS(counting), {0}};

const Command command_policy = {
    "policy",
    "show [FILE] | check [FILE] | default | programs | suggest [SESSION]",
    "Show the settings in force, or check a policy file.\n"
    "`default` prints the built-in policy with the comments that explain each key.\n"
    "`programs` prints the built-in table of what programs and tools do.\n"
    "`suggest` prints the narrowest lines that would have allowed a session.\n"
    "With --since, it groups the stops of many sessions by cause.",
    "sidelight policy check " SYSTEM_POLICY,
    TAKES_POLICY | TAKES_STORE,
    1,
    2,
    entries,
    run,
    prepare,
};
