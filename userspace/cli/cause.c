#include "userspace/cli/cli.h"
#include "userspace/report/history_text.h"

static struct {
    gboolean full;
} options;

static bool put_text(Json *description, const char *name, const History *history, const Step *step,
                     GError **error)
{
    g_autofree char *text = history_read_text(history, step, error);
    json_put_text(description, name, text);
    return text != NULL;
}

static Json *describe(const History *history, const Step *step, GError **error)
{
    g_autoptr(Json) description = step_describe(step);
    const char *name = field(description, "tool") ? "arguments" : "text";
    if (options.full && !put_text(description, name, history, step, error))
        return NULL;
    return g_steal_pointer(&description);
}

/* The input that asked for the action, the action that returned that input, and so on back. */
static Json *trace_back(const History *history, const Step *start, GError **error)
{
    g_autoptr(Json) steps = json_object_new_array();
    for (const Step *step = start->origin; step; step = step->origin)
        if (!json_push(steps, describe(history, step, error)))
            return NULL;
    return g_steal_pointer(&steps);
}

static void show_step(const History *history, Json *step)
{
    static const char *const members[][2] = {
        {"arguments", "with"}, {"text", "text"}, {"result_text", "result"}};
    history_show_step(history, step, 0);
    for (gsize i = 0; field(step, "decision") && i < G_N_ELEMENTS(members); i++)
        if (field(step, members[i][0]))
            show("  %-8s %s\n", members[i][1], field_text(step, members[i][0]));
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(History) history = history_find(store, call->words[0], error);
    if (!history)
        return EXIT_BAD_INPUT;
    const Step *start = history_step_named(history, call->words[1], true)
                            ?: history_step_named(history, call->words[1], false);
    if (!start) {
        fail(error, "session %s has no action \"%s\"; `sidelight audit` lists them",
             history->session, call->words[1]);
        return EXIT_BAD_INPUT;
    }
    g_autoptr(Json) steps = trace_back(history, start, error);
    g_autoptr(Json) first = steps ? describe(history, start, error) : NULL;
    if (!first || (options.full && start->result &&
                   !put_text(first, "result_text", history, start->result, error)))
        return EXIT_BAD_INPUT;

    if (call->json) {
        json_put(first, "chain", json_object_get(steps));
        show_json(first);
        return EXIT_DONE;
    }
    show_step(history, first);
    for (gsize i = 0; i < items_count(steps); i++) {
        Json *step = item_at(steps, i);
        show("%s ", field(step, "decision") ? "returned by" : "asked for by");
        show_step(history, step);
    }
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {
    FLAG_OPTION("full", &options.full,
                "Print each text whole, with the call's arguments and result"),
    {0},
};

const Command command_cause = {
    "cause",
    "SESSION ACTION",
    "Trace one action back to the input that asked for it.\nAn input's id works too.",
    "sudo sidelight cause 7f3a toolu_5",
    TAKES_STORE | TAKES_JSON,
    2,
    2,
    entries,
    run,
};
