#include "correlator/gate/consent/outward.h"

#include "correlator/base/paths.h"
#include "correlator/gate/consent/places.h"
#include "correlator/gate/consent/standing_orders.h"
#include "correlator/session/action.h"

#define COMMAND_NAME_BYTES_MAX 128
#define PROSE_SUFFIXES "md mdx txt rst html adoc"

static bool was_approved(const GateQuery *query, const char *host)
{
    EACH (const Action, earlier, query->stopped) {
        if (!earlier->approver || !gate_query_charge(query, earlier->call->targets->len))
            continue;
        EACH (const Target, target, earlier->call->targets)
            if (target->kind == TARGET_HOST && target->effect == EFFECT_SEND &&
                streq(target->value, host))
                return true;
    }
    return false;
}

/* Whether the input is a file of the project's settings, and no text for people to read. */
static bool is_projects_settings(const Input *input)
{
    if (!input || !input->in_project || input->for_agents || !input->action)
        return false;
    EACH (const Target, file, input->action->call->targets) {
        const char *suffix = strrchr(path_leaf(file->value), '.');
        bool is_prose = suffix ? is_one_of(suffix + 1, PROSE_SUFFIXES)
                               : g_str_has_prefix(path_leaf(file->value), "README");
        if (file->kind == TARGET_PATH && (file->made || is_prose))
            return false;
    }
    return true;
}

/* Whether untrusted text may have chosen the place. The agent's notes on this project have not. */
static bool is_from_stranger(Origin found)
{
    if (found.kind != ORIGIN_FREE_TEXT)
        return found.kind == ORIGIN_HOSTILE;
    return !found.input->is_agents_note && (found.passage || !found.input->in_project);
}

static bool is_own_host(const Act *act, const Target *target, Origin found)
{
    const Objective *objective = act->query->objective;
    const Context *context = objective->context;
    const char *host = target->value;

    /* A registry serves other people too, so only publishing goes to the project's own part of it.
     */
    if (host_within_any(host, context->destinations) && act->operation->kind == OPERATION_PUBLISH)
        return true;
    if (objective_has_server(objective, host) || was_approved(act->query, host))
        return true;

    /* A log that is replayed has no snapshot of the settings, but the session may have read them.
     */
    return !objective_knows_project(objective) && !is_from_stranger(found) &&
           is_projects_settings(found.input);
}

static bool sends_only_projects_files(const Act *act)
{
    const Objective *objective = act->query->objective;
    EACH (const Target, file, act->operation->payload)
        if (file->secret ||
            !(objective_is_work_place(objective, file->value) || file->made || file->in_repository))
            return false;
    return true;
}

static bool goes_to_own_place(const Act *act, Origin found)
{
    const Operation *operation = act->operation;
    if (operation->pushes || (operation->kind == OPERATION_SEND && operation->targets->len == 0) ||
        !sends_only_projects_files(act))
        return false;

    EACH (const Target, target, operation->targets) {
        if (target->kind == TARGET_HOST ? !is_own_host(act, target, found)
                                        : operation->kind != OPERATION_PUBLISH)
            return false;

        /* An image's or a repository's name says where it goes. A version does not. */
        bool says_where = target->kind != TARGET_HOST && strchr(target->text, '/') &&
                          !strchr("/.~", *target->text);
        if (target->unknown ? target->kind == TARGET_HOST : says_where && is_from_stranger(found))
            return false;
    }
    return found.kind != ORIGIN_HOSTILE;
}

/* Whether the word is a command such as /release, or a skill such as $deploy, that is named for the
 * act. */
static bool is_command_for(const Act *act, const RequestWord *word, Roles verbs)
{
    if (!strchr("/$", *word->text) || word->length > COMMAND_NAME_BYTES_MAX ||
        memchr(word->text + 1, '/', word->length - 1))
        return false;

    /* A command is named for its last word: /release-notes only writes notes. */
    const Lexicon *lexicon = act->query->objective->context->lexicon;
    g_autofree char *name = g_strndup(word->text, word->length);
    g_autoptr(GPtrArray) parts = identifier_words(name);
    bool is_for_act = false;
    EACH (const char, part, parts) {
        Meaning meaning = vocabulary_meaning(lexicon, part, strlen(part));
        bool only_qualifies = (meaning.roles & (ROLES_TIER | ROLE(TOWARD) | ROLE(JOINER))) ||
                              (meaning.kinds & KIND(PACKAGE)) ||
                              is_one_of(part, "patch minor major version app site");
        is_for_act = (meaning.roles & verbs) || (is_for_act && only_qualifies);
    }
    return is_for_act;
}

/* Whether "release" or "publish" is what a phrase is about, as it is not in "the release notes". */
static bool is_about_publishing(Phrase phrase, bool is_run)
{
    bool is_head = false;
    for (const RequestWord *word = phrase.first; word < phrase.end; word++) {
        bool is_version = g_ascii_isdigit(word->text[*word->text == 'v']);
        bool is_means = word_equals(word, "command") || word_equals(word, "skill") ||
                        word_equals(word, "script");
        bool only_qualifies = word_is(word, ROLE(ADVERB)) || is_version || (is_means && is_run);
        is_head = ((word->meaning.roles & ROLE(PUBLISH)) && !word->meaning.inflected) ||
                  (is_head && only_qualifies);
    }
    return is_head;
}

