#include "userspace/cli/cli.h"
#include "userspace/report/history_text.h"

static struct {
    gboolean full;
} options;

/* The whole texts of a step, for --full. */
typedef struct {
    const char *name; /* of `own` in JSON */
    char *own, *result;
} Texts;

static void texts_clear(Texts *self)
{
    g_free(self->own);
    g_free(self->result);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Texts, texts_clear)

static bool read_texts(Texts *self, const History *history, const Step *step, bool with_result,
                       GError **error)
{
    if (!options.full)
        return true;

    g_autoptr(StoredDecision) decision = step->is_decision ? step_decision(step) : NULL;
    self->name = decision && decision->tool ? "arguments" : "text";
    self->own = history_read_text(history, step, error);
    if (!self->own || !with_result || !step->result)
        return self->own != NULL;
    self->result = history_read_text(history, step->result, error);
    return self->result != NULL;
}

static Json *describe(const History *history, const Step *step, bool with_result, GError **error)
{
    g_auto(Texts) texts = {0};
    if (!read_texts(&texts, history, step, with_result, error))
        return NULL;

    Json *description = step_describe(step);
    if (texts.own)
        json_put_text(description, texts.name, texts.own);
    if (texts.result)
        json_put_text(description, "result_text", texts.result);
    return description;
}

/*
 * The chain is the input that asked for the action, the action that returned that input, and so on.
 */
static bool print_json(const History *history, const Step *start, GError **error)
{
    g_autoptr(Json) first = describe(history, start, true, error);
    if (!first)
        return false;

    Json *chain = json_put(first, "chain", json_object_new_array());
    for (const Step *step = start->origin; step; step = step->origin)
        if (!json_push(chain, describe(history, step, false, error)))
            return false;
    show_json(first);
    return true;
}

static bool print_text(const History *history, const Step *start, GError **error)
{
    for (const Step *step = start; step; step = step->origin) {
        g_auto(Texts) texts = {0};
        if (!read_texts(&texts, history, step, step == start, error))
            return false;

        if (step != start)
            show("%s ", step->is_decision ? "returned by" : "asked for by");
        history_show_step(history, step, texts.own, 0);
        if (step->is_decision && texts.own)
            show("  %-8s %s\n", streq(texts.name, "text") ? "text" : "with", texts.own);
        if (texts.result)
            show("  %-8s %s\n", "result", texts.result);
    }
    return true;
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
    return (call->json ? print_json : print_text)(history, start, error) ? EXIT_DONE
                                                                         : EXIT_BAD_INPUT;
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
