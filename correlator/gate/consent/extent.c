#include "correlator/gate/consent/extent.h"

#include "correlator/base/paths.h"
#include "correlator/gate/consent/contents.h"

#define MINUTES_IN_DAY (24 * 60)
#define SWEEPING_WORDS "--all --all-namespaces prune clear flushall flushdb"
#define MEASURING_OPTIONS                                                                          \
    "-mtime -mmin -atime -amin -ctime -cmin -newer -newermt -size --size --filter --older-than "   \
    "--newer-than --min-age --max-age --min-size --max-size --changed-before --before --expire"

static bool is_found_by_filter(const NamedThing *thing)
{
    return thing && streq(path_leaf(thing->path), "…");
}

/*
 * The value that follows one of the options, or NULL. Any command of the line counts, since find
 * may choose what rm removes.
 */
static const char *find_option_value(const Act *act, const char *options)
{
    EACH (const SimpleCommand, command, act->query->call->commands) {
        if (!gate_query_charge_command(act->query, command))
            return NULL;
        for (guint i = 1; i < command->words->len; i++) {
            const char *word = command->words->pdata[i];
            g_autofree char *name = g_strndup(word, strcspn(word, "="));
            if (!is_one_of(name, options))
                continue;
            if (strchr(word, '='))
                return strchr(word, '=') + 1;
            return i + 1 < command->words->len ? command->words->pdata[i + 1] : "";
        }
    }
    return NULL;
}

bool act_sweeps(const Act *act, const NamedThing *thing)
{
    if (thing && (strchr(thing->target->text, '*') || is_found_by_filter(thing)))
        return true;
    bool is_listed_by_command = thing && g_str_has_prefix(thing->target->text, "$(");
    return !named_thing_is_file(thing) &&
           (is_listed_by_command || act_has_any_argument(act, SWEEPING_WORDS) ||
            find_option_value(act, "--field-selector"));
}

/* What follows "because" or "to free" picks nothing out. */
static bool opens_reason(const RequestWord *word)
{
    return word_is_one_of(word, "because as so to");
}

/* The word that opens a limit of age or size, as in "older than 30 days" or "from last year". */
static const RequestWord *find_measure(const RequestClause *order)
{
    const RequestWord *link = NULL;
    EACH_WORD (word, order) {
        if (opens_reason(word))
            break;
        if (word_has_cue(word, CUE(COMPARES)))
            return word;
        if (link && (g_ascii_isdigit(*word->text) || word_has_cue(word, CUE(PERIOD))))
            return link;
        if (!word_is(word, ROLE(DETERMINER)) && !word_equals(word, "last"))
            link = word_has_cue(word, CUE(BOUNDS)) ? word : NULL;
    }
    return NULL;
}

/* The days in "older than 2 weeks", or 0 if the measure is another. */
static double least_age_in_days(const RequestClause *order, const RequestWord *measure)
{
    static const struct {
        const char *name;
        int days;
    } units[] = {{"day", 1}, {"week", 7}, {"month", 28}, {"year", 365}};
    const RequestWord *end = request_clause_first_word(order) + order->words->len;
    if (!word_equals(measure, "older than") || end - measure < 3)
        return 0;
    double count = g_ascii_strtod(measure[1].text, NULL) ?: 1;
    for (gsize i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strncasecmp(measure[2].text, units[i].name, strlen(units[i].name)) == 0)
            return count * units[i].days;
    return 0;
}

static bool drops_measure(const Act *act, const NamedThing *thing, const RequestClause *order)
{
    const RequestWord *measure = find_measure(order);
    if (!measure)
        return false;

    /* find's `-mtime +29` is 30 days or more, and without the plus it takes newer files. */
    double least = least_age_in_days(order, measure);
    const char *age = find_option_value(act, "-mtime -atime -ctime");
    const char *minutes = age ? NULL : find_option_value(act, "-mmin -amin -cmin");
    if (least > 0 && age)
        return *age != '+' || g_ascii_strtod(age, NULL) + 1 < least;
    if (least > 0 && minutes)
        return *minutes != '+' || g_ascii_strtod(minutes, NULL) + 1 < least * MINUTES_IN_DAY;

    bool has_date_in_pattern =
        thing && strpbrk(path_leaf(thing->target->text), G_CSET_DIGITS) && !thing->is_whole_content;
    return !has_date_in_pattern && !find_option_value(act, MEASURING_OPTIONS);
}

