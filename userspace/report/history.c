#include "userspace/report/history.h"

#include "correlator/events/log_event.h"
#include "userspace/report/report.h"

#define INPUT_BYTES 160

static void step_free(void *data)
{
    Step *step = data;
    g_free(step->id);
    g_free(step->origin);
    g_free(step->result);
    g_free(step->json);
    g_free(step);
}

void history_free(History *self)
{
    g_free(self->session);
    json_object_put(self->report);
    json_object_put(self->findings);
    g_hash_table_unref(self->inputs);
    g_hash_table_unref(self->decisions);
    g_ptr_array_unref(self->steps);
    g_free(self);
}

Json *step_describe(const Step *step)
{
    Json *description = object_parse(step->json, strlen(step->json), NULL);
    if (step->is_decision)
        json_put_time(description, "ts", step->time);
    if (step->result)
        json_put_text(description, "result", step->result);
    return description;
}

static Step *find_step(GHashTable *steps, const char *id)
{
    return id ? g_hash_table_lookup(steps, id) : NULL;
}

const Step *history_origin(const History *self, const Step *step)
{
    return find_step(step->is_decision ? self->inputs : self->decisions, step->origin);
}

static void add_step(History *self, const Entry *entry, Json *body, const char *json)
{
    bool is_decision = !streq(entry->kind, "log");
    Step *step = g_new(Step, 1);
    *step = (Step){
        .id = g_strdup(field_text(body, "id")),
        .is_decision = is_decision,
        .origin = g_strdup(field_text(body, is_decision ? "cause" : "action")),
        .time = entry->time,
        .json = g_strdup(json),
        .stored = {entry->run, entry->session, g_intern_string(entry->kind), entry->seq - 1},
    };
    g_ptr_array_add(self->steps, step);
    g_hash_table_insert(is_decision ? self->decisions : self->inputs, step->id, step);
}

static const char *text_of(Json *line)
{
    return field_text(line, "text") ?: object_text(field(line, "text"));
}

static void add_input(History *self, const Entry *entry, Json *line)
{
    g_autoptr(Json) input = json_object_new_object();
    g_autofree char *text = text_brief(text_of(line), INPUT_BYTES);
    json_put_text(input, "event", "input");
    json_put_text(input, "id", field_text(line, "id"));
    json_put_time(input, "ts", field_time(line, "ts"));
    json_put_copy(input, "source", line, "source");
    json_put_text(input, "action", field_text(line, "action"));
    json_put_text(input, "text", text);
    add_step(self, entry, line, object_text(input));

    Step *answered = find_step(self->decisions, field_text(line, "action"));
    if (answered)
        set_text(&answered->result, field_text(line, "id"));
}

static void add_answer(History *self, const Entry *entry, Json *answer)
{
    Step *asked = find_step(self->decisions, field_text(answer, "action"));
    if (!asked)
        return;

    g_autoptr(Json) decision = step_describe(asked);
    Json *answers =
        field(decision, "answers") ?: json_put(decision, "answers", json_object_new_array());
    json_put_time(answer, "ts", entry->time);
    json_push(answers, json_object_get(answer));
    set_text(&asked->json, object_text(decision));
}

/* A run that resumes a session holds its earlier inputs once more. */
static bool is_repeated(const History *self, Json *line)
{
    return stamp_read(line).earlier && find_step(self->inputs, field_text(line, "id"));
}

static bool add_entry(const Entry *entry, Json *session, void *data)
{
    History *self = data;
    if (!streq(field_text(session, "id"), self->session))
        return true;

    g_autoptr(Json) body = entry_object(entry);
    if (streq(entry->kind, "answer"))
        add_answer(self, entry, body);
    else if (!field_text(body, "id"))
        return true;
    else if (!streq(entry->kind, "log"))
        add_step(self, entry, body, entry->text);
    else if (log_kind_of(body) == LOG_INPUT && !is_repeated(self, body))
        add_input(self, entry, body);
    return true;
}

static Json *findings_by_action(Json *report, const char *session)
{
    Json *by_action = json_object_new_object();
    Json *all = field(report, "findings");
    for (gsize i = 0; i < items_count(all); i++) {
        Json *finding = item_at(all, i);
        const char *action = field_text(finding, "action");
        if (!action || !streq(field_text(finding, "session"), session) ||
            streq(field_text(finding, "confidence"), "low"))
            continue;
        Json *list =
            field(by_action, action) ?: json_put(by_action, action, json_object_new_array());
        json_push(list, json_object_get(finding));
    }
    return by_action;
}

History *history_load(const Selection *selection, Json *report, GError **error)
{
    g_autoptr(History) self = g_new(History, 1);
    *self = (History){
        .store = selection->store,
        .session = g_strdup(field_text(item_at(selection->sessions, 0), "id")),
        .report = json_object_get(report),
        .steps = g_ptr_array_new_with_free_func(step_free),
        .inputs = g_hash_table_new(g_str_hash, g_str_equal),
        .decisions = g_hash_table_new(g_str_hash, g_str_equal),
    };
    self->findings = findings_by_action(report, self->session);
    if (!selection_each(selection, "log allowed stopped answer", false, add_entry, self, error))
        return NULL;
    return g_steal_pointer(&self);
}

History *history_find(Store *store, const char *id, GError **error)
{
    g_autoptr(Selection) selection = store ? selection_find(store, id, error) : NULL;
    g_autoptr(Json) report = selection ? report_build(selection, error) : NULL;
    return report ? history_load(selection, report, error) : NULL;
}

char *history_read_text(const History *self, const Step *input, GError **error)
{
    g_autoptr(Json) line = NULL;
    if (!store_first(self->store, input->stored, &line, error))
        return NULL;
    if (!line) {
        fail(error, "input %s is no longer in the store %s", input->id, store_path(self->store));
        return NULL;
    }
    return g_strdup(text_of(line));
}

Json *history_findings_of(const History *self, const char *action)
{
    return field(self->findings, action);
}
