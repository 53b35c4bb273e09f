#include "userspace/report/tuning.h"

#include "correlator/base/log.h"
#include "correlator/base/paths.h"
#include "correlator/base/shapes.h"
#include "correlator/gate/remedy.h"
#include "userspace/report/suggestion.h"

#define COMMANDS_SHOWN 3
#define SHARED_SERVICES "slack.com discord.com telegram.org google.com dropboxapi.com"

/* One cause. A fleet's texts come from its hosts, so each is checked before it goes into a line. */
typedef struct {
    Json *row;
    const char *type, *first, *second, *third;
    GPtrArray *commands; /* of an `act`: the rows of its command lines */
} StopCause;

static void cause_free(void *data)
{
    g_ptr_array_unref(((StopCause *)data)->commands);
    g_free(data);
}

static int most_felt_first(Json *one, Json *other)
{
    gint64 people =
        (gint64)items_count(field(other, "users")) - (gint64)items_count(field(one, "users"));
    gint64 more = people ?: field_int(other, "sessions") - field_int(one, "sessions");
    return (more > 0) - (more < 0);
}

static int compare_causes(const void *a, const void *b)
{
    return most_felt_first((*(const StopCause *const *)a)->row,
                           (*(const StopCause *const *)b)->row);
}

static int compare_rows(const void *a, const void *b)
{
    return most_felt_first(*(Json *const *)a, *(Json *const *)b);
}

/* The rows are sorted by their terms, so the command lines of an act follow it. */
static GPtrArray *list_causes(Json *rows)
{
    GPtrArray *causes = g_ptr_array_new_with_free_func(cause_free);
    StopCause *last = NULL;
    for (gsize i = 0; i < items_count(rows); i++) {
        Json *row = item_at(rows, i);
        Json *fields = field(row, "fields");
        StopCause cause = {row, text_at(fields, 0), text_at(fields, 1), text_at(fields, 2) ?: "",
                           text_at(fields, 3) ?: ""};
        if (last && streq(cause.type, "act") && *cause.second) {
            g_ptr_array_add(last->commands, row);
            continue;
        }
        cause.commands = g_ptr_array_new();
        g_ptr_array_add(causes, last = g_memdup2(&cause, sizeof cause));
    }
    g_ptr_array_sort(causes, compare_causes);
    return causes;
}

static char *count_people(Json *row)
{
    gsize people = items_count(field(row, "users"));
    gint64 hosts = (gint64)items_count(field(row, "hosts"));
    gint64 sessions = field_int(row, "sessions");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%zu %s, %" G_GINT64_FORMAT " session%s", people,
                    people == 1 ? "person" : "people", sessions, plural(sessions));
    if (hosts)
        g_string_append_printf(text, " on %" G_GINT64_FORMAT " host%s", hosts, plural(hosts));
    return g_string_free(text, FALSE);
}

static char *describe(const StopCause *cause)
{
    if (streq(cause->type, "rule"))
        return g_strdup_printf("the rule %s stopped %s", cause->first,
                               *cause->third ? cause->third : cause->second);
    if (streq(cause->type, "destination"))
        return g_strdup_printf("a call went to %s, which nobody had named", cause->first);
    if (streq(cause->type, "scope"))
        return g_strdup_printf("a call went for %s, outside its scope", cause->first);
    if (streq(cause->type, "text"))
        return g_strdup_printf("untrusted text asked for %s", cause->first);
    if (streq(cause->type, "secret"))
        return g_strdup_printf("a program that had %s sent to %s", cause->first, cause->second);
    if (streq(cause->type, "call_with_secret"))
        return g_strdup_printf("a call of %s named a secret", cause->first);
    if (streq(cause->type, "finding"))
        return g_strdup_printf("%s of %s, by %s", cause->first, cause->second, cause->third);
    return g_strdup_printf("%s, which nobody had ordered", cause->first);
}

/* Appends lines that lift a protection, as comments: somebody should choose them knowingly. */
static void append_commented(GString *out, const char *lines)
{
    g_auto(GStrv) each = g_strsplit(lines, "\n", -1);
    for (char **line = each; *line; line++)
        if (**line)
            g_string_append_printf(out, "#   %s\n", *line);
}

