#include "correlator/gate/rules.h"

#include "correlator/base/paths.h"

const Rule *rule_stricter(const Rule *one, const Rule *other)
{
    return !one || (other && other->decision > one->decision) ? other : one;
}

/*
 * Appends a word in a canonical form, so that --context=prod matches --context prod, and
 * /usr/bin/git matches git.
 */
static void append_word(GString *text, const char *word, bool is_program)
{
    gsize start = text->len + (text->len > 0);
    g_string_append_printf(text, text->len ? " %s" : "%s",
                           is_program && *word == '/' ? path_leaf(word) : word);
    char *sign = g_str_has_prefix(word, "--") ? strchr(text->str + start, '=') : NULL;
    if (sign)
        *sign = ' ';
}

/*
 * Joins the words into one text. Those before `subcommand` are moved to the end, so that `git -C x
 * push` matches `git push`.
 */
static char *join(const GPtrArray *words, guint subcommand)
{
    GString *text = g_string_new(NULL);
    append_word(text, words->pdata[0], true);
    for (guint i = subcommand; i < words->len; i++)
        append_word(text, words->pdata[i], false);
    for (guint i = 1; i < MIN(subcommand, words->len); i++)
        append_word(text, words->pdata[i], false);
    return g_string_free(text, FALSE);
}

/*
 * The pattern in the same canonical form. With `loosely`, a * is put before each option, because a
 * real command may have other words there.
 */
static char *canonical_pattern(const char *pattern, bool loosely)
{
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(pattern, NULL, &words, NULL))
        return g_strdup(pattern);

    GString *text = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        if (loosely && **word == '-' && word > words && !streq(word[-1], "*"))
            append_word(text, "*", false);
        append_word(text, *word, word == words);
    }
    return g_string_free(text, FALSE);
}

static bool matches_text(const char *pattern, const char *text, bool loosely)
{
    /* A pattern that ends in " *" also matches a command with no further word. */
    g_autofree char *spaced = g_strconcat(text, " ", NULL);
    g_autofree char *longer = g_strconcat(pattern, " *", NULL);
    return g_pattern_match_simple(pattern, text) || g_pattern_match_simple(pattern, spaced) ||
           (loosely && g_pattern_match_simple(longer, text));
}

static bool matches_variant(const Rule *rule, const GPtrArray *words, guint subcommand)
{
    /*
     * A rule that denies or asks is matched loosely, and one that allows is matched exactly. A
     * mistake then errs towards stopping the call.
     */
    bool loosely = rule->decision != RULE_ALLOW;
    g_autofree char *joined = join(words, subcommand);
    g_autofree char *pattern = canonical_pattern(rule->command, loosely);

    /* A second space before each option lets the * that comes before it stand for no word. */
    g_autoptr(GString) spaced = g_string_new(joined);
    g_string_replace(spaced, " -", "  -", 0);

    /* A script's command is known by its name, without the folder that the rule may give. */
    g_autofree char *program = g_strndup(pattern, strcspn(pattern, " "));
    const char *by_name = pattern + (path_leaf(program) - program);
    if (loosely && by_name > pattern && *by_name != '*' && matches_text(by_name, joined, true))
        return true;
    return matches_text(pattern, joined, loosely) || matches_text(pattern, spaced->str, loosely);
}

/*
 * The words as they would be typed most plainly: the program by its name alone, npm's run-script as
 * run, and all options at the end.
 */
static GPtrArray *plain_words(const GPtrArray *words)
{
    GPtrArray *plain = g_ptr_array_new();
    g_autoptr(GPtrArray) options = g_ptr_array_new();
    g_ptr_array_add(plain, (char *)path_leaf(words->pdata[0]));
    for (guint i = 1; i < words->len; i++) {
        char *word = words->pdata[i];
        g_ptr_array_add(*word == '-' ? options : plain, streq(word, "run-script") ? "run" : word);
    }
    g_ptr_array_extend(plain, options, NULL, NULL);
    return plain;
}

static bool matches_command(const Rule *rule, const SimpleCommand *command)
{
    EACH (const GPtrArray, variant, command->variants)
        if (matches_variant(rule, variant, 1))
            return true;
    if (rule->decision == RULE_ALLOW)
        return false;
    g_autoptr(GPtrArray) plain = plain_words(command->words);
    return matches_variant(rule, plain, 1) ||
           (command->subcommand > 1 && matches_variant(rule, command->words, command->subcommand));
}

const Rule *rule_for_command(const Policy *policy, const SimpleCommand *command)
{
    const Rule *found = NULL;
    EACH (const Rule, rule, policy->rules)
        if (*rule->command && matches_command(rule, command))
            found = rule_stricter(found, rule);
    return found;
}

const Rule *rule_for_tool(const Policy *policy, const char *tool)
{
    const Rule *found = NULL;
    EACH (const Rule, rule, policy->rules)
        if (*rule->tool && g_pattern_match_simple(rule->tool, tool))
            found = rule_stricter(found, rule);
    return found;
}
