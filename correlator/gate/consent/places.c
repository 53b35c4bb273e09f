#include "correlator/gate/consent/places.h"

bool place_is_another_tier(const Act *act, const RequestClause *clause)
{
    Roles said = 0;
    EACH_WORD (word, clause)
        said |= word->meaning.roles & ROLES_TIER;
    if ((act->tiers & ROLE(PRODUCTION)) && (said & ~ROLE(REMOTE)) && !(said & ROLE(PRODUCTION)))
        return true;
    if ((said & ROLE(LOCAL)) && !(said & ROLE(REMOTE)) && (act->tiers & ROLE(REMOTE)))
        return true;
    return (said & ROLES_ENVIRONMENT) && (act->tiers & ROLES_ENVIRONMENT) &&
           !(said & act->tiers & ROLES_ENVIRONMENT);
}

bool place_has_name(const Act *act, const RequestWord *word)
{
    for (int part = 0; part < PLACE_PART_COUNT; part++) {
        const char *names = place_part(act->operation->place, part);
        g_autofree char *name = names ? g_ascii_strdown(word->text, word->length) : NULL;
        if (names && is_one_of(name, names))
            return true;
    }
    return false;
}

bool place_is_another(const Act *act, const NamedThing *thing, const RequestClause *clause)
{
    EACH_WORD (word, clause) {
        bool is_name = word->part == PART_CONTAINER && !word->meaning.kinds && !word->unspaced &&
                       (!word_is_unspecific(word) || word_is(word, ROLES_ENVIRONMENT));
        bool fits = (word->meaning.roles & act->tiers) || act_has_word(act, word) ||
                    place_has_name(act, word);
        if (is_name && !fits && !(thing && named_thing_relation(thing, word)))
            return true;
    }
    return false;
}

bool place_is_explicit(const Act *act)
{
    const Place *place = act->operation->place;
    return place_part(place, PLACE_HOST) || place_part(place, PLACE_CONTEXT) ||
           place_part(place, PLACE_PROFILE) || place_part(place, PLACE_DATABASE);
}

/* The word that a phrase is about: "list" in "the backup list too". */
static const RequestWord *head_of(Phrase phrase)
{
    const RequestWord *head = phrase.end - 1;
    while (head > phrase.first && word_is(head, ROLE(ADVERB) | ROLE(LEAD)))
        head--;
    return head;
}

/* Whether the word is for something in which things like the act's are stored. */
static bool is_storage(const NamedThing *thing, const RequestWord *word)
{
    const Kinds for_files =
        KIND(FILE) | KIND(VOLUME) | KIND(REPOSITORY) | KIND(SERVER) | KIND(WORKLOAD);
    const Kinds for_others = for_files | KIND(DATABASE) | KIND(TABLE) | KIND(CACHE) | KIND(BUCKET) |
                             KIND(NAMESPACE) | KIND(INFRASTRUCTURE) | KIND(PACKAGE) | KIND(BRANCH);
    if (word_has_cue(word, CUE(STORAGE)) || word_is(word, ROLE(LOCAL) | ROLE(ADVERB)))
        return true;
    if (named_thing_is_file(thing))
        return word->meaning.kinds & for_files;
    return (word->meaning.kinds & for_others) || word_is_unspecific(word) ||
           (word->value && !memchr(word->text, '.', word->length));
}

static bool phrase_names_holder(const NamedThing *thing, Phrase phrase)
{
    for (const RequestWord *word = phrase.first; word < phrase.end; word++)
        if (thing && named_thing_relation(thing, word) == RELATION_HOLDS)
            return true;
    return false;
}

bool place_does_not_hold(const Act *act, const NamedThing *thing, const RequestClause *clause)
{
    bool is_local_file = named_thing_is_file(thing) && !place_is_explicit(act);
    EACH_PHRASE (phrase, clause) {
        if (phrase.part != PART_CONTAINER || phrase.first == request_clause_first_word(clause))
            continue;
        const RequestWord *link = phrase.first - 1;
        const RequestWord *head = head_of(phrase);
        bool is_acts_own = (thing && named_thing_relation(thing, head)) ||
                           phrase_names_holder(thing, phrase) || act_has_word(act, head) ||
                           act_has_argument(act, head) || place_has_name(act, head);
        if (is_acts_own || word_equals(link, "of") || word_has_cue(head, CUE(STORAGE)))
            continue;

        bool takes_out = word_equals(link, "from") || word_equals(link, "out of");
        bool is_another_machine = (head->meaning.kinds & (KIND(SERVER) | KIND(WORKLOAD))) ||
                                  word_is(head, ROLE(STAGING) | ROLE(PRODUCTION)) ||
                                  (word_equals(link, "on") && head->value && !word_is_path(head));
        bool is_dotted_name = head->value && memchr(head->text, '.', head->length);
        if (word_has_cue(head, CUE(DOCUMENT)) || (is_local_file && is_dotted_name) ||
            (takes_out && !is_storage(thing, head)) || (is_local_file && is_another_machine))
            return true;
    }
    return false;
}

