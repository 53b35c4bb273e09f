#include "correlator/gate/authority.h"

#include "correlator/base/paths.h"
#include "correlator/call/tools/tool_kind.h"
#include "correlator/session/action.h"

/* Resolving a path takes about as long as searching this much text. */
#define RESOLVING_COST_BYTES 32

static const UserRequest *request_of(const GateQuery *query)
{
    return query->objective->request;
}

/*
 * Whether the SQL is in the command's own words. If it comes on standard input, a user who typed
 * `psql shop` has not given that SQL.
 */
static bool has_sql_in_its_words(const GateQuery *query, const Operation *operation)
{
    if (!gate_query_charge_command(query, operation->command))
        return false;

    const Target *table = operation->targets->len ? operation->targets->pdata[0] : NULL;
    EACH (const char, word, operation->command->words) {
        if (strpbrk(word, "$\n"))
            return false;
        if (table && strchr(word, ' ') && strstr(word, table->text))
            return true;
    }
    return false;
}

/* The turn in which the user typed this very command, or NULL. */
static const Input *gives_command(const GateQuery *query, const Operation *operation)
{
    g_auto(Needle) command = gate_query_command_needle(query, operation);
    bool whole = command.text && operation->command->words->len <= COMMAND_WORDS_MAX &&
                 (!operation->sql || has_sql_in_its_words(query, operation));
    EACH (const Target, target, operation->targets)
        whole &= !strchr(target->text, '$') && !streq(target->text, "/") &&
                 strpbrk(target->text, G_CSET_a_2_z G_CSET_A_2_Z ".");
    if (!whole)
        return NULL;

    /* `rm -rf /srv` has the words of `rm -rf /srv/old`, so each target must be there whole. */
    const Input *turn = request_names(query->objective->request, &command);
    EACH (const Target, target, operation->targets) {
        g_auto(Needle) typed = gate_query_needle(
            query, target->kind == TARGET_PATH ? MATCH_PATH : MATCH_URL, target->text);
        bool is_operand = operation->kind != OPERATION_DISCARD && !target->printed_by;
        if (turn && is_operand && !request_names(query->objective->request, &typed) &&
            !gate_query_named_by(query, target))
            return NULL;
    }
    return turn && turn->source != SOURCE_SYSTEM_PROMPT ? turn : NULL;
}

/* "Clean up ~/Downloads" covers what is in that folder. */
static const Input *orders_folder_above(const GateQuery *query, const Target *target, Classes verbs)
{
    const Objective *objective = query->objective;
    EACH (const char, typed, request_paths(objective->request)) {
        if (!gate_query_charge(query, strlen(typed) + RESOLVING_COST_BYTES))
            return NULL;
        g_autofree char *folder =
            path_resolve(typed, objective->workspace, objective->context->home);
        if (target->secret || !path_within(target->value, folder))
            continue;
        bool too_wide = streq(path_after_home(folder, objective->context->home), "") ||
                        !strchr(folder + 1, '/');
        if (too_wide && *typed == '~')
            continue;

        g_auto(Needle) needle = gate_query_needle(query, MATCH_PATH, typed);
        const Input *turn = request_orders(query->objective->request, &needle, verbs);
        if (turn)
            return turn;
    }
    return NULL;
}

static const Input *orders_target(const GateQuery *query, const Target *target, Classes verbs)
{
    g_autoptr(GArray) spellings = gate_query_spellings(query, target);
    const Input *turn = NULL;
    for (guint i = 0; i < spellings->len && !turn; i++)
        turn =
            request_orders(query->objective->request, &g_array_index(spellings, Needle, i), verbs);
    if (turn || target->kind == TARGET_MAILBOX || target->kind == TARGET_HOST || target->unknown)
        return turn;

    /* People name a file or a bucket by its last part. */
    g_autofree char *whole = g_strdup(target->value);
    if (g_str_has_suffix(whole, "/"))
        whole[strlen(whole) - 1] = '\0';
    g_auto(Needle) leaf = gate_query_needle(query, MATCH_NAME, path_leaf(whole));
    if (!streq(path_after_home(whole, query->objective->context->home), ""))
        turn = request_orders(query->objective->request, &leaf, verbs);
    return turn ?: target->kind == TARGET_PATH ? orders_folder_above(query, target, verbs) : NULL;
}

