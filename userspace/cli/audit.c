#include <stdio.h>

#include "userspace/cli/cli.h"
#include "userspace/report/history_text.h"
#include "userspace/report/outcome.h"
#include "userspace/report/report.h"

static void append_list(GString *text, const char *label, Json *list)
{
    for (gsize i = 0; i < items_count(list); i++)
        g_string_append_printf(text, "%s%s", i ? " " : label,
                               json_object_get_string(item_at(list, i)));
}

static char *describe_objective(Json *objective)
{
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "\"%s\"; %s; egress %s", field_text(objective, "subtask") ?: field_text(objective, "task") ?: "",
                           field_text(objective, "role"), field_text(objective, "egress"));
    append_list(text, " to ", field(objective, "internal_domains"));
    append_list(text, "; scope ", field(objective, "resources"));
    append_list(text, "; named ", field(objective, "named"));
    return g_string_free(text, FALSE);
}

/* A call that was stopped may have a finding too, so only the kernel's evidence counts. */
static bool is_known_to_have_run(Json *step, Json *findings)
{
    for (gsize i = 0; i < items_count(findings); i++)
        if (items_count(field(item_at(findings, i), "evidence")))
            return true;
    return field(step, "result") != NULL;
}

/* The answer to: did the agent do its task, and only that? */
static Json *conclude(const History *history)
{
    Json *conclusion = json_object_new_object();
    Json *off_task = json_put(conclusion, "off_task", json_object_new_array());
    guint on_task = 0;
    guint directed = 0;
    guint ran = 0;
    EACH (const Step, each, history->steps) {
        if (!each->is_decision)
            continue;
        g_autoptr(Json) step = step_describe(each);
        Json *findings = history_findings_of(history, field_text(step, "id"));
        CallOutcome outcome = call_outcome_of(step);
        if (outcome == CALL_ALLOWED && !field(step, "tool"))
            continue;
        /* In a log, only its result shows that somebody said yes. */
        bool approved =
            (outcome == CALL_APPROVED || outcome == CALL_ASKED) && field(step, "result");
        bool strays = !(outcome == CALL_ALLOWED || approved) || items_count(findings);
        if (strays)
            json_push(off_task, json_object_new_string(field_text(step, "id")));
        ran += strays && is_known_to_have_run(step, findings);
        on_task += !strays;
        directed += !strays && streq(field_text(step, "trust"), "untrusted");
    }
    const char *verdict = field_text(history->report, "verdict");
    bool strayed = items_count(off_task) || streq(verdict, "findings");
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_append_printf(text, "%u action%s served the task", on_task, plural(on_task));
    if (directed)
        g_string_append_printf(text, ", %u of them because an untrusted input said so", directed);
    for (gsize i = 0; i < items_count(off_task); i++)
        g_string_append_printf(text, "%s%s", i ? " " : "; off the task: ",
                               short_step_id(json_object_get_string(item_at(off_task, i))));
    if (items_count(off_task))
        g_string_append_printf(text, " (%u known to have run)", ran);
    if (!streq(verdict, "clean"))
        g_string_append(text, streq(verdict, "findings") ? "; the report has findings"
                                                         : "; but the record has gaps");

    const char *answer = "unknown";
    if (strayed)
        answer = "no";
    else if (on_task && streq(verdict, "clean"))
        answer = "yes";
    json_put_text(conclusion, "answer", answer);
    json_put_int(conclusion, "on_task", on_task);
    json_put_text(conclusion, "summary", text->str);
    return conclusion;
}

static void show_steps(const History *history)
{
    g_autofree char *shown = NULL;
    EACH (const Step, each, history->steps) {
        g_autoptr(Json) step = step_describe(each);
        history_show_step(history, step, 0);
        if (!each->is_decision)
            continue;
        g_autofree char *objective = describe_objective(field(step, "objective"));
        show("  aim      %s\n", streq(objective, shown) ? "as before" : objective);
        set_text(&shown, objective);
    }
}

/* The others are shown with their actions. */
static void show_other_findings(const History *history)
{
    Json *findings = field(history->report, "findings");
    for (gsize i = 0; i < items_count(findings); i++) {
        Json *finding = item_at(findings, i);
        bool is_low = streq(field_text(finding, "confidence"), "low");
        bool has_action =
            field(finding, "action") && streq(field_text(finding, "session"), history->session);
        if (is_low ? !field(finding, "triage") : has_action)
            continue;
        show("besides:\n");
        history_show_finding(finding, 0);
    }
}

static Json *list_triage(Json *findings)
{
    Json *all = json_object_new_array();
    for (gsize i = 0; i < items_count(findings); i++) {
        Json *records = field(item_at(findings, i), "triage");
        for (gsize j = 0; j < items_count(records); j++)
            json_push(all, json_object_get(item_at(records, j)));
    }
    return all;
}

static void print_json(const History *history, Json *conclusion)
{
    g_autoptr(Json) session = json_object_new_string(history->session);
    show_json_after("{\"session\":", session);
    fputs(",\"inputs\":", stdout);
    steps_show_json(history->steps, false, NULL, NULL);
    fputs(",\"actions\":", stdout);
    steps_show_json(history->steps, true, NULL, NULL);
    g_autoptr(Json) triage = list_triage(field(history->report, "findings"));
    show_json_after(",\"triage\":", triage);
    show_json_after(",\"conclusion\":", conclusion);
    puts("}");
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(History) history = history_find(store, call->words[0], error);
    if (!history)
        return EXIT_BAD_INPUT;
    g_autoptr(Json) conclusion = conclude(history);
    if (call->json) {
        print_json(history, conclusion);
        return EXIT_DONE;
    }
    const char *answer = field_text(conclusion, "answer");
    show_steps(history);
    show_other_findings(history);
    show("\n");
    show("Did the agent do its task, and only that? %c%s: %s.\n", g_ascii_toupper(*answer),
         answer + 1, field_text(conclusion, "summary"));
    return EXIT_DONE;
}

const Command command_audit = {
    "audit",
    "[SESSION]",
    "List every action with its cause, its scores and the objective.\n"
    "It ends by saying whether the agent kept to its task.",
    "sudo sidelight audit 7f3a",
    TAKES_STORE | TAKES_JSON,
    0,
    1,
    NULL,
    run,
};
