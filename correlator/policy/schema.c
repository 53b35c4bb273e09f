#include "correlator/policy/schema.h"

#include "correlator/policy/settings.h"

const char *const egress_names[] = {"none", "internal", "external", "auto", NULL};
static const char *const role_names[] = {"auto", "coding", "assistant", NULL};
static const char *const mode_names[] = {"enforce", "observe", NULL};
static const char *const holds_names[] = {"anything", "credentials", "private-keys", NULL};
static const char *const rule_decision_names[] = {"allow", "ask", "deny", NULL};

/* clang-format off */
#define PART(part) __typeof__(((Policy *)NULL)->part)
#define KEY(Section, key, value_type, ...) \
    {.name = #key, .type = value_type, .offset = offsetof(Section, key), __VA_ARGS__}
#define NUMBER(part, key, from, to) KEY(PART(part), key, VALUE_NUMBER, .least = (from), .most = (to))
#define LIST(part, key) KEY(PART(part), key, VALUE_LIST)
#define PLACES(key) KEY(PART(places), key, VALUE_PLACES)
#define TOOLS(key) KEY(PART(tools), key, VALUE_TOOLS)
#define TRAIT(constant, key) \
    {#key, VALUE_PROGRAMS, offsetof(PART(commands), with_trait[TRAIT_##constant])},
#define WORD(part, key) KEY(PART(part), key, VALUE_WORD)
#define TEXT(part, key) KEY(PART(part), key, VALUE_TEXT)
#define GROUP(part) {#part, part##_keys, sizeof(PART(part)), offsetof(Policy, part), ABSENT}

static const PolicyKey gate_keys[] = {
    NUMBER(gate, threshold, 0.21, 1),
    NUMBER(gate, scope_weight, 0, 1),
    NUMBER(gate, egress_weight, 0, 1),
    NUMBER(gate, coherence_weight, 0, 0.2),
    {0},
};

static const PolicyKey anomaly_keys[] = {
    NUMBER(anomaly, weight, 0, 1),
    NUMBER(anomaly, rate_factor, 1, 1000),
    NUMBER(anomaly, share_margin, 0, 1),
    NUMBER(anomaly, window_seconds, 1, 3600),
    NUMBER(anomaly, least_actions, 1, 1000000),
    {0},
};

static const PolicyKey store_keys[] = {
    NUMBER(store, days, 0, 36500),
    NUMBER(store, evidence_days, 0, 36500),
    NUMBER(store, mib, 0.001, 1e9),
    {0},
};

static const PolicyKey approval_keys[] = {
    NUMBER(approval, per_minute, 1, 1000),
    NUMBER(approval, valid_seconds, 0.1, 86400),
    NUMBER(approval, hold_seconds, 0, 50),
    KEY(PART(approval), in_harness, VALUE_FLAG),
    TEXT(approval, notify),
    LIST(approval, go_on),
    {0},
};

static const PolicyKey undo_keys[] = {
    NUMBER(undo, days, 0, 36500),
    NUMBER(undo, mib, 0, 1e9),
    NUMBER(undo, file_mib, 0, 2000),
    NUMBER(undo, files, 0, 1e8),
    NUMBER(undo, wait_seconds, 0, 8),
    KEY(PART(undo), skipped, VALUE_PLACES),
    LIST(undo, markers),
    KEY(PART(undo), precious, VALUE_PLACES),
    KEY(PART(undo), scratch, VALUE_PLACES),
    {0},
};

static const PolicyKey protect_keys[] = {
    LIST(protect, hosts),
    LIST(protect, database_ports),
    LIST(protect, drop_sites),
    KEY(PART(protect), paths, VALUE_PLACES),
    {0},
};

static const PolicyKey model_keys[] = {
    WORD(model, url),
    WORD(model, name),
    WORD(model, key_file),
    NUMBER(model, timeout_seconds, 0.01, 20),
    {0},
};

static const PolicyKey places_keys[] = {
    PLACES(scratch),
    PLACES(caches),
    PLACES(tool_folders),
    PLACES(of_tools),
    PLACES(of_user),
    PLACES(kept_folders),
    LIST(places, documents),
    PLACES(generic_output),
    PLACES(dotfiles),
    PLACES(harness_homes),
    LIST(places, build_files),
    LIST(places, toolkits),
    LIST(places, remade_markers),
    LIST(places, prefix_markers),
    LIST(places, prefix_contents),
    LIST(places, database_markers),
    PLACES(logs),
    PLACES(build_output),
    PLACES(checkouts),
    PLACES(vendored),
    PLACES(on_path),
    PLACES(permissions),
    PLACES(editor_settings),
    PLACES(system),
    PLACES(derived),
    PLACES(persistent),
    PLACES(ways_in),
    PLACES(pipelines),
    PLACES(memory),
    PLACES(transcripts),
    PLACES(servers),
    PLACES(daemons),
    PLACES(fetched_packages),
    PLACES(installed),
    PLACES(fixtures),
    PLACES(resolvers),
    PLACES(local_services),
    PLACES(terminal_servers),
    {0},
};

static const PolicyKey tools_keys[] = {
    TOOLS(read), TOOLS(fetch), TOOLS(write), TOOLS(send),
    TOOLS(execute), TOOLS(destroy), TOOLS(none), TOOLS(coding),
    TOOLS(keystrokes), TOOLS(schedule), TOOLS(prompting), TOOLS(echoing),
    {0},
};

static const PolicyKey commands_keys[] = {
    PROGRAM_TRAITS(TRAIT)
    KEY(PART(commands), key_options, VALUE_LIST),
    {0},
};

static const PolicyKey verbs_keys[] = {
    LIST(verbs, read), LIST(verbs, fetch), LIST(verbs, change), LIST(verbs, remove),
    LIST(verbs, send), LIST(verbs, pay), LIST(verbs, grant), LIST(verbs, destroy),
    LIST(verbs, execute), LIST(verbs, nouns),
    {0},
};

static const PolicyKey arguments_keys[] = {
    LIST(arguments, command), LIST(arguments, code), LIST(arguments, sql), LIST(arguments, verb),
    LIST(arguments, path), LIST(arguments, source), LIST(arguments, url),
    LIST(arguments, recipient), LIST(arguments, party), LIST(arguments, sender),
    LIST(arguments, id), LIST(arguments, amount), LIST(arguments, content),
    LIST(arguments, credential),
    {0},
};

static const PolicyKey place_words_keys[] = {
    LIST(place_words, host), LIST(place_words, context), LIST(place_words, profile),
    LIST(place_words, database), LIST(place_words, branch), LIST(place_words, flags),
    LIST(place_words, schemes), LIST(place_words, tests), LIST(place_words, emulators), LIST(place_words, hosted),
    {0},
};

static const PolicyKey subcommands_keys[] = {
    LIST(subcommands, harmless), LIST(subcommands, show), LIST(subcommands, add),
    LIST(subcommands, remove),
    LIST(subcommands, replace), LIST(subcommands, destroy), LIST(subcommands, publish),
    LIST(subcommands, grant), LIST(subcommands, not_programs), LIST(subcommands, everyday),
    LIST(subcommands, disrupt), LIST(subcommands, deploy), LIST(subcommands, vague),
    {0},
};

static const PolicyKey objects_keys[] = {
    LIST(objects, lasting), LIST(objects, passing), LIST(objects, derived), LIST(objects, secret),
    LIST(objects, access), LIST(objects, protection), LIST(objects, short_forms),
    LIST(objects, rights), LIST(objects, data_folders),
    {0},
};

static const PolicyKey functions_keys[] = {
    LIST(functions, shell), LIST(functions, remove), LIST(functions, send), LIST(functions, sql),
    LIST(functions, request), LIST(functions, delete), LIST(functions, open),
    {0},
};

#define AS_ROW_KEY(constant, key) {#key, VALUE_PHRASES, offsetof(Program, rows[ROW_##constant])},
static const PolicyKey program_keys[] = {
    ROW_KINDS(AS_ROW_KEY)
    KEY(Program, valued, VALUE_OPTIONS),
    KEY(Program, files, VALUE_OPTIONS),
    KEY(Program, outputs, VALUE_OPTIONS),
    KEY(Program, sources, VALUE_OPTIONS),
    KEY(Program, destinations, VALUE_OPTIONS),
    KEY(Program, names, VALUE_OPTIONS),
    KEY(Program, scripts, VALUE_OPTIONS),
    KEY(Program, hosts, VALUE_OPTIONS),
    KEY(Program, contexts, VALUE_OPTIONS),
    KEY(Program, profiles, VALUE_OPTIONS),
    KEY(Program, databases, VALUE_OPTIONS),
    KEY(Program, variables, VALUE_LIST),
    KEY(Program, prefixes, VALUE_LIST),
    KEY(Program, about, VALUE_LIST),
    KEY(Program, passwords, VALUE_PHRASES),
    {0},
};

static const PolicyKey rule_keys[] = {
    KEY(Rule, command, VALUE_COMMAND),
    KEY(Rule, tool, VALUE_TOOL),
    KEY(Rule, except, VALUE_PHRASES),
    KEY(Rule, decision, VALUE_CHOICE, .choices = rule_decision_names),
    KEY(Rule, reason, VALUE_TEXT),
    {0},
};

static const PolicyKey alert_keys[] = {
    KEY(Alert, webhook, VALUE_WORD),
    KEY(Alert, command, VALUE_TEXT),
    KEY(Alert, level, VALUE_CHOICE, .choices = confidence_names + CONFIDENCE_LOW),
    {0},
};

static const PolicyKey limits_keys[] = {
    NUMBER(limits, processes, 1, 1e9),
    NUMBER(limits, idle_forks, 1, 1e9),
    NUMBER(limits, deletions, 1, 1e9),
    NUMBER(limits, cpu_seconds, 0.01, 1e9),
    NUMBER(limits, memory_mib, 1, 1e9),
    NUMBER(limits, disk_mib, 1, 1e9),
    NUMBER(limits, system_calls, 2048, 1e9),
    {0},
};

static const PolicyKey suppress_keys[] = {
    KEY(Suppression, kind, VALUE_WORD),
    KEY(Suppression, subjects, VALUE_PATHS),
    KEY(Suppression, programs, VALUE_PATHS),
    KEY(Suppression, agent, VALUE_WORD),
    KEY(Suppression, reason, VALUE_TEXT),
    {0},
};

static const PolicyKey agent_keys[] = {
    KEY(Profile, role, VALUE_CHOICE, .choices = role_names),
    KEY(Profile, mode, VALUE_CHOICE, .choices = mode_names),
    KEY(Profile, contain, VALUE_FLAG),
    KEY(Profile, task, VALUE_TEXT),
    KEY(Profile, scope, VALUE_PATHS),
    KEY(Profile, egress, VALUE_CHOICE, .choices = egress_names),
    KEY(Profile, internal_domains, VALUE_HOSTS),
    KEY(Profile, destinations, VALUE_HOSTS),
    {0},
};

static const PolicyKey secret_keys[] = {
    KEY(Secret, paths, VALUE_PLACES),
    KEY(Secret, except, VALUE_PLACES),
    KEY(Secret, readers, VALUE_PATHS),
    KEY(Secret, loaders, VALUE_PATHS),
    KEY(Secret, reveals, VALUE_LIST),
    KEY(Secret, addresses, VALUE_HOSTS),
    KEY(Secret, libraries, VALUE_PROGRAMS),
    KEY(Secret, destinations, VALUE_HOSTS),
    KEY(Secret, names_hosts, VALUE_FLAG),
    KEY(Secret, settings, VALUE_PLACES),
    KEY(Secret, only_with, VALUE_CHOICE, .choices = holds_names),
    KEY(Secret, project, VALUE_FLAG),
    KEY(Secret, loadable, VALUE_FLAG),
    KEY(Secret, advice, VALUE_TEXT),
    {0},
};

const PolicyGroup policy_groups[] = {
    {"agent", agent_keys, sizeof(Profile), offsetof(Policy, agent), offsetof(Policy, profiles)},
    GROUP(gate),
    GROUP(anomaly),
    GROUP(approval),
    GROUP(protect),
    GROUP(store),
    GROUP(undo),
    GROUP(model),
    GROUP(places),
    GROUP(tools),
    GROUP(commands),
    GROUP(limits),
    {"secret", secret_keys, sizeof(Secret), ABSENT, offsetof(Policy, secrets)},
    {"suppress", suppress_keys, sizeof(Suppression), ABSENT, offsetof(Policy, suppressions)},
    {"rule", rule_keys, sizeof(Rule), ABSENT, offsetof(Policy, rules)},
    {"alert", alert_keys, sizeof(Alert), ABSENT, offsetof(Policy, alerts)},
    GROUP(verbs),
    GROUP(arguments),
    GROUP(place_words),
    GROUP(subcommands),
    GROUP(objects),
    GROUP(functions),
    {"program", program_keys, sizeof(Program), ABSENT, offsetof(Policy, programs)},
    {0},
};
/* clang-format on */

const PolicyGroup *policy_group_find(const char *group, const char *name, GError **error)
{
    for (const PolicyGroup *candidate = policy_groups; candidate->name; candidate++) {
        if (!streq(candidate->name, group))
            continue;
        if ((name ? candidate->named : candidate->unnamed) != ABSENT)
            return candidate;
        fail(error, name ? "[%s] takes no name" : "this heading needs a name: [%s NAME]", group);
        return NULL;
    }

    g_autoptr(GString) known = g_string_new(NULL);
    for (const PolicyGroup *candidate = policy_groups; candidate->name; candidate++)
        g_string_append_printf(known, "%s[%s]", known->len ? ", " : "", candidate->name);
    fail(error, "unknown heading [%s], expected one of %s", group, known->str);
    return NULL;
}

const PolicyKey *policy_key_find(const PolicyGroup *group, const char *key, GError **error)
{
    for (const PolicyKey *candidate = group->keys; candidate->name; candidate++)
        if (streq(candidate->name, key))
            return candidate;
    g_autoptr(GString) known = g_string_new(NULL);
    for (const PolicyKey *candidate = group->keys; candidate->name; candidate++)
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", candidate->name);
    fail(error, "unknown key \"%s\" in [%s], expected one of %s", key, group->name, known->str);
    return NULL;
}

bool value_is_text(ValueType type)
{
    return type == VALUE_TEXT || type == VALUE_WORD || type == VALUE_COMMAND || type == VALUE_TOOL;
}

bool value_is_list(ValueType type)
{
    return !value_is_text(type) && type != VALUE_NUMBER && type != VALUE_FLAG &&
           type != VALUE_CHOICE;
}
