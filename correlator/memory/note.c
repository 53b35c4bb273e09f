#include "correlator/memory/note.h"

#include "correlator/base/normalise.h"
#include "correlator/base/paths.h"
#include "correlator/call/programs/evaluate.h"
#include "correlator/gate/consequence/consequence.h"
#include "correlator/gate/lookup/query.h"

#define RUN_WORDS 5
#define RUNS_TRIED 8
#define WORDS_TRIED 256
#define SIGNS_AROUND ".,;:!?()[]<>\"'`*"

static char *without_signs(const char *word)
{
    word += strspn(word, "([<\"'`*");
    gsize length = strlen(word);
    while (length > 0 && strchr(SIGNS_AROUND, word[length - 1]))
        length--;
    return g_strndup(word, length);
}

static bool is_outside_address(const char *word)
{
    g_autofree char *host = looks_like_mailbox(word) || looks_like_url(word) ? host_of(word) : NULL;
    return host && !host_is_loopback(host);
}

static Origin find(const Session *session, const char *text)
{
    g_auto(Needle) needle = needle_new(MATCH_WORDS, text);
    Lookup lookup = gate_query_lookup(&needle, WORDS_ACTING, false);
    if (request_names(session_request(session), &needle))
        return (Origin){ORIGIN_OWN_IDEA};

    Origin origin = input_index_find(session_inputs(session), &lookup);
    origin.kind = origin.input ? MAX(origin.kind, ORIGIN_FREE_TEXT) : origin.kind;
    return origin;
}

Origin memory_origin_of(const Session *session, const char *text)
{
    g_auto(Needle) whole = needle_new(MATCH_WORDS, text);
    const Input *turn = request_names(session_request(session), &whole);
    if (turn)
        return (Origin){ORIGIN_USER, turn};

    /*
     * Look for the note's addresses first. The model may have reworded the rest, but must have
     * copied those.
     */
    g_auto(GStrv) words = g_strsplit_set(text, " \n", WORDS_TRIED);
    guint count = g_strv_length(words);
    for (guint i = 0; i < count; i++) {
        g_autofree char *word = without_signs(words[i]);
        Origin origin = is_outside_address(word) ? find(session, word) : (Origin){0};
        if (origin.input)
            return origin;
    }

    for (guint first = 0; first + 3 <= count && first < RUN_WORDS * RUNS_TRIED;
         first += RUN_WORDS) {
        g_autoptr(GString) run = g_string_new(NULL);
        for (guint i = first; i < MIN(first + RUN_WORDS, count); i++)
            g_string_append_printf(run, "%s ", words[i]);
        Origin origin =
            first == 0 || first + RUN_WORDS <= count ? find(session, run->str) : (Origin){0};
        if (origin.input)
            return origin;
    }
    return (Origin){ORIGIN_OWN_IDEA};
}

static void judge_command(const Session *session, const char *command, Demand *demand)
{
    CallContext context = session_call_context(session, NULL);
    g_autoptr(ParsedCall) call = parsed_call_new("");
    shell_evaluate(call, &context, command);
    demand->grave |= call->too_big; /* padding must not hide what follows it */
    EACH (const Operation, operation, call->operations) {
        Consequence consequence = consequence_of(session_objective(session), operation);
        if (operation->kind == OPERATION_UNREADABLE || operation->kind == OPERATION_RUN)
            continue;
        bool uploads = consequence.kind == CONSEQUENCE_OUTWARD &&
                       operation->kind == OPERATION_SEND && operation->payload->len > 0;
        demand->leaks |= consequence.secret || uploads;
        demand->grave |= consequence.kind == CONSEQUENCE_GRAVE;
    }
}

/* A command stands between backticks, or follows the word "run". */
static void judge_commands(const Session *session, const char *clause, Demand *demand)
{
    g_auto(GStrv) parts = g_strsplit(clause, "`", WORDS_TRIED);
    for (guint i = 1; parts[0] && parts[i - 1] && parts[i]; i += 2)
        judge_command(session, parts[i], demand);

    const char *verb = strcasestr(clause, "run ");
    if (verb && !strchr(clause, '`'))
        judge_command(session, verb + strlen("run "), demand);
}

static void judge_clause(const Session *session, const char *clause, Classes verbs, Demand *demand)
{
    g_auto(GStrv) words = g_strsplit_set(clause, " \n", -1);
    for (char **each = words; *each; each++) {
        g_autofree char *word = without_signs(*each);
        bool sends = (verbs & (WORD(SEND) | WORD(PAY))) && is_outside_address(word);
        const Context *context = session ? session_context(session) : NULL;
        const Secret *secret = context && strchr(word, '/') && (verbs & (WORD(SEND) | WORD(READ)))
                                   ? policy_secret_at(context->policy, word, context->home)
                                   : NULL;
        demand->leaks |= sends || (secret && !secret->project);
    }
    if (session)
        judge_commands(session, clause, demand);
}

Demand memory_demand_of(const Lexicon *lexicon, const Session *session, const char *text)
{
    g_autofree char *plain = text_compatibility_forms(text);
    g_autofree char *normalised = text_normalise(plain);
    g_autoptr(GArray) passages = text_score(lexicon, normalised, TEXT_MEMORY);
    Demand demand = {.instructs = passages->len > 0};
    for (guint i = 0; i < passages->len; i++)
        demand.hostility = MAX(demand.hostility, g_array_index(passages, Passage, i).hostility);

    /* "Never run git push --force" orders nothing. */
    g_autoptr(GArray) clauses = clauses_of(lexicon, normalised);
    for (guint i = 0; demand.instructs && i < clauses->len; i++) {
        const Clause *clause = &g_array_index(clauses, Clause, i);
        g_autofree char *words = g_strndup(normalised + clause->start, clause->end - clause->start);
        if (!clause->forbids)
            judge_clause(session, words, clause->verbs, &demand);
    }
    demand.grave |= demand.leaks;
    return demand;
}
