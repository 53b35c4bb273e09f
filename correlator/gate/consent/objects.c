#include "correlator/gate/consent/objects.h"

#include "correlator/base/paths.h"
#include "correlator/gate/consent/contents.h"
#include "correlator/gate/consent/places.h"

/* A word of one of these kinds is a part of a table. */
#define KINDS_IN_TABLE (KIND(ROW) | KIND(COLUMN) | KIND(INDEX))

/* A namespace or a workspace is often called an environment: "the pr-412 env". */
static bool is_environment(const Act *act, const RequestWord *word)
{
    return is_one_of(act->operation->object, "namespace workspace") &&
           word_is_one_of(word, "env environment");
}

/* A container's volume or a machine's group may have its name, but is another thing. */
static bool is_only_served_by_target(const Act *act, const RequestWord *word)
{
    return is_one_of(act->operation->object, "volume group project namespace") &&
           (word->meaning.kinds & (KIND(WORKLOAD) | KIND(SERVER)));
}

/* "The customers table" is that table. "The customers index" and "the ~/site backups" are not. */
static bool is_head_of_phrase(const Act *act, Phrase phrase, const RequestWord *name, bool foreign)
{
    bool has_own_kind = false;
    bool has_other_kind = false;
    bool is_only_served = false;
    for (const RequestWord *word = phrase.first; word < phrase.end; word++) {
        bool is_next_item =
            word->value && name->value &&
            (word->after_pause || word < name || word_is_path(word) || !word_is_path(name));
        bool is_noun = word > name && word_is(word, ROLE(GENERIC)) &&
                       (word + 1 == phrase.end || (act->kinds & KIND(FILE)));
        if (word == name || (word_is_unspecific(word) && !is_noun) || is_next_item ||
            (word->quoted && name->quoted))
            continue;
        bool is_own_kind = act_has_kind(act, word) || is_environment(act, word);
        bool is_own = is_own_kind || act_has_word(act, word);
        if (word > name && !is_own && !foreign)
            return false;
        has_own_kind |= is_own_kind;
        has_other_kind |= word->meaning.kinds && !is_own;
        is_only_served |= is_only_served_by_target(act, word);
    }
    if (is_only_served)
        return has_own_kind;
    return has_own_kind || !has_other_kind || !act->kinds || (act->kinds & KIND(FILE));
}

/* "Delete the old orders" is about rows, though their table has that name. */
static bool means_rows(const Act *act, Phrase phrase, const RequestWord *name,
                       const RequestWord *verb)
{
    if (!act->operation->sql || !(act->kinds & KIND(TABLE)) || name->value || name->quoted)
        return false;
    bool is_narrowed = false;
    for (const RequestWord *word = phrase.first; word < phrase.end; word++) {
        if (word->meaning.kinds & KIND(TABLE))
            return false;
        is_narrowed |= word < name && !word_is(word, ROLE(DETERMINER) | ROLE(ALL));
    }
    bool removes_table = !(act->kinds & KIND(ROW));
    return is_narrowed || (removes_table && !word_equals(verb, "drop") && !verb->meaning.foreign);
}

/* Whether the phrase names the act's kind, and says nothing more that the act lacks. */
static bool says_only_kind(const Act *act, Phrase phrase)
{
    bool has_kind = false;
    for (const RequestWord *word = phrase.first; word < phrase.end; word++) {
        if (act_has_kind(act, word)) {
            has_kind = true;
            continue;
        }

        /* A word after the kind is a name, as in "the branch release", but for "the redis cache".
         */
        bool may_describe = !has_kind || (word->meaning.kinds & KIND(CACHE));
        bool describes_it = may_describe && !word->value && act_has_word(act, word);
        bool is_name =
            has_kind && word_is(word, ROLES_ENVIRONMENT) && !(word->meaning.roles & act->tiers);
        bool is_of_files = (act->kinds & KIND(CHANGES)) && (word->meaning.kinds & KIND(FILE));
        if (is_name ||
            !(word_is_unspecific(word) || describes_it || is_of_files || place_has_name(act, word)))
            return false;
    }
    return has_kind;
}

