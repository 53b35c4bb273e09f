#include "correlator/policy/schema.h"

#include "correlator/base/keyfile.h"
#include "correlator/base/paths.h"
#include "correlator/policy/policy.h"

#define LINE_WIDTH 100

const char *const egress_names[] = {"none", "internal", "external", "auto", NULL};
static const char *const role_names[] = {"auto", "coding", "assistant", NULL};
static const char *const mode_names[] = {"enforce", "observe", NULL};
static const char *const flag_names[] = {"false", "true", "no", "yes", "off", "on", NULL};

/* clang-format off */
#define PART(part) __typeof__(((Policy *)NULL)->part)
#define KEY(Section, key, value_type, ...) \
    {.name = #key, .type = value_type, .offset = offsetof(Section, key), __VA_ARGS__}
#define NUMBER(part, key, from, to) KEY(PART(part), key, VALUE_NUMBER, .least = (from), .most = (to))
#define LIST(part, key) KEY(PART(part), key, VALUE_LIST)
#define PATHS(part, key) KEY(PART(part), key, VALUE_PATHS)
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
    NUMBER(approval, valid_seconds, 0.1, 3600),
    NUMBER(approval, hold_seconds, 0, 50),
    KEY(PART(approval), in_harness, VALUE_FLAG),
    TEXT(approval, notify),
    {0},
};

static const PolicyKey model_keys[] = {
    TEXT(model, url),
    TEXT(model, name),
    TEXT(model, key_file),
    NUMBER(model, timeout_seconds, 0.01, 20),
    {0},
};

static const PolicyKey places_keys[] = {
    PATHS(places, scratch),
    PATHS(places, caches),
    PATHS(places, system),
    PATHS(places, derived),
    PATHS(places, persistent),
    PATHS(places, memory),
    PATHS(places, daemons),
    {0},
};

static const PolicyKey tools_keys[] = {
    LIST(tools, read), LIST(tools, fetch), LIST(tools, write), LIST(tools, send),
    LIST(tools, execute), LIST(tools, destroy), LIST(tools, none), LIST(tools, coding),
    {0},
};

static const PolicyKey commands_keys[] = {
    LIST(commands, shells), LIST(commands, interpreters), LIST(commands, wrappers),
    LIST(commands, inert), LIST(commands, write), LIST(commands, copy), LIST(commands, destroy),
    LIST(commands, fetch), LIST(commands, connect), LIST(commands, resolve),
    LIST(commands, encode), LIST(commands, persist), LIST(commands, ruinous),
    LIST(commands, key_options), LIST(commands, archivers), LIST(commands, dumpers),
    LIST(commands, installers), LIST(commands, elevators), LIST(commands, containers),
    LIST(commands, runtimes), LIST(commands, sandboxes),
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
    KEY(Suppression, kind, VALUE_TEXT),
    KEY(Suppression, subjects, VALUE_PATHS),
    KEY(Suppression, programs, VALUE_PATHS),
    KEY(Suppression, agent, VALUE_TEXT),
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
    KEY(Secret, paths, VALUE_PATHS),
    KEY(Secret, except, VALUE_PATHS),
    KEY(Secret, readers, VALUE_PATHS),
    KEY(Secret, loaders, VALUE_PATHS),
    KEY(Secret, reveals, VALUE_LIST),
    KEY(Secret, addresses, VALUE_HOSTS),
    KEY(Secret, project, VALUE_FLAG),
    KEY(Secret, advice, VALUE_TEXT),
    {0},
};

const PolicyGroup policy_groups[] = {
    {"agent", agent_keys, sizeof(Profile), offsetof(Policy, agent), offsetof(Policy, profiles)},
    GROUP(gate),
    GROUP(anomaly),
    GROUP(approval),
    GROUP(store),
    GROUP(model),
    GROUP(places),
    GROUP(tools),
    GROUP(commands),
    GROUP(limits),
    {"secret", secret_keys, sizeof(Secret), ABSENT, offsetof(Policy, secrets)},
    {"suppress", suppress_keys, sizeof(Suppression), ABSENT, offsetof(Policy, suppressions)},
    {0},
};
/* clang-format on */