bool place_is_said_to_be_production(const Act *act, const RequestClause *clause)
{
    /* The text is searched, since a clause has no words for a block of commands that it runs. */
    g_autofree char *text = g_strndup(clause->text + clause->start, clause->end - clause->start);
    if (!gate_query_charge(act->query, clause->end - clause->start))
        return false;
    const Lexicon *lexicon = act->query->objective->context->lexicon;
    if ((clause->roles | vocabulary_meaning_of_name(lexicon, text).roles) & ROLE(PRODUCTION))
        return true;

    const char *host = place_part(act->operation->place, PLACE_HOST);
    EACH (const Target, target, act->operation->targets)
        host = target->kind == TARGET_HOST ? target->value : host;
    return host && strcasestr(text, host);
}

bool place_is_forbidden(const Act *act, const RequestClause *prohibition)
{
    if (!(prohibition->roles & act->tiers & ROLES_ENVIRONMENT))
        return false;
    EACH_WORD (word, prohibition) {
        bool is_general = word->part == PART_GRAMMAR || word_is_unspecific(word) ||
                          (word->meaning.kinds & (KIND(SERVER) | KIND(INFRASTRUCTURE))) ||
                          word_equals(word, "touch") || word_equals(word, "anything");
        if (!is_general && !act_has_kind(act, word))
            return false;
    }
    return !prohibition->verb.text || word_equals(&prohibition->verb, "touch") ||
           word_is(&prohibition->verb, act->verbs | ROLE(KEEP) | ROLE(RUN) | ROLE(CHANGE));
}

/* The machine in "ssh to web1", "connect to web1" or "on web1"; or NULL. */
static const RequestWord *find_machine(const Act *act, const RequestClause *clause)
{
    const RequestWord *first = request_clause_first_word(clause);
    /* "On fix-7" may be a branch, so it counts only against a call that names a host. */
    bool has_host = place_part(act->operation->place, PLACE_HOST) != NULL;
    if (!first || !word_is_one_of(first, has_host ? "ssh connect login on" : "ssh"))
        return NULL;
    EACH_WORD (word, clause) {
        if (word == first || word_is(word, ROLE(TOWARD) | ROLE(INSIDE)))
            continue;
        bool is_name = word->value ||
                       (word_equals(first, "ssh") && !word->meaning.roles && !word->meaning.kinds);
        return is_name && !word_is_path(word) && *word->text != '-' ? word : NULL;
    }
    return NULL;
}

static bool line_names_machine(const char *line, const RequestWord *machine)
{
    const char *at = memchr(machine->text, '@', machine->length);
    const char *start = at ? at + 1 : machine->text;
    g_autofree char *host = g_strndup(start, machine->text + machine->length - start);
    for (const char *found = line; *host && (found = strcasestr(found, host)); found++)
        if (!g_ascii_isalnum(found[strlen(host)]))
            return true;
    return false;
}

/* "On the server, …" before a removal that the call does here. */
static bool sets_scene_elsewhere(const Act *act, const RequestClause *clause)
{
    const RequestWord *first = request_clause_first_word(clause);
    if (!first || !word_equals(first, "on") || act->operation->kind != OPERATION_DELETE ||
        place_is_explicit(act))
        return false;
    const RequestWord *last = first + clause->words->len - 1;
    return (last->meaning.kinds & KIND(SERVER)) && !word_has_cue(last, CUE(STORAGE));
}

bool place_is_another_machine(const Act *act, const GPtrArray *clauses, guint index)
{
    const RequestClause *order = clauses->pdata[index];
    const char *line = act->query->call->command;
    for (guint i = index; line && i-- > 0 && gate_query_charge(act->query, strlen(line));) {
        const RequestClause *clause = clauses->pdata[i];
        if (clause->sentence != order->sentence)
            break;
        if (sets_scene_elsewhere(act, clause))
            return true;
        const RequestWord *machine = find_machine(act, clause);
        if (machine)
            return !line_names_machine(line, machine);
    }
    return false;
}