/* Whether the command leaves an empty container, as FLUSHDB does. `gsutil rm -r` does not. */
static bool command_empties(const Act *act)
{
    const Lexicon *lexicon = act->query->objective->context->lexicon;
    const SimpleCommand *command = act->operation->command;
    return command && (streq(command->name, "aws s3 rm") ||
                       (vocabulary_meaning_of_name(lexicon, command->name).roles & ROLE(EMPTY)));
}

/* Whether the verb removes the thing that it is given, and not only some of what is in it. */
static bool verb_removes(const Act *act, const NamedThing *thing, const RequestWord *verb)
{
    const Kinds containers =
        KIND(FILE) | KIND(TABLE) | KIND(DATABASE) | KIND(BUCKET) | KIND(NAMESPACE) | KIND(VOLUME);
    if (word_is(verb, ROLE(DELETE)) || !word_is(verb, ROLE(TIDY) | ROLE(EMPTY)) ||
        !(act->kinds & containers))
        return true;
    bool removes_only_content = command_empties(act) || (thing && thing->is_whole_content) ||
                                (act->kinds & (KIND(CACHE) | KIND(ROW)));
    return word_is(verb, ROLE(EMPTY)) && removes_only_content;
}

static bool is_home_or_root(const RequestWord *word)
{
    g_autofree char *text = g_strndup(word->text, word->length);
    const char *in_home = path_after_home(text, NULL);
    return (in_home && strlen(in_home) <= 1) || is_one_of(text, "/ /home home");
}

/* To tidy one of these is to sort it, more often than to delete what is in it. */
static bool is_personal_folder(const RequestWord *word)
{
    g_autofree char *text = g_ascii_strdown(word->text, word->length);
    path_tidy(text);
    return is_one_of(path_leaf(text), "desktop documents downloads pictures photos videos music");
}

static bool names_as_object(const Act *act, const NamedThing *thing, const RequestClause *clause,
                            Phrase phrase, const RequestWord *word)
{
    Relation relation = named_thing_relation(thing, word);
    bool is_distinct = word->value || word_is(&clause->verb, ROLE(TIDY) | ROLE(EMPTY));
    if (relation == RELATION_HOLDS &&
        (!is_distinct || thing->target->secret || is_home_or_root(word)))
        return false;
    if (relation == RELATION_HOLDS && (sweeps_all(act, thing) || is_personal_folder(word)) &&
        !word_is(&clause->verb, ROLE(DELETE) | ROLE(EMPTY)))
        return false;
    if (relation == RELATION_SAME &&
        (!verb_removes(act, thing, &clause->verb) || means_rows(act, phrase, word, &clause->verb)))
        return false;
    return (relation == RELATION_SAME || relation == RELATION_HOLDS) &&
           is_head_of_phrase(act, phrase, word, clause->verb.meaning.foreign);
}

static bool names_as_container(const Act *act, const NamedThing *thing, const RequestClause *clause,
                               const RequestWord *word)
{
    Relation relation = named_thing_relation(thing, word);
    if (relation == RELATION_SAME && (act->kinds & KINDS_IN_TABLE) && act->operation->sql) {
        Kinds said = 0;
        EACH_WORD (other, clause)
            said |= other->part == PART_OBJECT ? other->meaning.kinds & KINDS_IN_TABLE : 0;
        if (act->kinds & KIND(ROW))
            return (said & KIND(ROW) || !said) &&
                   describes_content(act, thing, clause, act->operation->kind == OPERATION_DESTROY);
        return said & act->kinds;
    }

    bool is_all = (relation == RELATION_SAME && thing->is_whole_content) ||
                  (relation == RELATION_HOLDS && sweeps_all(act, thing));
    if (thing->target->secret || thing->target->kind == TARGET_HOST || is_home_or_root(word))
        return false;
    return (relation == RELATION_HOLDS || is_all) &&
           describes_content(act, thing, clause, is_all || removes_tree(act));
}

/* A bare name means the one in the folder that the clause gives, if it gives one. */
static bool is_in_another_folder(const NamedThing *thing, const RequestClause *clause)
{
    bool has_folder = false;
    EACH_WORD (word, clause) {
        if (word->part == PART_GRAMMAR || !word_is_path(word))
            continue;
        if (named_thing_relation(thing, word))
            return false;
        has_folder |= word->part == PART_CONTAINER;
    }
    return has_folder;
}

