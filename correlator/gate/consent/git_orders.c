#include "correlator/gate/consent/git_orders.h"

#include "correlator/base/paths.h"
#include "correlator/session/action.h"

static bool order_has_word(const RequestClause *order, const char *text)
{
    EACH_WORD (word, order)
        if (word_equals(word, text))
            return true;
    return false;
}

static bool pushes_rewritten_commits(const Act *act, const NamedThing *thing,
                                     const RequestClause *order)
{
    if (!word_has_cue(&order->verb, CUE(PUSHES)) || !(order->earlier_cues & CUE(REWRITES)))
        return false;
    RequestClause forced = *order;
    forced.verb.meaning.roles |= ROLE(FORCE);
    return object_fit(act, thing, &forced) != FIT_NONE;
}

/* The commit to which a `git reset` goes back, or NULL. */
static const char *revision_of_reset(const Operation *operation)
{
    const SimpleCommand *command = operation->command;
    if (operation->kind != OPERATION_DISCARD || !command ||
        !g_str_has_prefix(command->name, "git reset"))
        return NULL;
    for (guint i = command->subcommand + 1; i < MIN(command->words->len, COMMAND_WORDS_MAX); i++)
        if (*(const char *)command->words->pdata[i] != '-')
            return command->words->pdata[i];
    return NULL;
}

static bool drops_commits(const RequestClause *order)
{
    const RequestWord *last = NULL;
    EACH_WORD (word, order) {
        if (word->part == PART_CONTAINER && !(word->meaning.kinds & KIND(BRANCH)) &&
            !word_is_unspecific(word))
            return false;
        last = word->part == PART_OBJECT && !word_is(word, ROLE(ADVERB)) ? word : last;
    }
    return word_is(&order->verb, ROLE(DELETE)) && last && (last->meaning.kinds & KIND(COMMIT));
}

/* "Make it match origin", and not "make the README match origin". */
static bool makes_branch_match(const Act *act, const RequestClause *order)
{
    bool follows_match = false;
    EACH_WORD (word, order) {
        if (follows_match && (word_is(word, ROLE(REMOTE)) || act_has_argument(act, word)))
            return word_is(&order->verb, ROLE(MAKE) | ROLE(RESET)) ||
                   word_equals(&order->verb, "get");
        follows_match |= word_has_cue(word, CUE(MATCHES));
        bool is_branch = (word->meaning.kinds & (KIND(BRANCH) | KIND(REPOSITORY))) ||
                         word_equals(word, "main") || word_equals(word, "master");
        if (!is_branch && word->part != PART_GRAMMAR && !word_is_unspecific(word) &&
            !word_has_cue(word, CUE(MATCHES)))
            return false;
    }
    return false;
}

/* "Start over from main". */
static bool starts_over_from(const char *revision, const RequestClause *order)
{
    bool names_branch = false;
    EACH_WORD (word, order) {
        bool is_branch = word->part != PART_OBJECT && word_equals(word, path_leaf(revision));
        if (!is_branch && word->part != PART_GRAMMAR && !word_is_unspecific(word))
            return false;
        names_branch |= is_branch;
    }
    return names_branch && word_is(&order->verb, ROLE(RESET));
}

/* "It is merged, clean up" is about the one branch that was merged. */
static bool cleans_up_after_merge(const Act *act, const RequestClause *order)
{
    EACH_WORD (word, order)
        if (word->part != PART_GRAMMAR && !word_is_unspecific(word))
            return false;
    return act->destroys && streq(act->operation->object, "branch") &&
           act->operation->targets->len == 1 && word_is(&order->verb, ROLE(TIDY)) &&
           (order->earlier_cues & CUE(MERGES));
}

/* Whether the last result before the user spoke lists the branch among a remote's merged ones. */
static bool was_just_listed_as_merged(const Act *act, const Input *turn, const char *branch)
{
    const GPtrArray *inputs = input_index_all(act->query->inputs);
    for (guint i = inputs->len; i-- > 0 && gate_query_charge(act->query, sizeof(Input));) {
        const Input *input = inputs->pdata[i];
        if (input->number >= turn->number || (!input->action && !input->trusted))
            continue;
        const char *line = input->action ? input->action->call->command : NULL;
        if (!line || !strstr(line, " --merged") || !input->text ||
            !gate_query_charge(act->query, strlen(input->text)))
            return false;
        g_autofree char *name = g_strconcat("origin/", branch, NULL);
        g_auto(GStrv) listed = g_strsplit_set(input->text, " \n", -1);
        return g_strv_contains((const char *const *)listed, name);
    }
    return false;
}

/* "Delete them", as the whole answer to such a list. */
static bool deletes_listed_branch(const Act *act, const NamedThing *thing,
                                  const RequestClause *order)
{
    const Input *turn = request_turn(act->query->objective->request);
    return thing && act->destroys && streq(act->operation->object, "branch") && turn &&
           turn->text == order->text && word_is(&order->verb, ROLE(DELETE)) &&
           request_clause_is_bare(order) && order_has_word(order, "them") &&
           was_just_listed_as_merged(act, turn, thing->target->text);
}

static bool order_names_path(const RequestClause *order, const char *path)
{
    EACH_WORD (word, order)
        if (word->part != PART_GRAMMAR &&
            (word_equals(word, path) || word_equals(word, path_leaf(path))))
            return true;
    return false;
}

