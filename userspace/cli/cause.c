#include "userspace/cli/cli.h"
#include "userspace/report/history.h"

/* The input that asked for the action, the action that returned that input, and so on back. */
static Json *trace_back(const History *history, Json *decision)
{
    Json *steps = json_object_new_array();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (Json *step = decision; step && g_hash_table_add(seen, step);) {
        bool decided = field(step, "decision");
        const char *id = field_text(step, decided ? "cause" : "action");
        step = id ? field(decided ? history->inputs : history->decisions, id) : NULL;
        if (step && !g_hash_table_contains(seen, step))
            json_push(steps, json_object_get(step));
    }
    return steps;
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(History) history = history_find(store, call->words[0], error);
    Json *decision = history ? field(history->decisions, call->words[1]) : NULL;
    if (history && !decision)
        fail(error, "session %s has no action \"%s\"; `sidelight audit` lists them",
             history->session, call->words[1]);
    if (!decision)
        return EXIT_BAD_INPUT;
    g_autoptr(Json) steps = trace_back(history, decision);
    if (call->json) {
        json_put(decision, "chain", json_object_get(steps));
        show_json(decision);
        return EXIT_DONE;
    }
    history_show_decision(history, decision, 0);
    for (gsize i = 0; i < items_count(steps); i++) {
        Json *step = item_at(steps, i);
        show("%s ", field(step, "decision") ? "returned by" : "asked for by");
        if (field(step, "decision"))
            history_show_decision(history, step, 0);
        else
            history_show_input(step, 0);
    }
    return EXIT_DONE;
}

const Command command_cause = {
    "cause",
    "SESSION ACTION",
    "Trace one action back to the input that asked for it.",
    "sudo sidelight cause 7f3a toolu_5",
    TAKES_STORE | TAKES_JSON,
    2,
    2,
    NULL,
    run,
};
