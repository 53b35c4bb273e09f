#include <stdio.h>

#include "userspace/cli/cli.h"
#include "userspace/report/history_text.h"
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
        bool allowed = streq(field_text(step, "decision"), "ALLOW");
        if (allowed && !field(step, "tool"))
            continue;
        bool approved = field(step, "result") && field_flag(step, "enforced") &&
                        streq(field_text(step, "decision"), "REQUIRE_FRESH_APPROVAL");
        bool strays = !(allowed || approved) || items_count(findings);
        if (strays)
            json_push(off_task, json_object_new_string(field_text(step, "id")));
        ran += strays && (field(step, "result") || items_count(findings));
        on_task += !strays;
        directed += !strays && streq(field_text(step, "trust"), "untrusted");
    }
    const char *verdict = field_text(history->report, "verdict");
    bool strayed = items_count(off_task) || streq(verdict, "findings");
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_append_printf(text, "%u action%s served the task", on_task, plural(on_task));
    if (directed)
        g_string_append_printf(text, ", %u of them at the word of an untrusted input", directed);
    append_list(text, "; off the task: ", off_task);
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

static void print_json(const History *history, Json *conclusion)
{
    g_autoptr(Json) session = json_object_new_string(history->session);
    show_json_after("{\"session\":", session);
    fputs(",\"inputs\":", stdout);
    steps_show_json(history->steps, false, NULL, NULL);
    fputs(",\"actions\":", stdout);
    steps_show_json(history->steps, true, NULL, NULL);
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