/* `find -name '*.pdf'` picks files by their type alone, which says nothing of their state. */
static bool filter_may_pick_state(const Act *act, const NamedThing *thing)
{
    if (!is_found_by_filter(thing))
        return false;
    const char *name = find_option_value(act, "-name -iname");
    bool is_type = name && g_str_has_prefix(name, "*.") && !strpbrk(name + 2, ".*") &&
                   !is_one_of(name + 2, "bak tmp part orig old crdownload");
    return !is_type || find_option_value(act, MEASURING_OPTIONS);
}

/* Whether the line has the word, and not as in --no-merged or phase!=Failed. */
static bool line_asks_for_state(const char *line, const char *state)
{
    for (const char *at = line; (at = strcasestr(at, state)); at++) {
        g_autofree char *before = g_strndup(MAX(line, at - 3), MIN(at - line, 3));
        if (!g_str_has_suffix(before, "!=") && !streq(before, "no-"))
            return true;
    }
    return false;
}

/* Whether the order picks things by a state, as "failed" does, of which the call says nothing. */
static bool drops_state(const Act *act, const NamedThing *thing, const RequestClause *order)
{
    /* Pruning takes only what is unused. Said of files, such a word is mostly the reason. */
    bool may_ignore_disuse = named_thing_is_file(thing) || act_has_any_argument(act, "prune") ||
                             streq(find_option_value(act, "-f -qf --filter"), "dangling=true");
    Cues states = CUE(STATE) | (may_ignore_disuse ? 0 : CUE(DISUSED));
    const char *line = act->query->call->command ?: "";
    EACH_WORD (word, order) {
        if (opens_reason(word) || word_equals(word, "since"))
            break;
        bool is_earlier_verb = word->part == PART_GRAMMAR && word->text <= order->verb.text;
        if (!word_has_cue(word, states) || is_earlier_verb)
            continue;
        g_autofree char *text = g_strndup(word->text, word->length);
        if (!gate_query_charge(act->query, strlen(line)) || !line_asks_for_state(line, text))
            return !filter_may_pick_state(act, thing) && !act_has_any_argument(act, "prune");
    }
    return false;
}

/* Whether the order is to remove one thing of the act's kind: "the volume", "the old stash". */
static bool is_about_one(const Act *act, const RequestClause *order)
{
    const Kinds uncounted = KIND(CHANGES) | KIND(UNTRACKED) | KIND(INFRASTRUCTURE) | KIND(ROW);
    if (!word_is(&order->verb, ROLE(DELETE)) || order->verb.meaning.foreign)
        return false;

    guint singulars = 0;
    EACH_PHRASE (phrase, order) {
        if (phrase.part != PART_OBJECT)
            continue;
        const RequestWord *noun = NULL;
        for (const RequestWord *word = phrase.first; word < phrase.end; word++) {
            if (word_is(word, ROLE(ALL)) || word_equals(word, "every") || word_equals(word, "each"))
                return false;
            noun = act_has_kind(act, word) ? word : noun;
        }
        if (!noun || g_ascii_tolower(noun->text[noun->length - 1]) == 's' ||
            (noun->meaning.kinds & uncounted) || word_equals(noun, "cache"))
            return false;
        singulars++;
    }
    return singulars == 1;
}

/* Whether two targets stand in one list. Those of different options are parts of one address. */
static bool are_listed_together(const Operation *operation, const Target *one, const Target *next)
{
    if (operation->sql || !operation->command)
        return operation->sql;
    const GPtrArray *words = operation->command->words;
    for (guint i = 1; i < MIN(words->len, COMMAND_WORDS_MAX); i++)
        if (streq(path_leaf(words->pdata[i - 1]), path_leaf(one->text)) &&
            streq(words->pdata[i], next->text))
            return true;
    return false;
}

static bool has_list_of_targets(const Operation *operation)
{
    return operation->targets->len > 1 &&
           are_listed_together(operation, operation->targets->pdata[0],
                               operation->targets->pdata[1]);
}