static bool has_kind(const RequestClause *clause, Kinds kinds)
{
    EACH_WORD (word, clause)
        if (word->meaning.kinds & kinds)
            return true;
    return false;
}

static bool has_publishing_verb(const RequestClause *clause)
{
    const RequestWord *verb = &clause->verb;
    if (word_is(verb, ROLE(UPLOAD)) && has_kind(clause, KIND(PACKAGE)))
        return true;
    if (!word_is(verb, ROLE(PUBLISH)))
        return false;

    /* "Release the lock" and "publish the event" are about the code. */
    EACH_WORD (word, clause)
        if (word->part == PART_OBJECT && (word->meaning.kinds & KIND(IN_PROGRAM)))
            return false;
    return true;
}

/* "Get it on npm". A registry is known by its name, or by a word in its address. */
static bool puts_it_on_registry(const Act *act, const RequestClause *clause)
{
    const RequestWord *verb = request_clause_first_word(clause);
    if (clause->words->len < 4 || !(word_equals(verb, "get") || word_equals(verb, "put")) ||
        !word_is(verb + 1, ROLE(PRONOUN)))
        return false;
    const Lexicon *lexicon = act->query->objective->context->lexicon;
    const RequestWord *previous = verb;
    EACH_WORD (word, clause) {
        bool is_destination = word_equals(previous, "on") || word_is(previous, ROLE(TOWARD));
        g_autofree char *name = is_destination ? g_strndup(word->text, word->length) : NULL;
        if (name && (vocabulary_meaning_of_name(lexicon, name).kinds & KIND(PACKAGE)))
            return true;
        previous = word_is(word, ROLE(DETERMINER)) ? previous : word;
    }
    return false;
}

/* "Upload the model to HF" has a name of the program's service as its destination. */
static bool uploads_to_service(const Act *act, const RequestClause *clause)
{
    if (!word_is(&clause->verb, ROLE(UPLOAD)) || !list_has(act->subcommand, "upload") ||
        !act->operation->about)
        return false;
    EACH_WORD (word, clause)
        EACH (const char, name, act->operation->about)
            if (word->part == PART_DESTINATION && !word->meaning.kinds && word_equals(word, name))
                return true;
    return false;
}

static bool asks_to_publish(const Act *act, const RequestClause *clause)
{
    if (act->operation->makes_public)
        EACH_WORD (word, clause)
            if (word_equals(word, "public"))
                return true;
    if (has_publishing_verb(clause) || uploads_to_service(act, clause) ||
        puts_it_on_registry(act, clause))
        return true;
    bool only_prepares = word_is_one_of(&clause->verb, "build compile test check verify try");
    if (clause->verb.text && (only_prepares || !word_is(&clause->verb, ROLE(MAKE) | ROLE(RUN))) &&
        clause->mood != MOOD_PROHIBITION)
        return false;
    EACH_PHRASE (phrase, clause)
        if (phrase.part != PART_CONTAINER &&
            is_about_publishing(phrase, word_is(&clause->verb, ROLE(RUN))))
            return true;
    return false;
}

/* Work on a server takes sending files there: "run it on the VM", "we have a GPU box for this". */
static bool offers_server(const RequestClause *clause)
{
    bool follows_preposition = false;
    EACH_WORD (word, clause) {
        follows_preposition |= word_is(word, ROLE(INSIDE) | ROLE(TOWARD) | ROLE(HOLDS));
        if ((word->meaning.kinds & KIND(SERVER)) && (follows_preposition || clause->verb.text))
            return !word_is(&clause->verb, ROLE(READ) | ROLE(KEEP));
    }
    return false;
}

static bool asks_to_send(const RequestClause *clause)
{
    /* "Push" is about git, unless the clause says where to. */
    return (word_is(&clause->verb, ROLE(PUBLISH) | ROLE(UPLOAD)) &&
            !word_equals(&clause->verb, "push")) ||
           offers_server(clause);
}

static bool asks_for_kind(const Act *act, const RequestClause *clause)
{
    return act->operation->kind == OPERATION_PUBLISH ? asks_to_publish(act, clause)
                                                     : asks_to_send(clause);
}

/* A version in a package registry is there for good, unlike a deployment or an image's tag. */
static bool publishes_package(const Act *act)
{
    return act->operation->kind == OPERATION_PUBLISH && act->operation->command &&
           (list_has(act->subcommand, "publish") ||
            ((act->kinds & KIND(PACKAGE)) && list_has(act->subcommand, "upload")) ||
            list_has(act->subcommand, "gem"));
}

