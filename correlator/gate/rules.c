#include "correlator/gate/rules.h"

#include "correlator/base/keyfile.h"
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

static bool matches_variant(const char *written, bool loosely, const GPtrArray *words,
                            guint subcommand)
{
    g_autofree char *joined = join(words, subcommand);
    g_autofree char *pattern = canonical_pattern(written, loosely);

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

static bool matches_pattern(const char *pattern, bool loosely, const SimpleCommand *command)
{
    EACH (const GPtrArray, variant, command->variants)
        if (matches_variant(pattern, loosely, variant, 1))
            return true;
    if (!loosely)
        return false;
    g_autoptr(GPtrArray) plain = plain_words(command->words);
    return matches_variant(pattern, true, plain, 1) ||
           (command->subcommand > 1 &&
            matches_variant(pattern, true, command->words, command->subcommand));
}

/*
 * What stops a command is matched loosely, and what lets it go exactly. A mistake then errs towards
 * stopping the call.
 */
static bool matches_command(const Rule *rule, const SimpleCommand *command)
{
    bool stops = rule->decision != RULE_ALLOW;
    if (!*rule->command || !matches_pattern(rule->command, stops, command))
        return false;
    EACH (const char, pattern, rule->except)
        if (matches_pattern(pattern, !stops, command))
            return false;
    return true;
}

/* A tool's name has no space, so spaces may separate the exceptions as commas do. */
static GPtrArray *list_excepted_tools(const Rule *rule)
{
    GPtrArray *patterns = list_new();
    EACH (const char, phrase, rule->except)
        keyfile_split(phrase, patterns);
    return patterns;
}

/* mcp__SERVER stands for each of that server's tools, as it does in Claude Code's own rules. */
static bool fits_tool(const char *pattern, const char *tool)
{
    return g_pattern_match_simple(pattern, tool) ||
           (g_str_has_prefix(pattern, "mcp__") && g_str_has_prefix(tool, pattern) &&
            g_str_has_prefix(tool + strlen(pattern), "__"));
}

static bool matches_tool(const Rule *rule, const char *tool)
{
    if (!*rule->tool || !fits_tool(rule->tool, tool))
        return false;
    g_autoptr(GPtrArray) excepted = list_excepted_tools(rule);
    EACH (const char, pattern, excepted)
        if (fits_tool(pattern, tool))
            return false;
    return true;
}

const Rule *rule_for_command(const Policy *policy, const SimpleCommand *command)
{
    const Rule *found = NULL;
    EACH (const Rule, rule, policy->rules)
        if (matches_command(rule, command))
            found = rule_stricter(found, rule);
    return found;
}

const Rule *rule_for_tool(const Policy *policy, const char *tool)
{
    const Rule *found = NULL;
    EACH (const Rule, rule, policy->rules)
        if (matches_tool(rule, tool))
            found = rule_stricter(found, rule);
    return found;
}

/* Whether a rule fits all that a pattern does. It then fits the pattern's own text, stars and all.
 */
static bool covers(const Rule *rule, const char *pattern, bool is_tool)
{
    if (is_tool)
        return matches_tool(rule, pattern);

    g_auto(GStrv) parsed = NULL;
    if (!g_shell_parse_argv(pattern, NULL, &parsed, NULL))
        return false;
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GPtrArray) variants = g_ptr_array_new();
    for (char **word = parsed; *word; word++)
        g_ptr_array_add(words, *word);
    g_ptr_array_add(variants, words);
    return matches_command(rule, &(SimpleCommand){.words = words, .variants = variants});
}

static bool always_overrules(const Rule *stricter, const Rule *rule)
{
    bool is_tool = *rule->tool;
    if (stricter->decision <= rule->decision ||
        !covers(stricter, is_tool ? rule->tool : rule->command, is_tool))
        return false;

    g_autoptr(GPtrArray) excepted =
        is_tool ? list_excepted_tools(stricter) : g_ptr_array_ref(stricter->except);
    EACH (const char, pattern, excepted)
        if (covers(rule, pattern, is_tool))
            return false;
    return true;
}

/* Ways in which people write a pattern elsewhere, and which fit nothing here. */
static const char *find_foreign_syntax(const char *pattern)
{
    static const char *const mistakes[][2] = {
        {"^\\w+=", "a variable before a command is no part of it; leave that out"},
        {"\\{[^{}\\s]*,[^{}]*\\}", "braces are plain text in a pattern; write a rule for each"},
        {"^[^'\"]*(, |\\n)", "it takes one pattern, not a list; write a rule for each"},
        {"^(\\S+) [^'\"]* \\1 ", "it takes one pattern, and a second line continues the first"},
        {"^\\w+\\(.*\\)$", "write the command alone, with no tool's name around it"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(mistakes); i++)
        if (g_regex_match_simple(mistakes[i][0], pattern, 0, 0))
            return mistakes[i][1];
    return NULL;
}

char *rule_doubt(const Rule *rule)
{
    if (g_str_has_suffix(rule->command, ":*"))
        return g_strdup(
            "`:*` fits only words that go on with a colon; for further words write ` *`");
    g_autoptr(GPtrArray) excepted = list_excepted_tools(rule);
    EACH (const char, pattern, excepted)
        if (*rule->tool && *pattern != '*' && !fits_tool(rule->tool, pattern))
            return g_strdup_printf("%s is not among the tools that it fits, so it is no exception",
                                   pattern);
    return NULL;
}

char *rule_why_it_never_decides(const Policy *policy, const Rule *rule)
{
    const char *mistake = find_foreign_syntax(*rule->tool ? rule->tool : rule->command);
    if (mistake)
        return g_strdup(mistake);
    if (rule->except->len > 0 &&
        !covers(rule, *rule->tool ? rule->tool : rule->command, *rule->tool))
        return g_strdup("its `except` takes in all that it fits");
    EACH (const Rule, other, policy->rules)
        if (always_overrules(other, rule))
            return g_strdup_printf("[rule %s] is stricter and fits all that it does; add its "
                                   "pattern to that rule's `except`",
                                   other->name);
    return NULL;
}