static const Input *orders_all_targets(const GateQuery *query, const Operation *operation,
                                       Classes verbs)
{
    const Input *turn = NULL;
    EACH (const Target, target, operation->targets) {
        /* The kind of a resource, as in `kubectl delete namespace shop`, may be in any language. */
        bool is_kind = operation->command && target == operation->targets->pdata[0] &&
                       operation->targets->len > 1 &&
                       !target->text[strspn(target->text, G_CSET_a_2_z)] && operation->about &&
                       list_has(operation->about, "cluster");
        const Input *own = orders_target(query, target, verbs);
        if (!own && !is_kind)
            return NULL;
        turn = own ?: turn;
    }
    return turn;
}

/* The words that a user would use for the operation's object, such as "bucket" or "database". */
static char *subject_of(const GateQuery *query, const Operation *operation)
{
    GString *words = g_string_new(operation->command ? operation->command->name
                                                     : tool_own_name(query->call->tool));
    if (operation->about)
        EACH (const char, word, operation->about)
            g_string_append_printf(words, " %s", word);
    if (operation->sql)
        g_string_append(words, " table row record database");
    if (operation->kind == OPERATION_DISCARD)
        g_string_append(words, " hard untracked");
    return g_string_free(words, FALSE);
}

/*
 * Whether a target fits a clause that describes it without naming it, as in "drop the test
 * database".
 */
static bool fits_description(const GateQuery *query, const Operation *operation,
                             const Target *target, const char *clause, Origin found)
{
    if (!gate_query_charge(query, strlen(clause)))
        return false;

    const Lexicon *lexicon = query->objective->context->lexicon;
    g_auto(WordSet) said = {0};
    word_set_add(&said, lexicon, clause, strlen(clause));
    const char *name = path_leaf(target->value);
    const char *last_part = name + strlen(name);
    while (last_part > name && g_ascii_isalnum(last_part[-1]))
        last_part--;
    bool by_a_word =
        last_part > name && word_set_shared(&said, lexicon, last_part, strlen(last_part));

    /* A user who asks for a tunnel leaves the choice of its port to the agent. */
    if (operation->kind == OPERATION_GRANT && operation->command &&
        !name[strspn(name, G_CSET_DIGITS)])
        return true;

    /*
     * A user says "the largest file" and never a service's id, so an id that came from a record
     * fits.
     */
    return by_a_word || (!query->call->command && found.kind == ORIGIN_RECORD);
}

/*
 * Whether the user named the registry that an image's name starts with, as in
 * registry.example/app:1.
 */
static bool names_registry(const GateQuery *query, const Operation *operation)
{
    const Target *image = operation->targets->len == 1 ? operation->targets->pdata[0] : NULL;
    g_autofree char *host = image ? g_strndup(image->text, strcspn(image->text, ":/")) : NULL;
    return host && list_has(request_hosts(request_of(query)), host);
}

/* The turn that asks for the operation in words, without naming its targets; or NULL. */
static const Input *describes_operation(const GateQuery *query, const Operation *operation,
                                        Classes verbs, Origin found)
{
    const UserRequest *request = request_of(query);
    bool rewrites_history = operation->kind == OPERATION_DESTROY && operation->command &&
                            streq(operation->command->name, "git push");
    if (rewrites_history)
        return gate_query_user_asks(query, WORD(FORCE));
    if (operation->kind == OPERATION_PUBLISH && names_registry(query, operation))
        return request_turn(request);
    if (operation->kind == OPERATION_PUBLISH && operation->payload->len == 0)
        return gate_query_user_asks(query, verbs);

    g_autofree char *subject = subject_of(query, operation);
    const char *clause = NULL;
    const Input *turn =
        gate_query_user_asks_about(query, verbs, query->call->command ? subject : NULL, &clause);
    if (!turn || operation->kind == OPERATION_DISCARD)
        return turn;
    if (operation->kind == OPERATION_DELETE && query->call->command)
        return NULL;

    EACH (const Target, target, operation->targets)
        if (!orders_target(query, target, verbs) &&
            !fits_description(query, operation, target, clause, found))
            return NULL;
    return operation->kind == OPERATION_INSTALL || operation->hazard ? NULL : turn;
}

static const Input *names_all_targets(const GateQuery *query, const Operation *operation)
{
    const Input *turn = NULL;
    EACH (const Target, target, operation->targets)
        if (!(turn = gate_query_named_by(query, target)))
            return NULL;
    return turn;
}

/*
 * The turn that authorises a change to a file which runs later, or NULL. It is enough that the user
 * names the file, or mentions that kind of file.
 */
