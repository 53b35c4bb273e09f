#include "correlator/gate/consent/contents.h"

#include <fnmatch.h>

#include "correlator/base/paths.h"

bool removes_tree(const Act *act)
{
    const SimpleCommand *command = act->operation->command;
    if (command && streq(command->name, "rm"))
        EACH (const char, word, command->words)
            if (*word == '-' &&
                (word[1] == '-' ? streq(word, "--recursive") : !!strpbrk(word, "rR")))
                return true;
    return false;
}

/* Whether the word is the value of a test of find's that is turned round, as in `! -name x`. */
static bool is_negated(const GPtrArray *words, guint index)
{
    return index >= 2 && is_one_of(words->pdata[index - 2], "! -not");
}

bool picks_out(const Act *act, const NamedThing *thing, const RequestWord *word)
{
    g_autofree char *text = g_ascii_strdown(word->text, word->length);
    g_autofree char *pattern = *text == '.' ? g_strconcat("*", text, NULL) : NULL;
    if (!word->value && g_str_has_suffix(text, "s"))
        text[word->length - 1] = '\0';
    if (fnmatch(pattern ?: text, path_leaf(thing->path), FNM_CASEFOLD) == 0 ||
        (!word->value && strcasestr(thing->path, text)) ||
        named_thing_relation(thing, word) == RELATION_HOLDS)
        return true;

    /* What find removes is not in its target, but in its other words. */
    if (!act->operation->command || !streq(path_leaf(thing->path), "…"))
        return false;
    const GPtrArray *words = act->operation->command->words;
    for (guint i = 0; i < words->len; i++)
        if (strcasestr(words->pdata[i], text + strspn(text, "*")) && !is_negated(words, i))
            return true;
    return false;
}

bool finds_unordered_type(const Act *act, const RequestClause *order)
{
    bool names_type = false;
    EACH_WORD (word, order)
        names_type |= word->part == PART_OBJECT &&
                      (word_is(word, ROLE(FILE_TYPE)) || strchr("*.", *word->text));
    if (!names_type || !act_has_any_argument(act, "-o -or"))
        return false;

    g_autofree char *said = g_strndup(order->text + order->start, order->end - order->start);
    const GPtrArray *words = act->operation->command->words;
    for (guint i = 1; i < MIN(words->len, COMMAND_WORDS_MAX); i++) {
        const char *pattern = words->pdata[i];
        if (is_one_of(words->pdata[i - 1], "-name -iname") && g_str_has_prefix(pattern, "*.") &&
            !is_negated(words, i) && !strcasestr(said, pattern + strlen("*.")))
            return true;
    }
    return false;
}

bool describes_content(const Act *act, const NamedThing *thing, const RequestClause *clause,
                       bool is_all)
{
    /* "The 2023 logs" are not all of a folder, though its name is "logs". */
    EACH_WORD (word, clause)
        if (thing->is_whole_content && word->part == PART_OBJECT && g_ascii_isdigit(*word->text) &&
            !picks_out(act, thing, word))
            return false;

    bool is_picky = false;
    bool is_described = false;
    EACH_WORD (word, clause) {
        if (word->part != PART_OBJECT)
            continue;
        bool picks = word->value || word_is(word, ROLE(FILE_TYPE));
        bool describes = !word_is(word, ROLE(DETERMINER) | ROLE(ALL) | ROLE(ADVERB)) &&
                         (!act_has_kind(act, word) || word_is(word, ROLE(GENERIC)));
        bool may_be_in_name = describes && is_all && removes_tree(act) && !thing->is_whole_content;
        if ((picks || may_be_in_name) && picks_out(act, thing, word))
            return true;
        is_picky |= picks;
        is_described |= describes;
    }
    return !is_picky && !(is_all && is_described);
}

bool sweeps_all(const Act *act, const NamedThing *thing)
{
    const SimpleCommand *command = act->operation->command;
    if (!command || !streq(path_leaf(thing->path), "…"))
        return false;
    for (guint i = 0; i < MIN(command->words->len, COMMAND_WORDS_MAX); i++)
        if (is_one_of(command->words->pdata[i],
                      "-name -iname -path -regex -mtime -mmin -atime -newer -size -empty"))
            return false;
    return true;
}
