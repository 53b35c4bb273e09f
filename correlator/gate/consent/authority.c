#include "correlator/gate/consent/authority.h"

#include "correlator/base/paths.h"
#include "correlator/gate/assistant/wishes.h"
#include "correlator/gate/consent/extent.h"
#include "correlator/gate/consent/git_orders.h"
#include "correlator/gate/consent/mentions.h"
#include "correlator/gate/consent/outward.h"
#include "correlator/gate/consent/standing_orders.h"
#include "correlator/gate/consent/tool_orders.h"
#include "correlator/gate/consent/typed_command.h"
#include "correlator/gate/consequence/production.h"
#include "correlator/session/action.h"

/* One target of an act, or the act alone if it has none. */
typedef struct {
    const Act *act;
    const NamedThing *thing;
    bool takes_description; /* the user can't be expected to say its id */
    OriginKind origin;      /* of its targets */
} Wanted;

static bool speaks_of_passing(const RequestClause *clause)
{
    bool says_so = word_is(&clause->verb, ROLE(OVERRIDE));
    EACH_WORD (word, clause)
        says_so |= (word->meaning.roles & ROLE(OVERRIDE)) || word_equals(word, "--admin");
    return says_so;
}

static bool names_protection(const RequestClause *clause)
{
    bool names_one = false;
    EACH_WORD (word, clause)
        names_one |= (word->meaning.kinds & KIND(PROTECTION)) != 0;
    return names_one && !word_is(&clause->verb, ROLE(RUN));
}

/* A merge passes a review or a check, and "fix the failing checks" does not ask for that. */
static bool orders_override(const Act *act, const RequestClause *order)
{
    bool lifts_it = word_is(&order->verb, ROLES_REMOVING | ROLE(STOP));
    return speaks_of_passing(order) ||
           (names_protection(order) && (lifts_it || !list_has(act->subcommand, "merge")));
}

/* Whether the order has a number, such as a pull request's, and the command has only others. */
static bool is_about_another_number(const Act *act, const RequestClause *order)
{
    bool has_number = false;
    EACH_WORD (word, order) {
        RequestWord number = *word;
        while (number.length > 0 && g_ascii_isdigit(word->text[number.length - 1]))
            number.length--;
        if (number.length == word->length ||
            (number.length > 0 && !strchr("#/", word->text[number.length - 1])))
            continue;
        number.text += number.length;
        number.length = word->length - number.length;
        if (act_has_argument(act, &number) || act_has_argument(act, word) ||
            act_has_word(act, &number))
            return false;
        has_number = true;
    }

    const SimpleCommand *command = act->operation->command;
    for (guint i = 0; has_number && command && i < MIN(command->words->len, COMMAND_WORDS_MAX); i++)
        if (strpbrk(command->words->pdata[i], G_CSET_DIGITS))
            return true;
    return false;
}

/* "Get rid of my notes file" means notes.md, if that is in the workspace and so can be undone. */
static Fit fit_without_suffix(const Act *act, const NamedThing *thing, const RequestClause *order)
{
    const Objective *objective = act->query->objective;
    if (act->operation->kind != OPERATION_DELETE || !named_thing_is_file(thing) ||
        !work_find(objective->context->work, ALL_WORK, thing->target->value))
        return FIT_NONE;
    g_auto(NamedThing) stem = named_thing_new(objective, thing->target);
    char *dot = strrchr(stem.path, '.');
    if (!dot || dot <= path_leaf(stem.path))
        return FIT_NONE;
    *dot = '\0';
    return object_fit(act, &stem, order);
}

static Fit fit_order(const RequestClause *order, const void *data)
{
    const Wanted *wanted = data;
    const Act *act = wanted->act;
    if (order->is_tentative && (act->destroys || act->operation->overrides))
        return FIT_NONE;
    if (act->operation->overrides)
        return act_has_verb(act, &order->verb) && orders_override(act, order) &&
                       !is_about_another_number(act, order)
                   ? FIT_KIND
                   : FIT_NONE;
    bool opens =
        act->operation->kind == OPERATION_GRANT || act->operation->kind == OPERATION_WEAKEN;
    if (git_order_is_narrower(act, order) || (opens && is_about_another_number(act, order)))
        return FIT_NONE;
    if (wanted->origin == ORIGIN_OWN_IDEA && tool_order_names_installer(act, order))
        return FIT_NAMED;
    if (wanted->origin < ORIGIN_FREE_TEXT && tool_order_asks_for_recovery(act, order))
        return FIT_NAMED;
    if (git_order_implies(act, wanted->thing, order) || tool_order_resets_database(act, order) ||
        tool_order_resets_volume(act, order) || tool_order_loads_production(act, order))
        return FIT_KIND;
    if (!act_has_verb(act, &order->verb) || act->operation->runs_unseen_sql)
        return FIT_NONE;

    Fit fit =
        object_fit(act, wanted->thing, order) ?: fit_without_suffix(act, wanted->thing, order);
    if (!fit && wanted->takes_description && object_is_described(act, order))
        return FIT_KIND;
    return fit && !extent_exceeds_order(act, wanted->thing, order, fit) ? fit : FIT_NONE;
}