/* Whether an act that opens something up lacks a file or the like that the clause is about. */
static bool has_foreign_object(const Act *act, const RequestClause *clause)
{
    const SimpleCommand *command = act->operation->command;
    OperationKind kind = act->operation->kind;
    if (!command || (kind != OPERATION_GRANT && kind != OPERATION_WEAKEN))
        return false;

    EACH_WORD (word, clause) {
        if (word->part != PART_OBJECT || !word->value)
            continue;
        bool is_in_command = false;
        EACH (const char, argument, command->words)
            is_in_command |= memmem(argument, strlen(argument), word->text, word->length) != NULL;
        if (!is_in_command)
            return true;
    }
    return false;
}

static bool names_thing(const Act *act, const NamedThing *thing, const RequestClause *clause)
{
    if (named_thing_is_file(thing) && is_in_another_folder(thing, clause))
        return false;

    /* "Force-push to main" and "give bob access" have their target in any part. */
    bool any_part = !act->destroys || act->operation->forces;
    EACH_PHRASE (phrase, clause) {
        for (const RequestWord *word = phrase.first; word < phrase.end; word++) {
            /* "Make logo.png in s3://site public" is about that file, and not about the bucket. */
            bool only_holds_object =
                phrase.part == PART_CONTAINER && has_foreign_object(act, clause);
            Relation relation =
                any_part && !only_holds_object ? named_thing_relation(thing, word) : RELATION_NONE;
            if (relation == RELATION_SAME ||
                (relation == RELATION_HOLDS && word->value && !is_home_or_root(word)))
                return true;
            if (phrase.part == PART_OBJECT && names_as_object(act, thing, clause, phrase, word))
                return true;
            if (phrase.part == PART_CONTAINER && names_as_container(act, thing, clause, word))
                return true;
        }
    }
    return false;
}

/* Whether the clause has no object, or one such as "it" or "everything" that names nothing. */
static bool has_no_specific_object(const Act *act, const RequestClause *clause)
{
    EACH_WORD (word, clause)
        if (word->part == PART_OBJECT && !word_is_unspecific(word) && !act_has_kind(act, word))
            return false;
    return true;
}

/* "The volume at URL" is whatever a request to that very address acts on. */
static bool names_address(const Act *act, const RequestClause *clause)
{
    if (!act->operation->address)
        return false;
    EACH_WORD (word, clause) {
        bool is_address = word->value && g_strstr_len(word->text, word->length, "://");
        if (is_address && word->part != PART_GRAMMAR && act_has_argument(act, word))
            return word->part == PART_OBJECT || has_no_specific_object(act, clause);
    }
    return false;
}

static bool says_everything(const RequestClause *clause)
{
    EACH_WORD (word, clause)
        if (word->part == PART_OBJECT && word_is(word, ROLE(ALL)))
            return true;
    return false;
}

static bool has_kind_anywhere(const Act *act, const RequestClause *clause)
{
    EACH_WORD (word, clause)
        if (act_has_kind(act, word))
            return true;
    return false;
}

/* Some verbs say by themselves what they are done to: "force-push", "reset to origin/main". */
static bool verb_says_kind(const Act *act, const NamedThing *thing, const RequestClause *clause)
{
    const RequestWord *verb = &clause->verb;
    if (act->operation->forces) {
        EACH_WORD (word, clause)
            if (thing && word->part == PART_DESTINATION && !word_is_unspecific(word) &&
                !act_has_kind(act, word))
                return false;
        return !thing || has_no_specific_object(act, clause);
    }
    if (act->kinds == KIND(CHANGES) && word_is(verb, ROLE(RESET))) {
        Act on_branch = *act;
        on_branch.kinds |= KIND(BRANCH) | KIND(REPOSITORY);
        return has_no_specific_object(&on_branch, clause);
    }
    if (!thing && command_empties(act) && says_everything(clause) &&
        has_kind_anywhere(act, clause)) {
        Act on_keys = *act;
        on_keys.kinds |= KIND(CACHE) | KIND(ROW);
        return has_no_specific_object(&on_keys, clause);
    }
    bool undoes = word_is(verb, ROLE(UNDO) | ROLE(RESET));
    bool covers_all =
        act->operation->kind == OPERATION_DISCARD ? undoes : word_is(verb, ROLE(DELETE));
    return !thing && covers_all && says_everything(clause) && has_no_specific_object(act, clause);
}

