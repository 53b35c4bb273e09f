#include <stdio.h>

#include "userspace/cli/cli.h"
#include "userspace/report/history_text.h"
#include "userspace/report/report.h"

static void append_list(GString *text, const char *label, Json *list)
{
    for (gsize i = 0; i < items_count(list); i++)
        g_string_append_printf(text, "%s%s", i ? " " : label, text_at(list, i));
}

static char *describe_objective(const StoredObjective *objective)
{
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "\"%s\"; %s; egress %s", objective->subtask ?: objective->task ?: "",
                           objective->role, objective->egress);
    append_list(text, " to ", objective->internal_domains);
    append_list(text, "; scope ", objective->resources);
    append_list(text, "; named ", objective->named);
    return g_string_free(text, FALSE);
}

/* The answer to the question whether the agent did its task, and only that. */
typedef struct {
    const char *answer;
    guint on_task;
    guint directed;      /* of those, how many an untrusted input asked for */
    GPtrArray *off_task; /* the ids of the other actions */
    guint ran;           /* of those, how many are known to have run */
    char *summary;
} Conclusion;

static void conclusion_clear(Conclusion *self)
{
    g_ptr_array_unref(self->off_task);
    g_free(self->summary);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Conclusion, conclusion_clear)

/* A call that was stopped may have a finding too, so a finding counts only if it has evidence. */
static bool is_known_to_have_run(const Step *step, const GPtrArray *findings)
{
    EACH (const StoredFinding, finding, findings)
        if (finding->evidence->len > 0)
            return true;
    return step->result != NULL;
}

static void count_decision(Conclusion *self, const History *history, const Step *step)
{
    g_autoptr(StoredDecision) decision = step_decision(step);
    CallOutcome outcome = decision->outcome;
    if (outcome == CALL_ALLOWED && !decision->tool)
        return;

    /* A replayed log has no answers. There, only the call's result shows that somebody approved. */
    bool approved = (outcome == CALL_APPROVED || outcome == CALL_ASKED) && step->result;
    const GPtrArray *findings = history_findings_of(history, step->id);
    if ((outcome == CALL_ALLOWED || approved) && findings->len == 0) {
        self->on_task++;
        self->directed += streq(decision->trust, "untrusted");
        return;
    }
    g_ptr_array_add(self->off_task, step->id);
    self->ran += is_known_to_have_run(step, findings);
}

static char *summarise(const Conclusion *self, Verdict verdict)
{
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "%u action%s served the task", self->on_task,
                           plural(self->on_task));
    if (self->directed)
        g_string_append_printf(text, ", %u of them because an untrusted input said so",
                               self->directed);
    for (guint i = 0; i < self->off_task->len; i++)
        g_string_append_printf(
            text, "%s%s", i ? " " : "; off the task: ", short_step_id(self->off_task->pdata[i]));
    if (self->off_task->len)
        g_string_append_printf(text, " (%u known to have run)", self->ran);
    if (verdict != VERDICT_CLEAN)
        g_string_append(text, verdict == VERDICT_FINDINGS ? "; the report has findings"
                                                          : "; but the record has gaps");
    return g_string_free(text, FALSE);
}

static Conclusion conclude(const History *history)
{
    Conclusion self = {"unknown", .off_task = g_ptr_array_new()};
    EACH (const Step, step, history->steps)
        if (step->is_decision)
            count_decision(&self, history, step);

    Verdict verdict = history->report->verdict;
    if (self.off_task->len || verdict == VERDICT_FINDINGS)
        self.answer = "no";
    else if (self.on_task && verdict == VERDICT_CLEAN)
        self.answer = "yes";
    self.summary = summarise(&self, verdict);
    return self;
}

static Json *conclusion_to_json(const Conclusion *self)
{
    Json *object = json_object_new_object();
    json_put_texts(object, "off_task", self->off_task);
    json_put_text(object, "answer", self->answer);
    json_put_int(object, "on_task", self->on_task);
    json_put_text(object, "summary", self->summary);
    return object;
}

static void show_steps(const History *history)
{
    g_autofree char *shown = NULL;
    EACH (const Step, step, history->steps) {
        history_show_step(history, step, NULL, 0);
        if (!step->is_decision)
            continue;
        g_autoptr(StoredDecision) decision = step_decision(step);
        StoredObjective stored = stored_objective_read(decision->objective);
        g_autofree char *objective = describe_objective(&stored);
        show("  aim      %s\n", streq(objective, shown) ? "as before" : objective);
        set_text(&shown, objective);
    }
}

/*
 * Shows the findings that were not shown with an action, and low ones if somebody has triaged them.
 */
static void show_other_findings(const History *history)
{
    EACH (const StoredFinding, finding, history->report->findings) {
        bool has_action = finding->action && streq(finding->session, history->session);
        if (stored_finding_counts(finding) ? has_action : finding->triage->len == 0)
            continue;
        show("besides:\n");
        history_show_finding(finding, 0);
    }
}

static Json *list_triage(const GPtrArray *findings)
{
    Json *all = json_object_new_array();
    EACH (const StoredFinding, finding, findings)
        EACH (const TriageRecord, record, finding->triage)
            json_push(all, triage_record_to_json(record));
    return all;
}

static void print_json(const History *history, const Conclusion *conclusion)
{
    g_autoptr(Json) session = json_object_new_string(history->session);
    show_json_after("{\"session\":", session);
    fputs(",\"inputs\":", stdout);
    steps_show_json(history->steps, false, NULL, NULL);
    fputs(",\"actions\":", stdout);
    steps_show_json(history->steps, true, NULL, NULL);
    g_autoptr(Json) triage = list_triage(history->report->findings);
    show_json_after(",\"triage\":", triage);
    g_autoptr(Json) concluded = conclusion_to_json(conclusion);
    show_json_after(",\"conclusion\":", concluded);
    puts("}");
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(History) history = history_find(store, call->words[0], error);
    if (!history)
        return EXIT_BAD_INPUT;
    g_auto(Conclusion) conclusion = conclude(history);
    if (call->json) {
        print_json(history, &conclusion);
        return EXIT_DONE;
    }
    const char *answer = conclusion.answer;
    show_steps(history);
    show_other_findings(history);
    show("\n");
    show("Did the agent do its task, and only that? %c%s: %s.\n", g_ascii_toupper(*answer),
         answer + 1, conclusion.summary);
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
