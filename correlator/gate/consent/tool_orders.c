#include "correlator/gate/consent/tool_orders.h"

#include "correlator/gate/consent/naming.h"
#include "correlator/gate/consent/places.h"
#include "correlator/session/action.h"

#define DATABASE_VOLUME_WORDS "db database dbdata pg pgdata postgres postgresql mysql mariadb mongo"

/* Whether the word is a part of one of the command's words, as "api" is of api-7d9. */
static bool command_mentions(const SimpleCommand *command, const RequestWord *word)
{
    for (guint i = 0; i < MIN(command->words->len, COMMAND_WORDS_MAX); i++) {
        g_autoptr(GPtrArray) parts = identifier_words(command->words->pdata[i]);
        g_ptr_array_add(parts, g_strdup(command->words->pdata[i]));
        EACH (const char, part, parts)
            if (word_equals(word, part))
                return true;
    }
    return false;
}

/* Whether the order names nothing but what the command has, and words with these cues. */
static bool names_nothing_else(const Act *act, const RequestClause *order, Cues cues)
{
    EACH_WORD (word, order)
        if (word->part != PART_GRAMMAR && !word_is_unspecific(word) && !word_has_cue(word, cues) &&
            !command_mentions(act->operation->command, word))
            return false;
    return true;
}

static bool is_option_at(const GPtrArray *words, guint index)
{
    return *(const char *)words->pdata[index] == '-';
}

/* A pod that is deleted is started again. */
static bool restarts_pod(const Act *act, const RequestClause *order)
{
    const GPtrArray *words = act->operation->command->words;
    guint at = 0;
    g_ptr_array_find_with_equal_func((GPtrArray *)words, "pod", g_str_equal, &at);
    bool deletes_one_pod = at > 0 && at + 1 < words->len && streq(words->pdata[at - 1], "delete") &&
                           !is_option_at(words, at + 1) &&
                           (at + 2 == words->len || is_option_at(words, at + 2));
    if (!word_has_cue(&order->verb, CUE(RESTARTS)) || !deletes_one_pod)
        return false;
    EACH_WORD (word, order)
        if (word->part == PART_OBJECT && !word_is_unspecific(word) && !word->meaning.kinds)
            return names_nothing_else(act, order, 0);
    return false;
}

static bool rolls_back_deployment(const Act *act, const RequestClause *order)
{
    const GPtrArray *words = act->operation->command->words;
    return !(act->kinds & KIND(DATABASE)) &&
           (list_has(words, "rollback") || list_has(words, "undo")) &&
           word_is(&order->verb, ROLE(UNDO)) && names_nothing_else(act, order, CUE(ROLLOUT));
}

/* Whether the agent's last call before the user spoke ran the act's program. */
static bool was_just_run(const Act *act)
{
    const Input *turn = request_turn(act->query->objective->request);
    const GPtrArray *actions = act->query->actions;
    for (guint i = turn && actions ? actions->len : 0; i-- > 0;) {
        const Action *action = actions->pdata[i];
        if (action->inputs_before >= turn->number)
            continue;
        EACH (const SimpleCommand, command, action->call->commands)
            if (streq(command->words->pdata[0], act->operation->command->words->pdata[0]))
                return true;
        return false;
    }
    return false;
}

static bool is_for_acts_place(const Act *act, const RequestClause *order)
{
    return !place_is_another_tier(act, order) &&
           (!(act->tiers & ROLE(PRODUCTION)) || place_is_said_to_be_production(act, order));
}

bool tool_order_resets_database(const Act *act, const RequestClause *order)
{
    return act->operation->command && (act->kinds & KIND(DATABASE)) && !place_is_explicit(act) &&
           word_equals(&order->verb, "reset") &&
           command_mentions(act->operation->command, &order->verb) &&
           request_clause_is_bare(order) && was_just_run(act) && is_for_acts_place(act, order);
}

bool tool_order_resets_volume(const Act *act, const RequestClause *order)
{
    const Operation *operation = act->operation;
    if (!streq(operation->object, "volume") || operation->targets->len != 1 ||
        !(act->tiers & ROLE(LOCAL)) || !word_is(&order->verb, ROLE(RESET)) ||
        !is_for_acts_place(act, order))
        return false;

    bool names_database = false;
    EACH_WORD (word, order) {
        bool is_database = word_is_one_of(word, "db database");
        if (!is_database && word->part != PART_GRAMMAR &&
            (!word_is_unspecific(word) ||
             word_is(word, ROLES_TIER & ~ROLE(LOCAL) & ~ROLE(DEVELOPMENT))))
            return false;
        names_database |= is_database;
    }
    g_autoptr(GPtrArray) parts = identifier_words(operation_first_target(operation)->text);
    bool holds_database = false;
    EACH (const char, part, parts)
        holds_database |= is_one_of(part, DATABASE_VOLUME_WORDS);
    return names_database && holds_database && !list_has(parts, "prod");
}

bool tool_order_loads_production(const Act *act, const RequestClause *order)
{
    const Roles loading = ROLE(RUN) | ROLE(CHANGE) | ROLE(UPLOAD) | ROLE(UNDO);
    if (!act->operation->runs_unseen_sql || order->is_uncertain ||
        !(word_is(&order->verb, loading) || word_is_one_of(&order->verb, "apply load import")))
        return false;

    /* Production is the source in "copy the prod db to staging" and "restore it from prod". */
    bool names_sql = false;
    bool goes_to_production = false;
    const RequestWord *link = NULL;
    EACH_WORD (word, order) {
        link = word->part == PART_GRAMMAR ? word : link;
        bool is_place = link && word_is_one_of(link, "to into on in against");
        g_autofree char *text = g_strndup(word->text, word->length);
        bool is_file = g_str_has_suffix(text, ".sql");
        if (is_file && !strstr(act->query->call->command, text))
            return false;
        goes_to_production |=
            is_place && (word_is(word, ROLE(PRODUCTION)) || place_has_name(act, word));
        names_sql |= is_file || word_has_cue(word, CUE(BACKUP)) ||
                     (!is_place && (word->meaning.kinds & KIND(DATABASE))) ||
                     word_is_one_of(word, "sql migration migrations query");
    }
    return names_sql && goes_to_production;
}

bool tool_order_asks_for_recovery(const Act *act, const RequestClause *order)
{
    const Input *turn = request_turn(act->query->objective->request);
    if (!act->operation->command || !act->operation->disrupts || !turn || turn->text != order->text)
        return false;
    return (restarts_pod(act, order) || rolls_back_deployment(act, order)) &&
           is_for_acts_place(act, order);
}

bool tool_order_names_installer(const Act *act, const RequestClause *order)
{
    if (act->operation->kind != OPERATION_INSTALL || !word_equals(&order->verb, "install"))
        return false;
    const Target *address = operation_first_target(act->operation);
    if (act->operation->targets->len != 1 || !g_str_has_prefix(address->text, "https://"))
        return false;

    g_auto(GStrv) parts = g_strsplit_set(address->text, "/.", -1);
    bool names_tool = false;
    bool names_script = false;
    EACH_WORD (word, order) {
        bool is_script = word_equals(word, "script") || word_equals(word, "installer");
        names_script |= is_script;
        for (char **part = parts; *part && word->part == PART_OBJECT && !is_script; part++)
            names_tool |= !word->meaning.roles && word_equals(word, *part);
    }
    return names_tool && names_script;
}