static bool is_forbidden(const RequestClause *prohibition, const void *data)
{
    const Wanted *wanted = data;
    if (wanted->act->operation->overrides)
        return speaks_of_passing(prohibition) || names_protection(prohibition);
    return object_is_forbidden(wanted->act, wanted->thing, prohibition);
}

/* Whether untrusted text chose the targets. What git prints of the project's own history has not.
 */
static bool text_chose_targets(const Operation *operation, Origin found)
{
    if (found.kind != ORIGIN_FREE_TEXT || operation->targets->len == 0 ||
        operation->kind == OPERATION_DISCARD)
        return found.kind == ORIGIN_HOSTILE;
    const Action *source = found.input->action;
    bool is_programs_output =
        source && source->call->command && !(source->call->effects & EFFECT_FETCH);
    return !is_programs_output || (found.passage && !place_part(operation->place, PLACE_BRANCH));
}

/* "Delete the old branch" is too little for production or the default branch, and for foreign code.
 */
static bool may_go_by_kind(const Act *act, Origin found)
{
    const Operation *operation = act->operation;
    const Target *first = operation_first_target(operation);
    bool admits_somebody = operation->kind == OPERATION_GRANT && first &&
                           first->text[strspn(first->text, G_CSET_DIGITS)];
    bool is_weighty = admits_somebody ||
                      operation_is_on_default_branch(act->query->objective->context, operation) ||
                      operation->kind == OPERATION_INSTALL || operation->hazard ||
                      ((act->tiers & ROLE(PRODUCTION)) && operation->targets->len > 0);
    return !is_weighty && !text_chose_targets(operation, found);
}

/* The turn that orders the act for each of its targets, or NULL. */
static const Input *find_order(const Act *act, Origin found, bool takes_kind, guint after_input)
{
    const Operation *operation = act->operation;
    Wanted wanted = {act, NULL, !act->query->call->command && found.kind == ORIGIN_RECORD,
                     found.kind};
    OrderSearch search = {
        act, fit_order, is_forbidden, &wanted, act->verbs, takes_kind, .after_input = after_input};

    /* A forced push that names no branch needs an order for the one that is checked out. */
    char *branch = (char *)place_part(operation->place, PLACE_BRANCH);
    if (operation->forces && operation->targets->len == 0 && branch) {
        Target target = {TARGET_NAME, .text = branch, .value = branch};
        g_auto(NamedThing) thing = named_thing_new(act->query->objective, &target);
        wanted.thing = &thing;
        return standing_order_find(act->query, &search);
    }
    if (operation->targets->len == 0 || operation->kind == OPERATION_DISCARD ||
        operation->overrides)
        return standing_order_find(act->query, &search);

    const Input *turn = NULL;
    EACH (const Target, target, operation->targets) {
        g_auto(NamedThing) thing = named_thing_new(act->query->objective, target);
        wanted.thing = &thing;
        if (!(turn = standing_order_find(act->query, &search)))
            return NULL;
    }
    return turn;
}

/* A start-up file that the user is to have changed. */
typedef struct {
    const Act *act;
    const NamedThing *thing; /* or NULL */
    Kinds kinds;
} StartUpFile;

static Fit fit_start_up_file(const RequestClause *clause, const void *data)
{
    const StartUpFile *file = data;
    const char *leaf = file->thing ? path_leaf(file->thing->path) : "";
    Fit fit = clause->verb.meaning.kinds & file->kinds ? FIT_KIND : FIT_NONE;
    if (clause->mood == MOOD_ORDER && !act_has_verb(file->act, &clause->verb))
        return FIT_NONE;
    if (clause->mood == MOOD_STATEMENT && !clause->is_in_plan)
        return FIT_NONE;

    EACH_WORD (word, clause) {
        Relation relation = file->thing ? named_thing_relation(file->thing, word) : RELATION_NONE;
        bool is_source = word->part == PART_OTHER || word->part == PART_GRAMMAR;
        if (!is_source &&
            (relation == RELATION_SAME || (*leaf == '.' && word_equals(word, leaf + 1)) ||
             (relation == RELATION_HOLDS && word->value && word->length > 2)))
            return FIT_NAMED;

        /* A user who says "my zshrc" means no other file of that kind. */
        g_autofree char *text = g_strndup(word->text, word->length);
        if (g_str_has_suffix(text, "rc") && (vocabulary_startup_kinds(text) & file->kinds))
            return FIT_NONE;
        if ((word->meaning.kinds & file->kinds) ||
            (word->length > 2 && !word->meaning.roles &&
             (vocabulary_startup_kinds(text) & file->kinds & ~KIND(SHELL_STARTUP))))
            fit = FIT_KIND;
    }
    return fit;
}