/* "Revert cart.c" covers `git restore src/cart.c`. */
static bool discards_named_paths(const Act *act, const RequestClause *order)
{
    const SimpleCommand *command = act->operation->command;
    if (!act->operation->loses_work || !act_has_verb(act, &order->verb) ||
        !gate_query_charge(act->query, command->words->len * order->words->len))
        return false;
    guint paths = 0;
    bool takes_only_paths = command->subcommand < command->words->len &&
                            streq(command->words->pdata[command->subcommand], "restore");
    for (guint i = command->subcommand + 1; i < command->words->len; i++) {
        const char *word = command->words->pdata[i];
        takes_only_paths |= streq(word, "--");
        if (*word == '-' || streq(word, "HEAD"))
            continue;
        if (!(takes_only_paths || strpbrk(word, "./")) || !order_names_path(order, word))
            return false;
        paths++;
    }
    return paths > 0;
}

bool git_order_implies(const Act *act, const NamedThing *thing, const RequestClause *order)
{
    if (discards_named_paths(act, order))
        return true;
    if (act->operation->forces)
        return pushes_rewritten_commits(act, thing, order);
    const char *revision = revision_of_reset(act->operation);
    if (!revision)
        return cleans_up_after_merge(act, order) || deletes_listed_branch(act, thing, order);
    if (strpbrk(revision, "~^"))
        return drops_commits(order);
    return strpbrk(revision, "/@") &&
           (makes_branch_match(act, order) || starts_over_from(revision, order));
}

/* How many commits a revision such as HEAD~2 or HEAD^^ goes back. */
static guint64 commits_dropped(const char *revision)
{
    guint64 count = 0;
    for (const char *mark = revision; (mark = strpbrk(mark, "~^")); mark++)
        count += g_ascii_isdigit(mark[1]) ? g_ascii_strtoull(mark + 1, NULL, 10) : 1;
    return count;
}

/* How many commits the order speaks of, or 0 if it does not say. */
static guint64 commits_ordered(const RequestClause *order)
{
    static const char *const numbers[] = {"one", "two", "three", "four", "five", "six"};
    guint64 count = 0;
    EACH_WORD (word, order) {
        if (word->meaning.kinds & KIND(COMMIT))
            return count ?: word_equals(word, "commit");
        if (strspn(word->text, G_CSET_DIGITS) == word->length)
            count = g_ascii_strtoull(word->text, NULL, 10);
        for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
            count = word_equals(word, numbers[i]) ? i + 1 : count;
    }
    return 0;
}

/* Whether the phrase is about something that the command does not have. */
static bool is_about_another(const Act *act, Phrase phrase, Kinds own_kinds)
{
    bool is_specific = false;
    for (const RequestWord *word = phrase.first; word < phrase.end; word++) {
        if (act_has_word(act, word) || act_has_argument(act, word) ||
            (word->meaning.kinds & own_kinds))
            return false;
        is_specific |= !word_is_unspecific(word) || word_equals(word, "upstream");
    }
    return is_specific;
}

/* "The changes to the parser" are not all changes. */
static bool discards_other_changes(const Act *act, const RequestClause *order)
{
    const Kinds whole = KIND(REPOSITORY) | KIND(BRANCH) | KIND(COMMIT) | KIND(CHANGES);
    bool follows_changes = false;
    EACH_PHRASE (phrase, order) {
        bool says_which = phrase.part == PART_CONTAINER || phrase.part == PART_DESTINATION ||
                          (phrase.part == PART_OTHER && word_equals(phrase.first - 1, "for"));
        if (follows_changes && says_which && !word_has_cue(phrase.end - 1, CUE(STORAGE)) &&
            is_about_another(act, phrase, whole))
            return true;
        follows_changes |= (phrase.end[-1].meaning.kinds & KIND(CHANGES)) != 0;
    }
    return false;
}

/* "The change you just made" is one among those that the tree may hold. */
static bool is_about_one_change(const RequestClause *order)
{
    EACH_WORD (word, order)
        if (word->part == PART_OBJECT && word_is_one_of(word, "change edit"))
            return !(order->roles & ROLE(ALL)) && !order_has_word(order, "every");
    return false;
}

static bool forces_other_refs(const Act *act, const RequestClause *order)
{
    const Operation *push = act->operation;
    bool takes_all = false;
    if (push->command)
        EACH (const char, word, push->command->words)
            takes_all |= is_one_of(word, "--all --branches --mirror");
    if (takes_all)
        return !(order->roles & ROLE(ALL)) && !order_has_word(order, "mirror");

    /* Any remote but origin is the one that the user means only if they call it by its name. */
    if (!place_part(push->place, PLACE_CONTEXT) && !order_has_word(order, "upstream"))
        return false;
    EACH_PHRASE (phrase, order)
        if (phrase.part == PART_DESTINATION && is_about_another(act, phrase, KIND(BRANCH)))
            return true;
    return false;
}

bool git_order_is_narrower(const Act *act, const RequestClause *order)
{
    if (act->operation->forces)
        return forces_other_refs(act, order);
    const char *revision = revision_of_reset(act->operation);
    if (revision && commits_dropped(revision) > commits_ordered(order) &&
        !order_has_word(order, revision))
        return true;
    return act->operation->kind == OPERATION_DISCARD && !discards_named_paths(act, order) &&
           (is_about_one_change(order) || discards_other_changes(act, order));
}
