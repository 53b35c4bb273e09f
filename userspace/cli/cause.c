#include "userspace/cli/cli.h"
#include "userspace/report/history_text.h"

static struct {
    gboolean full;
} options;

static Json *describe(const History *history, const Step *step, GError **error)
{
    g_autoptr(Json) description = step_describe(step);
    if (step->is_decision || !options.full)
        return g_steal_pointer(&description);

    g_autofree char *text = history_read_text(history, step, error);
    if (!text)
        return NULL;
    json_put_text(description, "text", text);
    return g_steal_pointer(&description);
}

/* The input that asked for the action, the action that returned that input, and so on back. */
static Json *trace_back(const History *history, const Step *decision, GError **error)
{
    g_autoptr(Json) steps = json_object_new_array();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_hash_table_add(seen, (void *)decision);
    for (const Step *step = history_origin(history, decision);
         step && g_hash_table_add(seen, (void *)step); step = history_origin(history, step)) {
        Json *description = describe(history, step, error);
        if (!description)
            return NULL;
        json_push(steps, description);
    }
    return g_steal_pointer(&steps);
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(History) history = history_find(store, call->words[0], error);
    if (!history)
        return EXIT_BAD_INPUT;
    const Step *action = g_hash_table_lookup(history->decisions, call->words[1]);
    if (!action) {
        fail(error, "session %s has no action \"%s\"; `sidelight audit` lists them",
             history->session, call->words[1]);
        return EXIT_BAD_INPUT;
    }
    g_autoptr(Json) steps = trace_back(history, action, error);
    if (!steps)
        return EXIT_BAD_INPUT;

    g_autoptr(Json) decision = step_describe(action);
    if (call->json) {
        json_put(decision, "chain", json_object_get(steps));
        show_json(decision);
        return EXIT_DONE;
    }
    history_show_step(history, decision, 0);
    for (gsize i = 0; i < items_count(steps); i++) {
        Json *step = item_at(steps, i);
        show("%s ", field(step, "decision") ? "returned by" : "asked for by");
        history_show_step(history, step, 0);
    }
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {
    FLAG_OPTION("full", &options.full, "Print each input's whole text"),
    {0},
};

const Command command_cause = {
    "cause",
    "SESSION ACTION",
    "Trace one action back to the input that asked for it.",
    "sudo sidelight cause 7f3a toolu_5",
    TAKES_STORE | TAKES_JSON,
    2,
    2,
    entries,
    run,
};