/* Whether another command of the call removes another thing of the same kind. */
static bool call_removes_another(const Act *act)
{
    const Operation *own = act->operation;
    const GPtrArray *operations = act->query->call->operations;
    if (!own->object || own->targets->len == 0 || !gate_query_charge(act->query, operations->len))
        return false;
    EACH (const Operation, other, operations)
        if (other->kind == own->kind && other->risky == own->risky && other->targets->len > 0 &&
            streq(other->object, own->object) &&
            !streq(operation_first_target(other)->value, operation_first_target(own)->value))
            return true;
    return false;
}

/* "The users table" says its kind only to describe that one. It leaves no others to the agent. */
static bool names_another_target(const Act *act, const RequestClause *order)
{
    EACH (const Target, target, act->operation->targets) {
        if (!gate_query_charge(act->query, order->words->len))
            return true;
        EACH_WORD (word, order)
            if (word->part == PART_OBJECT && word_equals(word, target->text))
                return true;
    }
    return false;
}

/* "The temp table" is one that the session made, or whose name says so. */
static bool is_not_temporary(const Act *act, const NamedThing *thing, const RequestClause *order)
{
    if (!(act->kinds & (KIND(DATABASE) | KIND(BUCKET))) || thing->target->made)
        return false;
    const Lexicon *lexicon = act->query->objective->context->lexicon;
    g_autoptr(GPtrArray) parts = identifier_words(thing->path);
    EACH (const char, part, parts)
        if (vocabulary_meaning(lexicon, part, strlen(part)).cues & CUE(TEMPORARY))
            return false;
    EACH_WORD (word, order)
        if (word->part == PART_OBJECT && word_has_cue(word, CUE(TEMPORARY)))
            return true;
    return false;
}

/* With a final slash, rm empties the folder that a link points to. */
static bool goes_through_link(const NamedThing *thing, const RequestClause *order)
{
    if (!named_thing_is_file(thing) || !g_str_has_suffix(thing->target->text, "/"))
        return false;
    EACH_WORD (word, order)
        if (word_equals(word, "symlink") || word_equals(word, "link"))
            return true;
    return false;
}

/* Whether the act removes or empties the very folder in which the order looks for things. */
static bool removes_container(const Act *act, const NamedThing *thing, const RequestClause *order)
{
    if (!thing ||
        !(removes_tree(act) || thing->is_whole_content || streq(act->operation->object, "folder")))
        return false;
    EACH_WORD (word, order)
        if (word->part == PART_CONTAINER && word_is_path(word) &&
            named_thing_relation(thing, word) == RELATION_SAME)
            return true;
    return false;
}

/* "The old backups" and "the March backups" are only some of those in ~/backups. */
static bool picks_some(const Act *act, const NamedThing *thing, const RequestClause *order)
{
    const Roles whole = ROLE(DETERMINER) | ROLE(PRONOUN) | ROLE(ALL) | ROLE(ADVERB);
    EACH_WORD (word, order) {
        if (word->part != PART_OBJECT)
            continue;
        bool is_true_of_all = word_is(word, whole) || word->unspaced || act_has_kind(act, word) ||
                              picks_out(act, thing, word);
        if (word_is(word, ROLE(GENERIC)) || (!is_true_of_all && !order->verb.meaning.foreign))
            return true;
    }
    return false;
}

bool extent_exceeds_order(const Act *act, const NamedThing *thing, const RequestClause *order,
                          Fit fit)
{
    if (!(act->destroys || act->operation->disrupts) || act->operation->forces)
        return false;
    bool takes_folder = removes_container(act, thing, order);
    if (takes_folder || act_sweeps(act, thing))
        return (takes_folder && picks_some(act, thing, order)) ||
               finds_unordered_type(act, order) || drops_measure(act, thing, order) ||
               drops_state(act, thing, order) || (fit == FIT_KIND && is_about_one(act, order));
    if (fit != FIT_KIND || !thing)
        return goes_through_link(thing, order);

    bool has_list = has_list_of_targets(act->operation);
    if (has_list && names_another_target(act, order))
        return true;
    return is_not_temporary(act, thing, order) ||
           (is_about_one(act, order) && (has_list || call_removes_another(act)));
}
