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

static bool takes_agent(const Filter *self, const char *agent)
{
    return !self->agent || !agent || g_pattern_match_simple(self->agent, agent);
}

static bool takes_kind(const Filter *self, const char *kind)
{
    return !self->kind || is_one_of(kind, self->kind);
}

static bool takes_time_and_action(const Filter *self, Micros time, const char *action)
{
    return time >= self->from && time <= self->to &&
           (!self->action || step_id_is(action, self->action));
}

bool filter_takes_session(const Filter *self, const StoredSession *session)
{
    bool ended_too_early = session->has_ended && session->ended < self->from;
    return takes_agent(self, session->agent) && session->started <= self->to && !ended_too_early;
}

bool filter_takes_event(const Filter *self, const StoredEvent *event)
{
    return takes_kind(self, event->kind) && takes_time_and_action(self, event->time, event->action);
}

bool filter_takes_finding(const Filter *self, const StoredFinding *finding)
{
    bool has_kind = takes_kind(self, finding->kind);
    for (gsize i = 0; !has_kind && i < items_count(finding->also); i++)
        has_kind = takes_kind(self, text_at(finding->also, i));
    return has_kind && takes_agent(self, finding->agent) &&
           takes_time_and_action(self, finding->time, finding->action);
}

bool filter_takes_decision(const Filter *self, const StoredDecision *decision)
{
    return !self->kind && takes_time_and_action(self, decision->time, decision->id);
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
    for (gsize i = selection ? selection->sessions->len : 0; i-- > 0;)
        if (!filter_takes_session(self, selection->sessions->pdata[i]))
            g_ptr_array_remove_index(selection->sessions, i);
    if (selection && selection->sessions->len == 0) {
        fail(error, "no session fits that time and agent; `sidelight sessions` lists them");
        return NULL;
    }
    return g_steal_pointer(&selection);
}

void filter_report(const Filter *self, Report *report)
{
    for (guint i = report->findings->len; i-- > 0;)
        if (!filter_takes_finding(self, report->findings->pdata[i]))
            g_ptr_array_remove_index(report->findings, i);
    for (guint i = report->flagged->len; i-- > 0;)
        if (!filter_takes_decision(self, report->flagged->pdata[i]))
            g_ptr_array_remove_index(report->flagged, i);
}
