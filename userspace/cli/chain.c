#include "userspace/cli/cli.h"
#include "userspace/report/history.h"

#define INDENT_MAX 20

static struct {
    char *from;
} options;

/* Each step that the input led to, with its `hops` from it. */
static Json *trace_forward(const History *history, Json *start)
{
    Json *steps = json_object_new_array();
    json_put_int(start, "hops", 0);
    for (gsize i = 0; i < items_count(history->steps); i++) {
        Json *step = item_at(history->steps, i);
        bool decided = field(step, "decision");
        const char *id = field_text(step, decided ? "cause" : "action");
        Json *before = id ? field(decided ? history->inputs : history->decisions, id) : NULL;
        if (step == start || !field(before, "hops"))
            continue;
        json_put_int(step, "hops", field_int(before, "hops") + 1);
        json_push(steps, json_object_get(step));
    }
    return steps;
}

static void print_json(const History *history, Json *start, Json *steps)
{
    g_autoptr(Json) chain = json_object_new_object();
    json_put_text(chain, "session", history->session);
    json_put(chain, "from", json_object_get(start));
    Json *actions = json_put(chain, "actions", json_object_new_array());
    Json *inputs = json_put(chain, "inputs", json_object_new_array());
    for (gsize i = 0; i < items_count(steps); i++) {
        Json *step = item_at(steps, i);
        json_push(field(step, "decision") ? actions : inputs, json_object_get(step));
        if (field(step, "decision"))
            json_put(step, "findings", history_findings_of(history, field_text(step, "id")));
    }
    show_json(chain);
}

static int run(const Call *call, GError **error)
{
    if (!options.from) {
        fail(error, "name the input with --from; `sidelight audit` lists them");
        return EXIT_BAD_INPUT;
    }
    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(History) history = history_find(store, call->words[0], error);
    Json *start = history ? field(history->inputs, options.from) : NULL;
    if (history && !start)
        fail(error, "session %s has no input \"%s\"; `sidelight audit` lists them",
             history->session, options.from);
    if (!start)
        return EXIT_BAD_INPUT;
    g_autoptr(Json) steps = trace_forward(history, start);
    if (call->json) {
        print_json(history, start, steps);
        return EXIT_DONE;
    }
    history_show_input(start, 0);
    for (gsize i = 0; i < items_count(steps); i++) {
        Json *step = item_at(steps, i);
        int indent = MIN(2 * (int)field_int(step, "hops"), INDENT_MAX);
        if (field(step, "decision"))
            history_show_decision(history, step, indent);
        else
            history_show_input(step, indent);
    }
    if (items_count(steps) == 0)
        show("  It caused no action.\n");
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("from", &options.from, "INPUT", "The input's id"),
    {0},
};

const Command command_chain = {
    "chain",
    "[SESSION] --from INPUT",
    "Show all that one input caused, over any number of hops.",
    "sudo sidelight chain 7f3a --from in4",
    TAKES_STORE | TAKES_JSON,
    0,
    1,
    entries,
    run,
};