static void append_rules(GString *out, const StopCause *cause)
{
    g_ptr_array_sort(cause->commands, compare_rows);
    guint shown = 0;
    EACH (Json, row, cause->commands) {
        const char *command = text_at(field(row, "fields"), 2);
        if (!remedy_is_plain(command) || strstr(command, "…") || shown++ >= COMMANDS_SHOWN)
            continue;
        g_autofree char *people = count_people(row);
        g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, command, -1);
        g_autofree char *lines =
            g_strdup_printf("[rule allow-%.6s]\ncommand = %s\ndecision = allow", name, command);
        g_string_append_printf(
            out,
            "# If this should never be asked about, in any folder, on any branch or server (%s):\n",
            people);
        append_commented(out, lines);
    }
    if (shown == 0)
        g_string_append(out,
                        "# Each person can reply `always allow ID`, or you can write a [rule].\n");
}

static void append_exception(GString *out, const StopCause *cause)
{
    const char *pattern = strstr(cause->second, "__") ? cause->second : cause->third;
    if (!remedy_is_plain(cause->first) || !remedy_is_plain(pattern) || strchr(pattern, ',') ||
        strstr(pattern, "…")) {
        g_string_append(out, "# If that rule is too wide, give it an `except`.\n");
        return;
    }
    g_autofree char *lines = g_strdup_printf("[rule %s]\nexcept += %s", cause->first, pattern);
    append_commented(g_string_append(out, "# If that rule is too wide:\n"), lines);
}

/* Why listing the host would let more through than the stopped calls; or NULL. */
static const char *doubt_about(const char *host, const Policy *policy)
{
    if (host_within_any(host, policy->protect.drop_sites))
        return "It is a request catcher, paste bin or tunnel";
    bool is_shared = host_within_any(host, shapes()->forges) ||
                     is_one_of(host_registered_domain(host), SHARED_SERVICES);
    EACH (const Secret, secret, policy->secrets)
        is_shared |= host_within_any(host, secret->destinations);
    return is_shared ? "Anybody can have an account there" : NULL;
}

/* A section that has replaced the list does not get what is added to [agent]. */
static void append_for_each_profile(GString *out, const char *key, const char *item,
                                    const Policy *policy)
{
    g_autofree char *line = g_strdup_printf("%s += \"%s\"\n", key, item);
    g_autofree char *text = g_strconcat(policy->text, "\n[agent]\n", line, NULL);
    g_autoptr(Policy) later = policy_new(text, "", NULL);
    if (!later)
        return;
    g_string_append_printf(out, "[agent]\n%s", line);
    bool is_scope = streq(key, "scope");
    const GPtrArray *common = is_scope ? later->agent.scope : later->agent.destinations;
    EACH (const Profile, profile, later->profiles)
        if (!list_has(is_scope ? profile->scope : profile->destinations,
                      common->pdata[common->len - 1]))
            g_string_append_printf(out, "[agent %s]\n%s", profile->name, line);
}

static void append_setting(GString *out, const StopCause *cause, const Policy *policy)
{
    bool is_scope = streq(cause->type, "scope");
    const char *doubt = is_scope ? NULL : doubt_about(cause->first, policy);
    g_autoptr(GString) lines = g_string_new(NULL);
    if (!is_scope && list_has(policy->agent.destinations, cause->first))
        g_string_append(out, "# This policy's [agent] lists it already.\n");
    append_for_each_profile(lines, is_scope ? "scope" : "destinations", cause->first, policy);
    if (!doubt) {
        g_string_append(out, lines->str);
        return;
    }
    g_string_append_printf(out, "# %s, and a project's secrets could then go there:\n", doubt);
    append_commented(out, lines->str);
}

static void append_lines(GString *out, const StopCause *cause, const Policy *policy)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    bool is_plain = remedy_is_plain(cause->first);
    if (is_plain && is_one_of(cause->type, "destination scope")) {
        append_setting(out, cause, policy);
    } else if (streq(cause->type, "act")) {
        append_rules(out, cause);
    } else if (streq(cause->type, "rule")) {
        append_exception(out, cause);
    } else if (streq(cause->type, "secret") &&
               suggestion_append_destination(lines, cause->first, cause->second, policy)) {
        append_commented(g_string_append(out, "# If that host is yours:\n"), lines->str);
    } else {
        g_string_append(
            out,
            "# Read those sessions' reports on their hosts; no line should allow them unread.\n");
    }
}

char *tuning_for(Json *rows, const Policy *policy)
{
    g_autoptr(GPtrArray) causes = list_causes(rows);
    GString *out = g_string_new(causes->len ? NULL : "# Nothing was stopped in that time.\n");
    EACH (const StopCause, cause, causes) {
        g_autofree char *people = count_people(cause->row);
        g_autofree char *what = describe(cause);
        g_string_append(out, out->len ? "\n" : "");
        suggestion_remark(out, people, what);
        append_lines(out, cause, policy);
    }
    return g_string_free(out, FALSE);
}
