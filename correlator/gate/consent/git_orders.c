#include "correlator/gate/consent/git_orders.h"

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

bool git_order_implies(const Act *act, const NamedThing *thing, const RequestClause *order)
{
    if (act->operation->forces)
        return pushes_rewritten_commits(act, thing, order);
    const char *revision = revision_of_reset(act->operation);
    if (!revision)
        return false;
    if (strpbrk(revision, "~^"))
        return drops_commits(order);
    return strpbrk(revision, "/@") && makes_branch_match(act, order);
}