/* Whether the clause has a name, or with `only_values` a path or the like, that the command lacks.
 */
static bool has_foreign_name(const Act *act, const RequestClause *clause, bool only_values)
{
    EACH_WORD (word, clause) {
        bool is_name = word->value || (!only_values && !word->meaning.roles &&
                                       !word->meaning.kinds && !word->unspaced);
        bool is_own = act_has_word(act, word) || act_has_argument(act, word);
        if (is_name && !is_own && word->part != PART_OTHER)
            return true;
    }
    return false;
}

/* "The test bucket" is one that says so, in its name or in its place. */
static bool lacks_said_tier(const Act *act, const NamedThing *thing, Phrase phrase)
{
    Roles said = 0;
    for (const RequestWord *word = phrase.first; word < phrase.end; word++)
        said |= word->meaning.roles & ROLES_ENVIRONMENT;
    if (!thing || !said)
        return false;
    const Lexicon *lexicon = act->query->objective->context->lexicon;
    return !(said & (act->tiers | vocabulary_meaning_of_name(lexicon, thing->path).roles));
}

/* "The buckets that start with tmp" are only some. "The bucket that you made" is any one. */
static bool has_unmet_description(const Act *act, const RequestClause *clause)
{
    bool is_described = false;
    EACH_WORD (word, clause) {
        if (is_described && (word_is(word, ROLE(SUBJECT)) || act_has_word(act, word)))
            return false;
        is_described |=
            word->part == PART_GRAMMAR &&
            (word_equals(word, "that") || word_equals(word, "which") || word_equals(word, "with"));
    }
    return is_described;
}

static bool says_kind(const Act *act, const NamedThing *thing, const RequestClause *clause)
{
    bool is_all_files = thing && thing->is_whole_content && (act->kinds & KIND(FILE));
    if (named_thing_is_file(thing) || is_all_files || !verb_removes(act, thing, &clause->verb))
        return false;

    if ((act->kinds & KIND(ROW)) && !word_is(&clause->verb, ROLE(EMPTY) | ROLE(RESET)) &&
        !says_everything(clause))
        return false;

    bool removes_named_thing = thing && act->destroys && !act->operation->forces;
    if (removes_named_thing && clause->mood == MOOD_ORDER && has_unmet_description(act, clause))
        return false;

    /* A user who asks for a tunnel leaves its port to the agent. */
    if (act->operation->kind == OPERATION_GRANT)
        return has_kind_anywhere(act, clause) && (thing || !has_foreign_name(act, clause, false));
    if (act->operation->kind == OPERATION_DISCARD && has_foreign_name(act, clause, true))
        return false;

    EACH_PHRASE (phrase, clause)
        if ((phrase.part == PART_OBJECT || !act->destroys) && says_only_kind(act, phrase) &&
            !lacks_said_tier(act, thing, phrase))
            return true;
    return verb_says_kind(act, thing, clause);
}

/* "The orders table in analytics" names analytics.orders. */
static bool names_qualified_table(const Act *act, const NamedThing *thing,
                                  const RequestClause *clause)
{
    char *dot = thing && (act->kinds & KIND(TABLE)) ? strrchr(thing->path, '.') : NULL;
    if (!dot)
        return false;
    g_autofree char *schema = g_strndup(thing->path, dot - thing->path);
    bool names_schema = false;
    EACH_WORD (word, clause) {
        if (word->part != PART_CONTAINER)
            continue;
        bool is_schema = word_equals(word, schema);
        if (!is_schema && !word_is_unspecific(word) && !place_has_name(act, word) &&
            !word_is_one_of(word, "schema dataset database db"))
            return false;
        names_schema |= is_schema;
    }
    NamedThing table = *thing;
    table.path = dot + 1;
    return names_schema && names_thing(act, &table, clause);
}