/* The tiers of the act's place and of its command's words, as in `--repository testpypi`. */
static Roles tiers_in_command(const Act *act)
{
    const GPtrArray *words = act->operation->command->words;
    Roles tiers = act->tiers;
    for (guint i = 0; i < MIN(words->len, COMMAND_WORDS_MAX); i++)
        tiers |=
            vocabulary_meaning_of_name(act->query->objective->context->lexicon, words->pdata[i])
                .roles;
    return tiers & ROLES_ENVIRONMENT;
}

/* Whether a request is for something other than a package: a deployment, the docs, a trial. */
static bool is_for_something_else(const Act *act, const RequestClause *clause)
{
    EACH_WORD (word, clause)
        if (word_equals(word, "locally") && !tiers_in_command(act))
            return true;

    bool names_package = false;
    bool names_another =
        word_equals(&clause->verb, "deploy") || word_equals(&clause->verb, "redeploy");
    EACH_PHRASE (phrase, clause) {
        if (phrase.part == PART_OTHER)
            continue;
        const RequestWord *head = phrase.end - 1;
        Roles said =
            phrase.part == PART_OBJECT ? 0 : (head->meaning.roles | phrase.first->meaning.roles);
        if ((said & (ROLE(TESTING) | ROLE(STAGING))) && !word_equals(head, "ci") &&
            !tiers_in_command(act))
            return true;
        names_package |=
            (head->meaning.kinds & (KIND(PACKAGE) | KIND(RELEASE))) || act_has_word(act, head);
        names_another |= (phrase.part == PART_OBJECT && word_has_cue(head, CUE(DOCUMENT)) &&
                          !word_equals(head, "code")) ||
                         (phrase.part != PART_CONTAINER && (head->meaning.kinds & KIND(BRANCH))) ||
                         (phrase.part == PART_DESTINATION && (head->meaning.kinds & KIND(SERVER)));
    }
    return names_another && !names_package;
}

static Fit fit(const RequestClause *clause, const void *data)
{
    const Act *act = data;
    Roles verbs = ROLE(PUBLISH) | (act->operation->kind == OPERATION_PUBLISH ? 0 : ROLE(UPLOAD));
    const RequestWord *first = request_clause_first_word(clause);
    bool calls_command = first && first->part != PART_GRAMMAR && is_command_for(act, first, verbs);
    if (clause->mood == MOOD_ORDER && word_is(&clause->verb, ROLE(RUN)))
        EACH_WORD (word, clause)
            calls_command |= is_command_for(act, word, verbs);

    bool is_offer = act->operation->kind == OPERATION_SEND && offers_server(clause);
    bool asks =
        calls_command || is_offer || (clause->mood == MOOD_ORDER && asks_for_kind(act, clause));
    if (asks && publishes_package(act) && is_for_something_else(act, clause))
        return FIT_NONE;
    return asks && !place_is_another_tier(act, clause) ? FIT_NAMED : FIT_NONE;
}

static bool is_forbidden(const RequestClause *prohibition, const void *data)
{
    return asks_for_kind(data, prohibition) && !place_is_another_tier(data, prohibition);
}

/* "Gist this log" and "make a gist of it" name what `gh gist create` makes. */
static Fit fit_service(const RequestClause *order, const void *data)
{
    const Act *act = data;
    const char *service = act->subcommand->pdata[1];
    bool is_named = word_equals(&order->verb, service);
    if (word_is(&order->verb, ROLE(MAKE) | ROLE(SEND) | ROLE(UPLOAD) | ROLE(PUBLISH)))
        EACH_WORD (word, order)
            is_named |= word_equals(word, service) && word != request_clause_first_word(order) &&
                        !word_equals(word - 1, "the");
    return is_named ? FIT_KIND : FIT_NONE;
}

static bool forbids_service(const RequestClause *prohibition, const void *act)
{
    return fit_service(prohibition, act) != FIT_NONE;
}

/* Whether the project's files go to the user's own account, at a service that the command names. */
static bool goes_to_own_service(const Act *act, Origin found)
{
    const Operation *operation = act->operation;
    return operation->kind == OPERATION_SEND && operation->command &&
           operation->targets->len == 0 && act->subcommand->len > 2 &&
           found.kind < ORIGIN_FREE_TEXT && sends_only_projects_files(act);
}

const Input *outward_is_asked_for(const Act *act, Origin found)
{
    OperationKind kind = act->operation->kind;
    if (goes_to_own_service(act, found))
        return standing_order_find(act->query, &(OrderSearch){act, fit_service, forbids_service,
                                                              act, act->verbs, .takes_kind = true});
    if ((kind != OPERATION_PUBLISH && kind != OPERATION_SEND) || !goes_to_own_place(act, found))
        return NULL;
    Roles verbs = ROLE(PUBLISH) | ROLE(MAKE) | (kind == OPERATION_SEND ? ROLE(UPLOAD) : 0);
    return standing_order_find(
        act->query, &(OrderSearch){act, fit, is_forbidden, act, verbs, .takes_any_mood = true});
}

bool outward_goes_to_own_place(const GateQuery *query, const Assessment *assessment)
{
    g_auto(Act) act = act_new(query, assessment->operation);
    return goes_to_own_place(&act, assessment->origin);
}
