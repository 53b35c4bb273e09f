#include <stdio.h>

#include "userspace/cli/cli.h"
#include "userspace/report/history_text.h"

#define INDENT_MAX 20

static struct {
    char *from;
} options;

/* All that one input led to. */
typedef struct {
    const History *history;
    const Step *start;
    GPtrArray *steps;
    GHashTable *hops; /* Step → how far it is from the start */
} Chain;

static int hops_of(const Chain *self, const Step *step)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(self->hops, step));
}

static void trace_forward(Chain *self)
{
    g_hash_table_insert(self->hops, (void *)self->start, GINT_TO_POINTER(0));
    EACH (Step, step, self->history->steps) {
        const Step *origin = step->origin;
        if (step == self->start || !g_hash_table_contains(self->hops, origin))
            continue;
        g_hash_table_insert(self->hops, step, GINT_TO_POINTER(hops_of(self, origin) + 1));
        g_ptr_array_add(self->steps, step);
    }
}

static void add_hops_and_findings(const Step *step, Json *description, void *data)
{
    const Chain *self = data;
    json_put_int(description, "hops", hops_of(self, step));
    if (!step->is_decision)
        return;
    json_put(description, "findings",
             stored_findings_to_json(history_findings_of(self->history, step->id)));
}

static void print_json(Chain *self)
{
    g_autoptr(Json) session = json_object_new_string(self->history->session);
    g_autoptr(Json) start = step_describe(self->start);
    add_hops_and_findings(self->start, start, self);
    show_json_after("{\"session\":", session);
    show_json_after(",\"from\":", start);
    fputs(",\"actions\":", stdout);
    steps_show_json(self->steps, true, add_hops_and_findings, self);
    fputs(",\"inputs\":", stdout);
    steps_show_json(self->steps, false, add_hops_and_findings, self);
    puts("}");
}

static void show_step(const Chain *self, const Step *step)
{
    history_show_step(self->history, step, NULL, MIN(2 * hops_of(self, step), INDENT_MAX));
}

static void print_text(const Chain *self)
{
    show_step(self, self->start);
    EACH (const Step, step, self->steps)
        show_step(self, step);
    if (self->steps->len == 0)
        show("  It caused no action.\n");
}

static int run(const Call *call, GError **error)
{
    if (!options.from) {
        fail(error, "name the input with --from; `sidelight audit` lists them");
        return EXIT_BAD_INPUT;
    }
    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(History) history = history_find(store, call->words[0], error);
    if (!history)
        return EXIT_BAD_INPUT;
    const Step *start = history_step_named(history, options.from, false);
    if (!start) {
        fail(error, "session %s has no input \"%s\"; `sidelight audit` lists them",
             history->session, options.from);
        return EXIT_BAD_INPUT;
    }

    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    g_autoptr(GHashTable) hops = g_hash_table_new(NULL, NULL);
    Chain chain = {history, start, steps, hops};
    trace_forward(&chain);
    if (call->json)
        print_json(&chain);
    else
        print_text(&chain);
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