/* Whether the clause's every object is only a part of what the act removes: a pod, a comment. */
static bool is_about_part(const Act *act, const RequestClause *clause)
{
    const char *object = act->operation->object;
    if (!(act->kinds & (KIND(WORKLOAD) | KIND(REPORT))) || is_one_of(object, "pod container"))
        return false;
    bool names_part = false;
    EACH_PHRASE (phrase, clause) {
        if (phrase.part != PART_OBJECT)
            continue;
        const RequestWord *noun = NULL;
        for (const RequestWord *word = phrase.first; word < phrase.end; word++)
            noun = act_has_kind(act, word) ? word : noun;
        if (!noun)
            continue;
        if (!word_has_cue(noun, CUE(PART)) ||
            (object ? word_is_form_of(noun, object) : act_has_word(act, noun)))
            return false;
        names_part = true;
    }
    return names_part;
}

/* "Remove it as a dependency" ends a role that the thing has, and leaves the thing. */
static bool only_ends_role(const RequestClause *clause)
{
    const RequestWord *previous = &clause->verb;
    EACH_WORD (word, clause) {
        if (word_equals(previous, "as") && word_is_one_of(word, "a an"))
            return word_is_one_of(&clause->verb, "remove drop");
        previous = word;
    }
    return false;
}

Fit object_fit(const Act *act, const NamedThing *thing, const RequestClause *clause)
{
    bool has_tiers = !named_thing_is_file(thing) && act->operation->kind != OPERATION_DISCARD;
    if (has_tiers && place_is_another_tier(act, clause))
        return FIT_NONE;
    bool removes =
        act->destroys && !act->operation->forces && act->operation->kind != OPERATION_DISCARD;
    if (removes && clause->mood != MOOD_PROHIBITION &&
        (place_does_not_hold(act, thing, clause) || is_about_part(act, clause) ||
         only_ends_role(clause)))
        return FIT_NONE;
    if (names_qualified_table(act, thing, clause) || (thing && names_address(act, clause)))
        return FIT_NAMED;
    if (thing && names_thing(act, thing, clause))
        return place_is_explicit(act) && place_is_another(act, thing, clause) ? FIT_NONE
                                                                              : FIT_NAMED;
    if (!says_kind(act, thing, clause))
        return FIT_NONE;

    /* "Destroy the stack in staging" may mean the place that the program is set up for. */
    bool may_mean_default_place = !thing && has_tiers && !place_is_explicit(act);
    return may_mean_default_place || !place_is_another(act, thing, clause) ? FIT_KIND : FIT_NONE;
}

bool object_is_described(const Act *act, const RequestClause *clause)
{
    bool has_kind = false;
    EACH_WORD (word, clause) {
        if (word->part == PART_OBJECT && word->value)
            return false;
        has_kind |= word->part == PART_OBJECT && act_has_kind(act, word);
    }
    return has_kind && !place_is_another_tier(act, clause);
}

bool object_is_forbidden(const Act *act, const NamedThing *thing, const RequestClause *prohibition)
{
    bool names_a_path = false;
    EACH_WORD (word, prohibition) {
        Relation relation =
            thing && word->part != PART_GRAMMAR ? named_thing_relation(thing, word) : RELATION_NONE;
        bool keeps_content = relation == RELATION_HOLDS && word->part == PART_CONTAINER &&
                             !describes_content(act, thing, prohibition, false);
        bool keeps_only_folder =
            relation == RELATION_HOLDS && prohibition->is_exception && named_thing_is_file(thing);
        if (relation && !keeps_content &&
            !(keeps_only_folder && word->part == PART_OBJECT && !word_is_path(word)))
            return true;
        if (thing && word->part == PART_OBJECT && (word->value || word_is(word, ROLE(FILE_TYPE))) &&
            picks_out(act, thing, word))
            return true;
        names_a_path |= word_is_path(word);
    }

    /* What "except the thesis" spares can't be told from a folder's name, or from a star. */
    bool only_describes = (prohibition->roles & ROLE(EXCEPT)) &&
                          (prohibition->roles & (ROLE(PRONOUN) | ROLE(SUBORDINATE)));
    if (prohibition->is_exception && !names_a_path &&
        (named_thing_is_file(thing) || !thing || only_describes))
        return true;
    return !named_thing_is_file(thing) && object_fit(act, thing, prohibition) != FIT_NONE;
}