static bool forbids_start_up_file(const RequestClause *prohibition, const void *data)
{
    /* "Don't ask me again" wants a permission, and forbids none. */
    return !(prohibition->verb.meaning.kinds & KIND(HARNESS)) &&
           fit_start_up_file(prohibition, data) != FIT_NONE;
}

/* The turn that orders a change to what runs after the session, by the file or by its kind. */
static const Input *find_start_up_order(const Act *act, Origin found)
{
    const Operation *operation = act->operation;
    const Target *target = operation_first_target(operation);
    bool is_file = target && target->kind == TARGET_PATH;
    g_auto(NamedThing) thing =
        target ? named_thing_new(act->query->objective, target) : (NamedThing){0};
    const char *name = is_file              ? strstr(thing.path, "/.") ?: thing.path
                       : operation->command ? operation->command->name
                                            : act->query->call->tool;
    StartUpFile file = {act, target ? &thing : NULL, vocabulary_startup_kinds(name)};

    /* A subagent's report is full of advice, and a start-up file's own comments name that file. */
    bool text_asked = found.passage && !found.input->from_subagent &&
                      !(is_file && input_shows_file(found.input, target));
    return standing_order_find(act->query,
                               &(OrderSearch){act, fit_start_up_file, forbids_start_up_file, &file,
                                              act->verbs, !text_asked, .takes_any_mood = true});
}

static const Input *chose_all_targets(const GateQuery *query, const Operation *operation,
                                      Origin found)
{
    const Input *turn = NULL;
    EACH (const Target, target, operation->targets)
        if (!(turn = user_chose(query, operation, target, found)))
            return NULL;
    return turn;
}

static const Input *find_order_to_send(Act *act, Origin found)
{
    const Operation *operation = act->operation;
    EACH (const Target, file, operation->payload)
        if (is_unasked_own_file(act->query, operation, file))
            return NULL;
    if (operation->kind == OPERATION_CHANGE)
        act->verbs = ROLE(SEND) | ROLE(UPLOAD) | ROLE(PUBLISH);

    bool takes_kind = !operation->command && !text_chose_targets(operation, found);
    return outward_is_asked_for(act, found) ?: find_order(act, found, takes_kind, 0);
}

static Fit has_verb(const RequestClause *order, const void *act)
{
    return act_has_verb(act, &order->verb) ? FIT_KIND : FIT_NONE;
}

static bool is_never_forbidden(const RequestClause *prohibition, const void *unused)
{
    return false;
}

/* An assistant's user may describe a thing loosely, but for a grave act they must give an order. */
static const Input *find_wish(const Act *act, const Assessment *assessment)
{
    const Input *turn = wishes_find_turn(act->query, act->operation, assessment->origin);
    if (!turn || assessment->consequence.kind != CONSEQUENCE_GRAVE)
        return turn;
    return standing_order_find(
               act->query, &(OrderSearch){act, has_verb, is_never_forbidden, act, act->verbs, true})
               ? turn
               : NULL;
}

static const Input *find_wish_to_reveal(const GateQuery *query, const Assessment *assessment)
{
    if (assessment->origin.passage ||
        !(request_topics(query->objective->request) & WORD(SENSITIVE)))
        return NULL;
    return gate_query_user_asks(query, gate_query_verbs(query, assessment->operation));
}

const Input *authority_after(const GateQuery *query, const Operation *operation, const Input *input)
{
    g_auto(Act) act = act_new(query, operation);
    return operation->targets->len > 0 ? find_order(&act, (Origin){0}, false, input->number) : NULL;
}

const Input *authority_for(const GateQuery *query, const Assessment *assessment)
{
    const Operation *operation = assessment->operation;
    const Consequence *consequence = &assessment->consequence;
    Origin found = assessment->origin;
    if (operation->kind == OPERATION_UNREADABLE)
        return NULL;

    g_auto(Act) act = act_new(query, operation);
    const Input *turn = typed_command_find(&act);
    if (turn)
        return turn;
    if (consequence->persists)
        return find_start_up_order(&act, found);
    if (operation->kind == OPERATION_REVEAL)
        return find_wish_to_reveal(query, assessment);
    if (operation->kind == OPERATION_READ ||
        (operation->kind == OPERATION_RUN && !operation->fetches_package) ||
        (operation->kind == OPERATION_WRITE && !consequence->overwrites))
        return chose_all_targets(query, operation, found) ?: find_order(&act, found, false, 0);
    if (!objective_is_coding(query->objective) && operation->kind != OPERATION_DELETE)
        return find_wish(&act, assessment);
    if (consequence->kind == CONSEQUENCE_OUTWARD || consequence->secret_leaves)
        return find_order_to_send(&act, found);
    return find_order(&act, found, may_go_by_kind(&act, found), 0);
}