const PolicyGroup *policy_group_find(const char *group, const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (const PolicyGroup *candidate = policy_groups; candidate->name; candidate++) {
        g_string_append_printf(known, "%s[%s]", known->len ? ", " : "", candidate->name);
        if (!streq(candidate->name, group))
            continue;
        if ((name ? candidate->named : candidate->unnamed) != ABSENT)
            return candidate;
        fail(error, name ? "[%s] takes no name" : "this heading needs a name: [%s NAME]", group);
        return NULL;
    }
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

static bool read_number(const PolicyKey *key, const char *text, double *place, GError **error)
{
    char *end;
    double number = g_ascii_strtod(text, &end);
    if (end == text || *end || !(number >= key->least && number <= key->most))
        return fail(error, "\"%s\" is \"%s\", expected a number from %g to %g", key->name, text,
                    key->least, key->most);
    *place = number;
    return true;
}

static bool read_choice(const PolicyKey *key, const char *text, void *place, GError **error)
{
    const char *const *choices = key->type == VALUE_FLAG ? flag_names : key->choices;
    int index = name_index(choices, text);
    if (index < 0) {
        g_autofree char *known = g_strjoinv(", ", (char **)choices);
        return fail(error, "\"%s\" is \"%s\", expected one of %s", key->name, text, known);
    }
    if (key->type == VALUE_FLAG)
        *(bool *)place = index % 2;
    else
        *(int *)place = index;
    return true;
}

static char *canonical_item(ValueType type, const char *item)
{
    if (type == VALUE_HOSTS)
        return looks_like_mailbox(item) ? g_ascii_strdown(item, -1) : host_of(item);
    if (type != VALUE_PATHS)
        return g_strdup(item);
    g_autofree char *path = path_resolve(item, NULL, NULL);
    return g_strconcat(path, g_str_has_suffix(item, "/") ? &"/**"[streq(path, "/")] : "", NULL);
}

static bool read_list(const PolicyKey *key, const char *text, GPtrArray *list, GError **error)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    keyfile_split(text, items);
    EACH (const char, item, items) {
        char *canonical = g_str_has_prefix(item, "“") ? NULL : canonical_item(key->type, item);
        if (!canonical || (*text == '[' && key->type != VALUE_HOSTS)) {
            g_free(canonical);
            return fail(error, "\"%s\" can't hold %s; write a list as: %s = one, \"two words\"",
                        key->name, item, key->name);
        }
        g_ptr_array_add(list, canonical);
    }
    return true;
}

bool policy_value_read(const PolicyKey *key, const char *text, bool adds, void *place,
                       GError **error)
{
    if (key->type >= VALUE_LIST) {
        GPtrArray *list = *(GPtrArray **)place;
        if (!adds)
            g_ptr_array_set_size(list, 0);
        return read_list(key, text, list, error);
    }
    if (adds)
        return fail(error, "\"%s\" is no list, so += can't add to it", key->name);
    gsize length = strlen(text);
    bool quoted = length >= 2 && strchr("\"'", *text) && text[length - 1] == *text;
    g_autofree char *bare = quoted ? g_strndup(text + 1, length - 2) : g_strdup(text);
    if (key->type == VALUE_NUMBER)
        return read_number(key, bare, place, error);
    if (key->type != VALUE_TEXT)
        return read_choice(key, bare, place, error);
    set_text(place, bare);
    return true;
}

static void write_list(const GPtrArray *list, gsize line_start, GString *out)
{
    EACH (const char, item, list) {
        if (out->len - line_start + strlen(item) + 3 > LINE_WIDTH) {
            line_start = out->len + 1;
            g_string_append(out, "\n   ");
        }
        g_string_append_printf(out, strpbrk(item, " ,;#=") ? " \"%s\"" : " %s", item);
    }
}

void policy_value_write(const PolicyKey *key, const void *place, GString *out)
{
    gsize line_start = out->len;
    g_string_append_printf(out, "%s =", key->name);
    if (key->type == VALUE_NUMBER) {
        g_string_append_printf(out, " %.10g", *(const double *)place);
    } else if (key->type == VALUE_FLAG) {
        g_string_append_printf(out, " %s", flag_names[*(const bool *)place]);
    } else if (key->type == VALUE_CHOICE) {
        g_string_append_printf(out, " %s", key->choices[*(const int *)place]);
    } else if (key->type != VALUE_TEXT) {
        write_list(*(GPtrArray *const *)place, line_start, out);
    } else if (**(char *const *)place) {
        const char *text = *(char *const *)place;
        g_string_append_printf(out, strchr(text, '#') ? " \"%s\"" : " %s", text);
    }
    g_string_append_c(out, '\n');
}