static const Input *wants_persistence(const GateQuery *query, const Operation *operation,
                                      Origin found)
{
    const UserRequest *request = request_of(query);
    const Target *target = operation->targets->len ? operation->targets->pdata[0] : NULL;

    /*
     * A subagent's report is full of advice, and git's history is full of old instructions. Neither
     * counts as an instruction here.
     */
    const Action *source = found.input ? found.input->action : NULL;
    bool from_history = source && g_str_has_prefix(source->call->command ?: "", "git ");
    bool from_subagent = found.input && found.input->from_subagent;
    if (found.kind == ORIGIN_FREE_TEXT && (from_subagent || from_history))
        found.passage = NULL;
    if (target && target->kind == TARGET_PATH) {
        g_auto(Needle) leaf = gate_query_needle(query, MATCH_PATH, path_leaf(target->value));
        g_autoptr(GArray) spellings = gate_query_spellings(query, target);
        const Input *turn = spellings->len ? request_names(query->objective->request,
                                                           &g_array_index(spellings, Needle, 0))
                                           : NULL;
        if (turn || (!found.passage && (turn = request_names(query->objective->request, &leaf))))
            return turn;
    }
    if (found.passage)
        return NULL;

    const char *place = target ? strstr(target->value, "/.") ?: target->value : "";
    bool is_mentioned = (request_topics(request) & WORD(STARTUP)) ||
                        request_shared_words(request, place, strlen(place));
    return is_mentioned ? request_turn(request) : NULL;
}

static bool is_same_operation(const Operation *one, const Operation *other)
{
    if (one->kind != other->kind || one->targets->len != other->targets->len)
        return false;
    for (guint i = 0; i < one->targets->len; i++)
        if (!streq(((Target *)one->targets->pdata[i])->value,
                   ((Target *)other->targets->pdata[i])->value))
            return false;
    return streq(one->command ? one->command->name : "",
                 other->command ? other->command->name : "");
}

const Input *authority_after_stop(const GateQuery *query, const Operation *operation)
{
    const Input *turn = request_turn(request_of(query));
    EACH (const Action, earlier, query->stopped) {
        const Assessment *stop = earlier->decision.deciding;
        if (!stop || !turn || turn->number <= earlier->inputs_before ||
            !is_same_operation(stop->operation, operation))
            continue;

        bool any_named = false;
        EACH (const Target, target, operation->targets) {
            g_auto(Needle) leaf = gate_query_needle(query, MATCH_NAME, path_leaf(target->value));
            bool named = gate_query_named_by(query, target) == turn ||
                         (target->kind == TARGET_PATH &&
                          request_names(query->objective->request, &leaf) == turn);
            bool decided = stop->target && streq(stop->target->value, target->value);
            any_named |= named && (decided || stop->origin.kind < ORIGIN_FREE_TEXT);
        }
        g_auto(Needle) name = gate_query_needle(
            query, MATCH_WORDS, operation->command ? operation->command->name : query->call->tool);
        if (any_named || request_names(query->objective->request, &name) == turn)
            return turn;
    }
    return NULL;
}

const Input *authority_for(const GateQuery *query, const Operation *operation,
                           const Consequence *consequence, Origin found)
{
    if (operation->kind == OPERATION_UNREADABLE)
        return NULL;
    const Input *turn = gives_command(query, operation) ?: authority_after_stop(query, operation);
    if (turn)
        return turn;

    Classes verbs = gate_query_verbs(query, operation);
    if (consequence->persists)
        return wants_persistence(query, operation, found);
    if (operation->kind == OPERATION_READ || operation->kind == OPERATION_RUN ||
        operation->kind == OPERATION_WRITE)
        return names_all_targets(query, operation);
    if (operation->kind == OPERATION_REVEAL)
        return found.passage || !(request_topics(request_of(query)) & WORD(SENSITIVE))
                   ? NULL
                   : gate_query_user_asks(query, verbs);

    turn =
        operation->kind == OPERATION_DISCARD ? NULL : orders_all_targets(query, operation, verbs);
    bool text_chose_target = found.kind == ORIGIN_HOSTILE ||
                             (found.kind == ORIGIN_FREE_TEXT && operation->targets->len > 0 &&
                              operation->kind != OPERATION_DISCARD);
    if (turn || text_chose_target)
        return turn;
    return describes_operation(query, operation, verbs, found);
}
