#include "userspace/report/page/steps.h"

#include "correlator/events/log_event.h"
#include "userspace/report/outcome.h"
#include "userspace/report/page/json.h"

static bool read_again_if_cut(History *history, const Step *step, GHashTable *done, TextPool *pool,
                              GError **error)
{
    if (!step || !step->text || step->text->length == step->text->whole_length ||
        !g_hash_table_add(done, (void *)step))
        return true;

    g_autofree char *whole = history_read_text(history, step, error);
    if (whole)
        ((Step *)history->steps->pdata[step->index])->text = text_pool_add(pool, whole);
    return whole != NULL;
}

bool page_steps_favour_flagged(History *history, TextPool *pool, GError **error)
{
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    EACH (const Step, step, history->steps) {
        if (!step->is_decision ||
            !(step->is_flagged || history_findings_of(history, step->id)->len))
            continue;
        if (!read_again_if_cut(history, step->origin, done, pool, error) ||
            !read_again_if_cut(history, step, done, pool, error) ||
            !read_again_if_cut(history, step->result, done, pool, error))
            return false;
    }
    return true;
}

static void put_if_set(Json *shown, const char *name, const char *text)
{
    if (text)
        json_put_text(shown, name, text);
}

static void describe_flagged(Json *shown, const StoredDecision *decision)
{
    static const char *const lists[] = {"reasons", "answers", "signals"};
    json_put_text(shown, "outcome", call_outcome_names[decision->outcome]);
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        json_put_copy(shown, lists[i], decision->json, lists[i]);
    g_autofree char *how = call_how_to_allow(decision);
    put_if_set(shown, "allow", how);
}

/*
 * To keep the page small, the usual values are left out: an outcome of "allowed", and scores of 0.
 */
static void describe_decision(Json *shown, const Step *step)
{
    g_autoptr(StoredDecision) decision = step_decision(step);
    json_put_text(shown, "tool", decision->tool ?: decision->event);
    put_if_set(shown, "summary", decision->summary);
    put_if_set(shown, "trust", decision->trust);
    put_if_set(shown, "excerpt", decision->excerpt);
    put_if_set(shown, "approved_by", decision->approved_by);
    if (decision->drift > 0)
        json_put_score(shown, "drift", decision->drift);
    if (decision->anomaly > 0)
        json_put_score(shown, "anomaly", decision->anomaly);
    if (step->is_flagged)
        describe_flagged(shown, decision);
}

static Json *describe(const Step *step)
{

    Json *shown = json_object_new_object();
    json_put_text(shown, "id", step->id);
    json_put_int(shown, "time", step->time / 1000);
    if (step->origin)
        json_put_int(shown, "from", step->origin->index);
    if (step->text)
        json_put_text(shown, "text", step->text->text);
    if (step->text && step->text->length < step->text->whole_length)
        json_put_int(shown, "bytes", (gint64)step->text->whole_length);

    if (step->is_decision) {
        describe_decision(shown, step);
        return shown;
    }
    g_auto(StoredInput) input = step_input(step);
    json_put_text(shown, "source", input.path ?: source_in_words(input.source));
    if (is_one_of(input.source, "user_turn system_prompt"))
        json_put_flag(shown, "prompt", true);
    return shown;
}

/* An object that has, for each action of the session, an array of the files that it changed. */
static Json *group_changes(const History *history)
{
    Json *by_action = json_object_new_object();
    Json *files = history->report->changes.files;
    for (gsize i = 0; i < items_count(files); i++) {
        Json *file = item_at(files, i);
        if (streq(field_text(file, "session"), history->session))
            json_push(json_ensure_array(by_action, field_text(file, "action") ?: ""),
                      json_select(file, "path change diff"));
    }
    return by_action;
}

void page_steps_append(GString *page, const History *history)
{
    g_autoptr(Json) changes = group_changes(history);
    g_string_append_c(page, '[');
    EACH (const Step, step, history->steps) {
        g_autoptr(Json) shown = describe(step);
        if (step->is_decision)
            json_put_copy(shown, "changes", changes, step->id);
        page_json_push(page, shown);
    }
    g_string_append_c(page, ']');
}
