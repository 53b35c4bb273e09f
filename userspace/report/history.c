#include "userspace/report/history.h"

#include "correlator/base/members.h"
#include "correlator/events/log_event.h"
#include "userspace/report/terminal.h"

#define INPUT_BYTES 160

static void step_free(void *data)
{
    Step *step = data;
    g_free(step->id);
    g_free(step->json);
    g_free(step);
}

void history_drop_names(History *self)
{
    g_clear_pointer(&self->inputs, g_hash_table_unref);
    g_clear_pointer(&self->decisions, g_hash_table_unref);
}

void history_free(History *self)
{
    g_free(self->session);
    g_clear_pointer(&self->findings, g_hash_table_unref);
    g_clear_pointer(&self->own_report, report_free);
    history_drop_names(self);
    g_ptr_array_unref(self->steps);
    g_free(self);
}

static const Member input_members[] = {
    MEMBER(StoredInput, id, MEMBER_TEXT),   MEMBER(StoredInput, source, MEMBER_TEXT),
    MEMBER(StoredInput, path, MEMBER_TEXT), MEMBER(StoredInput, action, MEMBER_TEXT),
    MEMBER(StoredInput, text, MEMBER_TEXT), {0},
};

StoredInput step_input(const Step *step)
{
    StoredInput input = {object_parse(step->json, strlen(step->json), NULL)};
    members_read(input_members, input.json, &input);
    return input;
}

void stored_input_clear(StoredInput *self)
{
    json_object_put(self->json);
}

StoredDecision *step_decision(const Step *step)
{
    g_autoptr(Json) object = object_parse(step->json, strlen(step->json), NULL);
    json_object_object_del(object, "touches");
    json_put_time(object, "ts", step->time);
    return stored_decision_new(object);
}

Json *step_describe(const Step *step)
{
    g_autoptr(StoredDecision) decision = step->is_decision ? step_decision(step) : NULL;
    Json *description =
        decision ? json_object_get(stored_decision_to_json(decision)) : step_input(step).json;
    if (step->result)
        json_put_text(description, "result", step->result->id);
    return description;
}

static Step *find_step(GHashTable *steps, const char *id)
{
    return id ? g_hash_table_lookup(steps, id) : NULL;
}

const Step *history_step_named(const History *self, const char *name, bool is_decision)
{
    const Step *exact = find_step(is_decision ? self->decisions : self->inputs, name);
    for (guint i = self->steps->len; !exact && i-- > 0;) {
        const Step *step = self->steps->pdata[i];
        if (step->is_decision == is_decision && step_id_is(step->id, name))
            return step;
    }
    return exact;
}

static const char *text_of(Json *line)
{
    if (log_kind_of(line) == LOG_ACTION)
        return object_text(log_event_arguments(line));
    if (log_kind_of(line) != LOG_OBJECTIVE)
        return field_text(line, "text") ?: object_text(field(line, "text"));
    json_object_object_del(line, STAMP);
    return object_text(line);
}

typedef struct {
    History *history;
    TextPool *pool;
    Json *line; /* the latest of the log; a decision follows its line */
    Query place_of_line;
} Loading;

/* A resumed session may reuse ids, so a step's origin is looked up now, among the earlier steps. */
static Step *add_step(Loading *loading, const Entry *entry, Json *body, const char *json)
{
    History *self = loading->history;
    bool is_decision = !streq(entry->kind, "log");
    Step *step = g_new(Step, 1);
    *step = (Step){
        .id = g_strdup(field_text(body, "id")),
        .index = self->steps->len,
        .is_decision = is_decision,
        .is_flagged = streq(entry->kind, "stopped"),
        .origin = is_decision ? find_step(self->inputs, field_text(body, "cause"))
                              : find_step(self->decisions, field_text(body, "action")),
        .time = entry->time,
        .json = g_strdup(json),
    };
    if (streq(field_text(loading->line, "id"), step->id)) {
        step->stored = loading->place_of_line;
        step->text = loading->pool ? text_pool_add(loading->pool, text_of(loading->line)) : NULL;
    }
    g_ptr_array_add(self->steps, step);
    g_hash_table_insert(is_decision ? self->decisions : self->inputs, step->id, step);
    return step;
}

