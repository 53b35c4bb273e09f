#include "userspace/cli/filter.h"

#include "correlator/events/log_event.h"

static bool read_time(const char *option, const char *text, Micros *time, GError **error)
{
    static const Micros units[] = {SECOND, 60 * SECOND, 3600 * SECOND, 86400 * SECOND};
    if (!text)
        return true;
    char *end;
    double number = g_ascii_strtod(text, &end);
    const char *unit = end > text && *end && !end[1] ? strchr("smhd", *end) : NULL;
    if (unit && number >= 0 && number < 1e6) {
        *time = g_get_real_time() - (Micros)(number * (double)units[strcspn("smhd", end)]);
        return true;
    }

    const char *missing = "";
    if (strlen(text) == strlen("2000-01-01"))
        missing = "T00:00:00";
    else if (strlen(text) == strlen("2000-01-01T00:00"))
        missing = ":00";

    /* With no offset it is local time, as reports show it. */
    g_autofree char *whole = g_strconcat(text, missing, NULL);
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    g_autoptr(GDateTime) parsed =
        strchr(text, '-') ? g_date_time_new_from_iso8601(whole, local) : NULL;
    if (parsed)
        *time = g_date_time_to_unix(parsed) * SECOND + g_date_time_get_microsecond(parsed);
    return parsed || time_parse(text, time) ||
           fail(error,
                "--%s is \"%s\", expected a time such as 2027-01-31 or 2027-01-31T09:30, or an age "
                "such as 2h",
                option, text);
}

bool filter_prepare(Filter *self, const char *kinds, GError **error)
{
    self->to = G_MAXINT64;
    g_auto(GStrv) named = g_strsplit(self->kind ? g_strdelimit(self->kind, ",", ' ') : "", " ", -1);
    for (char **kind = named; *kind; kind++)
        if (**kind && !is_one_of(*kind, kinds))
            return fail(error, "--kind is \"%s\", expected some of%s", *kind, kinds);
    return read_time("since", self->since, &self->from, error) &&
           read_time("until", self->until, &self->to, error);
}

bool filter_takes_session(const Filter *self, Json *session)
{
    return (!self->agent ||
            g_pattern_match_simple(self->agent, field_text(session, "agent") ?: "")) &&
           field_int(session, "started") <= self->to &&
           (!field(session, "ended") || field_int(session, "ended") >= self->from);
}

bool filter_takes(const Filter *self, Json *item)
{
    bool kind = !self->kind || is_one_of(field_text(item, "kind"), self->kind);
    for (gsize i = 0; !kind && i < items_count(field(item, "also")); i++)
        kind = is_one_of(json_object_get_string(item_at(field(item, "also"), i)), self->kind);
    Micros time = self->since || self->until ? field_time(item, "ts") : 0;
    kind &= !self->agent || !field_text(item, "agent") ||
            g_pattern_match_simple(self->agent, field_text(item, "agent"));
    return kind && time >= self->from && time <= self->to &&
           (!self->action ||
            step_id_is(field_text(item, field(item, "decision") ? "id" : "action"), self->action));
}

bool filter_may_take_event(const Filter *self, const char *line, gsize length)
{
    g_autofree char *kind = self->kind ? member_peek(line, length, "kind") : NULL;
    if (kind && !is_one_of(kind, self->kind))
        return false;

    g_autofree char *action = self->action ? member_peek(line, length, "action") : NULL;
    return !action || step_id_is(action, self->action);
}

Selection *filter_select(const Filter *self, Store *store, const char *id, GError **error)
{
    if (!store)
        return NULL;

    bool wide = !id && (self->agent || self->since || self->until);
    g_autoptr(Selection) selection =
        wide ? selection_of_run(store, EVERY_RUN, error) : selection_find(store, id, error);
    for (gsize i = selection ? items_count(selection->sessions) : 0; i-- > 0;)
        if (!filter_takes_session(self, item_at(selection->sessions, i)))
            json_object_array_del_idx(selection->sessions, i, 1);
    if (selection && items_count(selection->sessions) == 0) {
        fail(error, "no session fits that time and agent; `sidelight sessions` lists them");
        return NULL;
    }
    return g_steal_pointer(&selection);
}

void filter_report(const Filter *self, Json *report)
{
    Json *lists[] = {field(report, "findings"), field(report, "stopped")};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        for (gsize j = items_count(lists[i]); j-- > 0;)
            if (!filter_takes(self, item_at(lists[i], j)))
                json_object_array_del_idx(lists[i], j, 1);
}
