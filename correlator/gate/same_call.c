#include "correlator/gate/same_call.h"

#define INCIDENTAL_MEMBERS                                                                         \
    "description justification timeout timeout_ms yield_time_ms max_output_tokens"
/* What a program would otherwise prompt for: a one-time code, or a yes. */
#define ANSWERING_OPTIONS " --(?:otp[= ][0-9]+|yes|no-?input|non-interactive)(?=[ ;]|$)"
/* What only shortens a command's output, at that command's end. */
#define OUTPUT_FILTERS "(?: 2>&1)?(?: ?\\| ?(?:head|tail)(?: -n)?(?: -?[0-9]+)?)?(?=;|$)"

/*
 * Hashes an object's members in sorted order, because a model that repeats a call may reorder them.
 */
static void digest_value(GChecksum *sum, Json *value)
{
    if (!json_object_is_type(value, json_type_object)) {
        g_checksum_update(sum, (const guchar *)object_text(value), -1);
        return;
    }

    GList *names = NULL;
    json_object_object_foreach (value, name, member)
        names = member ? g_list_prepend(names, name) : names;
    g_autoptr(GList) sorted = g_list_sort(names, (GCompareFunc)strcmp);
    for (const GList *each = sorted; each; each = each->next) {
        g_checksum_update(sum, each->data, (gssize)strlen(each->data) + 1);
        digest_value(sum, field(value, each->data));
        g_checksum_update(sum, (const guchar *)"", 1);
    }
}

static char *digest_call(const LogEvent *event, const ParsedCall *call, bool with_line)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    const char *cwd = event->cwd ?: "";
    g_checksum_update(sum, (const guchar *)call->tool, (gssize)strlen(call->tool) + 1);
    g_checksum_update(sum, (const guchar *)cwd, (gssize)strlen(cwd) + 1);
    if (call->sql_sum)
        g_checksum_update(sum, (const guchar *)&call->sql_sum, sizeof call->sql_sum);

    /*
     * A model that repeats a command may also reword its description or change its timeout, so
     * those members are left out.
     */
    Json *arguments = event->call.arguments;
    g_autoptr(Json) essential = NULL;
    if (call->command && json_object_is_type(arguments, json_type_object)) {
        essential = json_object_new_object();
        json_object_object_foreach (arguments, name, member)
            if (!is_one_of(name, INCIDENTAL_MEMBERS) &&
                (with_line || !streq(field_text(arguments, name), call->command)))
                json_put(essential, name, json_object_get(member));
    }
    digest_value(sum, essential ?: arguments);
    return g_strdup(g_checksum_get_string(sum));
}

void same_call_prepare(Action *action, const LogEvent *event)
{
    action->digest = digest_call(event, action->call, true);
    action->digest_without_line = digest_call(event, action->call, false);
}

static bool showed_all_acts(const Action *earlier, const Action *action)
{
    if (earlier->question.is_complete != action->question.is_complete)
        return false;
    EACH (const char, act, action->question.acts)
        if (!list_has(earlier->question.acts, act))
            return false;
    return true;
}

bool same_call(const Action *earlier, const Action *action)
{
    return streq(earlier->digest, action->digest) && showed_all_acts(earlier, action);
}

char *line_without_harmless_parts(const char *line)
{
    g_auto(GStrv) parts =
        g_regex_split_simple(ANSWERING_OPTIONS "|(?=[ |])" OUTPUT_FILTERS, line, G_REGEX_RAW, 0);
    return g_strstrip(g_strjoinv("", parts));
}

/* Whether `line` is `start`, with at most whole commands after it. */
static bool continues_line(const char *line, const char *start)
{
    if (!g_str_has_prefix(line, start) || g_str_has_suffix(start, "\\"))
        return false;
    const char *rest = line + strlen(start);
    rest += g_str_has_prefix(rest, " 2>&1") ? strlen(" 2>&1") : 0;
    rest += strspn(rest, " ");
    return !*rest || strchr(";|\n", *rest) || g_str_has_prefix(rest, "&&");
}

static guint count_stopped_operations(const Action *action)
{
    guint count = 0;
    for (guint i = 0; i < action->assessments->len; i++)
        count += g_array_index(action->assessments, Assessment, i).is_stopped;
    return count;
}

/* A call that is stopped for a score or for what it writes to memory is stopped as a whole. */
static bool is_stopped_for_its_acts(const Action *action)
{
    Ground ground = action->decision.ground;
    return (ground == GROUND_TABLE || ground == GROUND_FLOOD) && action->call->command &&
           !action->memory && !action->drift.violation && action->question.is_complete;
}

bool same_call_but_for_harmless_parts(const Action *earlier, const Action *action)
{
    if (same_call(earlier, action))
        return true;

    /* Two acts may be worded alike, as two `git clean` are, so they are counted too. */
    if (!is_stopped_for_its_acts(earlier) || !is_stopped_for_its_acts(action) ||
        !streq(earlier->digest_without_line, action->digest_without_line) ||
        count_stopped_operations(earlier) != count_stopped_operations(action) ||
        !showed_all_acts(earlier, action))
        return false;

    g_autofree char *shown = line_without_harmless_parts(earlier->call->command);
    g_autofree char *line = line_without_harmless_parts(action->call->command);
    return continues_line(line, shown) || continues_line(shown, line);
}