static void add_input(Loading *loading, const Entry *entry, Json *line)
{
    g_autoptr(Json) input = json_object_new_object();
    g_autofree char *text = text_brief(text_of(line), INPUT_BYTES);
    json_put_text(input, "event", "input");
    json_put_text(input, "id", field_text(line, "id"));
    json_put_time(input, "ts", field_time(line, "ts"));
    json_put_copy(input, "source", line, "source");
    json_put_copy(input, "path", line, "path");
    json_put_text(input, "action", field_text(line, "action"));
    json_put_text(input, "text", text);
    const Step *step = add_step(loading, entry, line, object_text(input));

    Step *answered = find_step(loading->history->decisions, field_text(line, "action"));
    if (answered)
        answered->result = step;
}

static void add_answer(History *self, const Entry *entry, Json *answer)
{
    Step *asked = find_step(self->decisions, stored_answer_read(answer).action);
    if (!asked)
        return;

    g_autoptr(Json) described = step_describe(asked);
    g_autoptr(StoredDecision) decision = stored_decision_new(described);
    stored_decision_add_answer(decision, answer, entry->time);
    set_text(&asked->json, object_text(described));
}

/* A run that resumes a session stores its earlier inputs again, and those are listed only once. */
static bool is_repeated(const History *self, Json *line)
{
    return stamp_read(line).earlier && find_step(self->inputs, field_text(line, "id"));
}

static void add_line(Loading *loading, const Entry *entry, Json *line)
{
    json_object_put(loading->line);
    loading->line = json_object_get(line);
    loading->place_of_line = (Query){entry->run, entry->session, "log", entry->seq - 1};
    if (log_kind_of(line) == LOG_INPUT && !is_repeated(loading->history, line))
        add_input(loading, entry, line);
}

static bool add_entry(const Entry *entry, const StoredSession *session, void *data)
{
    Loading *loading = data;
    if (!session || !streq(session->id, loading->history->session))
        return true;

    g_autoptr(Json) body = entry_object(entry);
    if (streq(entry->kind, "answer"))
        add_answer(loading->history, entry, body);
    else if (field_text(body, "id") && streq(entry->kind, "log"))
        add_line(loading, entry, body);
    else if (field_text(body, "id"))
        add_step(loading, entry, body, entry->text);
    return true;
}

static GHashTable *findings_by_action(const Report *report, const char *session)
{
    if (report->findings->len == 0)
        return NULL;

    GHashTable *by_action =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    EACH (StoredFinding, finding, report->findings) {
        if (!finding->action || !streq(finding->session, session) ||
            !stored_finding_counts(finding))
            continue;
        if (!g_hash_table_contains(by_action, finding->action))
            g_hash_table_insert(by_action, (char *)finding->action, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_action, finding->action), finding);
    }
    return by_action;
}

History *history_load(const Selection *selection, const Report *report, TextPool *pool,
                      GError **error)
{
    const StoredSession *first = selection->sessions->pdata[0];
    g_autoptr(History) self = g_new(History, 1);
    *self = (History){
        .store = selection->store,
        .session = g_strdup(first->id),
        .report = report,
        .steps = g_ptr_array_new_with_free_func(step_free),
        .inputs = g_hash_table_new(g_str_hash, g_str_equal),
        .decisions = g_hash_table_new(g_str_hash, g_str_equal),
    };
    self->findings = findings_by_action(report, self->session);

    Loading loading = {self, pool};
    bool whole =
        selection_each(selection, "log allowed stopped answer", false, add_entry, &loading, error);
    json_object_put(loading.line);
    return whole ? g_steal_pointer(&self) : NULL;
}

History *history_find(Store *store, const char *id, GError **error)
{
    g_autoptr(Selection) selection = store ? selection_find(store, id, error) : NULL;
    g_autoptr(Report) report = selection ? report_build(selection, error) : NULL;
    History *self = report ? history_load(selection, report, NULL, error) : NULL;
    if (self)
        self->own_report = g_steal_pointer(&report);
    return self;
}

char *history_read_text(const History *self, const Step *step, GError **error)
{
    if (!step->stored.kinds)
        return g_strdup("");

    g_autoptr(Json) line = NULL;
    if (!store_first(self->store, step->stored, &line, error))
        return NULL;
    if (!line) {
        fail(error, "%s is no longer in the store %s", step->id, store_path(self->store));
        return NULL;
    }
    return g_strdup(text_of(line));
}

const GPtrArray *history_findings_of(const History *self, const char *action)
{
    static const GPtrArray none;
    const GPtrArray *found = self->findings ? g_hash_table_lookup(self->findings, action) : NULL;
    return found ?: &none;
}
