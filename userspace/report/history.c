#include "userspace/report/history.h"

#include "correlator/events/log_event.h"
#include "userspace/report/report.h"
#include "userspace/report/terminal.h"

#define INPUT_BYTES 160

typedef struct {
    History *history;
    gsize text_bytes;
} Loading;

void history_free(History *self)
{
    g_free(self->session);
    json_object_put(self->report);
    json_object_put(self->steps);
    json_object_put(self->inputs);
    json_object_put(self->decisions);
    g_free(self);
}

static void add_input(const Loading *loading, Json *line)
{
    History *self = loading->history;
    Json *input = json_push(self->steps, json_object_new_object());
    g_autofree char *text = text_brief(field_text(line, "text") ?: object_text(field(line, "text")),
                                       loading->text_bytes);
    json_put_text(input, "event", "input");
    json_put_text(input, "id", field_text(line, "id"));
    json_put_time(input, "ts", field_time(line, "ts"));
    json_put_copy(input, "source", line, "source");
    json_put_text(input, "action", field_text(line, "action"));
    json_put_text(input, "text", text);
    json_put(self->inputs, field_text(line, "id"), json_object_get(input));
    Json *answered =
        field_text(line, "action") ? field(self->decisions, field_text(line, "action")) : NULL;
    if (answered)
        json_put_text(answered, "result", field_text(line, "id"));
}

/* A run that resumes a session holds its earlier inputs once more. */
static bool is_repeated(const History *self, Json *line)
{
    return stamp_read(line).earlier && field(self->inputs, field_text(line, "id"));
}

static bool add_step(const Entry *entry, Json *session, void *data)
{
    const Loading *loading = data;
    History *self = loading->history;
    g_autoptr(Json) body =
        streq(field_text(session, "id"), self->session) ? entry_object(entry) : NULL;
    Json *asked = streq(entry->kind, "answer") && field_text(body, "action")
                      ? field(self->decisions, field_text(body, "action"))
                      : NULL;
    if (asked) {
        json_put_time(body, "ts", entry->time);
        json_push(field(asked, "answers") ?: json_put(asked, "answers", json_object_new_array()),
                  json_object_get(body));
    }
    if (!field_text(body, "id"))
        return true;
    if (!streq(entry->kind, "log")) {
        json_put_time(body, "ts", entry->time);
        json_put(self->decisions, field_text(body, "id"),
                 json_object_get(json_push(self->steps, json_object_get(body))));
    } else if (log_kind_of(body) == LOG_INPUT && !is_repeated(self, body)) {
        add_input(loading, body);
    }
    return true;
}

History *history_load(const Selection *selection, gsize text_bytes, GError **error)
{
    g_autoptr(History) self = g_new(History, 1);
    *self = (History){g_strdup(field_text(item_at(selection->sessions, 0), "id")),
                      report_build(selection, error), json_object_new_array(),
                      json_object_new_object(), json_object_new_object()};
    Loading loading = {self, text_bytes};
    bool loaded = self->report && selection_each(selection, "log allowed stopped answer", false,
                                                 add_step, &loading, error);
    return loaded ? g_steal_pointer(&self) : NULL;
}

History *history_find(Store *store, const char *id, GError **error)
{
    g_autoptr(Selection) selection = store ? selection_find(store, id, error) : NULL;
    return selection ? history_load(selection, INPUT_BYTES, error) : NULL;
}

Json *history_findings_of(const History *self, const char *action)
{
    Json *all = field(self->report, "findings");
    Json *found = json_object_new_array();
    for (gsize i = 0; i < items_count(all); i++) {
        Json *finding = item_at(all, i);
        if (streq(field_text(finding, "action"), action) &&
            streq(field_text(finding, "session"), self->session) &&
            !streq(field_text(finding, "confidence"), "low"))
            json_push(found, json_object_get(finding));
    }
    return found;
}

void history_show_input(Json *input, int indent)
{
    const char *action = field_text(input, "action");
    show("%*sinput %s, %s%s%s: \"%s\"\n", indent, "", field_text(input, "id"),
         field_text(input, "source"), action ? " of action " : "", action ?: "",
         field_text(input, "text"));
}

static void show_list(Json *list, const char *label, int indent)
{
    for (gsize i = 0; i < items_count(list); i++)
        show("%*s  %-8s %s\n", indent, "", i ? "" : label,
             json_object_get_string(item_at(list, i)));
}

static void show_scores(Json *decision, int indent)
{
    Json *parts = field(decision, "components");
    show("%*s  drift    %.2f (scope %g, egress %g, incoherence %g%s)\n", indent, "",
         field_number(decision, "drift"), field_number(parts, "scope"),
         field_number(parts, "egress"), field_number(parts, "incoherence"),
         field(decision, "model") ? ", with a model's opinion" : "");
    if (field_flag(decision, "baseline") || field_number(decision, "window_anomaly") > 0)
        show("%*s  anomaly  %.2f (window %.2f)\n", indent, "", field_number(decision, "anomaly"),
             field_number(decision, "window_anomaly"));
    else
        show("%*s  anomaly  0.00 (no baseline yet)\n", indent, "");
    show_list(field(decision, "signals"), "signals", indent);
}

void history_show_decision(const History *self, Json *decision, int indent)
{
    const char *ruling = field_text(decision, "decision");
    const char *cause = field_text(decision, "cause");
    const char *tool = field_text(decision, "tool");
    show("%*s%s %s  ", indent, "", field_text(decision, "event"), field_text(decision, "id"));
    show_tint(streq(ruling, "ALLOW") ? TINT_GREEN : TINT_RED);
    show("%s", ruling);
    show_tint(TINT_END);
    show("  %s%s%s\n", tool ?: "", tool ? ": " : "", field_text(decision, "summary") ?: "");
    if (cause)
        show("%*s  cause    %s (%s, %s, %s)\n", indent, "", cause, field_text(decision, "source"),
             field_text(decision, "trust"), field_text(decision, "basis"));
    else
        show("%*s  cause    %s\n", indent, "", field_text(decision, "trust"));
    if (tool)
        show_scores(decision, indent);
    show_list(field(decision, "reasons"), "why", indent);
    for (gsize i = 0; i < items_count(field(decision, "answers")); i++) {
        Json *answer = item_at(field(decision, "answers"), i);
        show("%*s  answer   %s%s%s\n", indent, "",
             field_flag(answer, "granted") ? "approved" : "denied",
             field(answer, "by") ? " by " : ": ",
             field_text(answer, "by") ?: field_text(answer, "why"));
    }
    g_autoptr(Json) findings = history_findings_of(self, field_text(decision, "id"));
    for (gsize i = 0; i < items_count(findings); i++)
        show("%*s  finding  %s %s: %s\n", indent, "",
             field_text(item_at(findings, i), "confidence"),
             field_text(item_at(findings, i), "kind"), field_text(item_at(findings, i), "summary"));
}
