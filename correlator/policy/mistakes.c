#include "correlator/policy/mistakes.h"

#include "correlator/base/paths.h"

#define HOW_TO_LIST "write a list without brackets, as: one, two, \"three words\""
#define HOW_TO_COMMENT "a comment starts with # and a space, not with ;"
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.*"

static bool has_curly_quote(const char *text)
{
    return strstr(text, "“") || strstr(text, "”") || strstr(text, "„") ||
           g_str_has_prefix(text, "‘");
}

/*
 * Whether a list seems to end in a ; comment. Semicolons also separate items, so it counts as a
 * comment only if what follows does not look like an item.
 */
static bool has_semicolon_comment(ValueType type, const char *value)
{
    const char *sign = strrchr(value, ';');
    if (!sign || !sign[1] || strpbrk(sign, "\"'"))
        return false;

    const char *rest = sign + 1 + strspn(sign + 1, " \t");
    gsize first_word = strcspn(rest, " \t");
    bool of_addresses = type == VALUE_PATHS || type == VALUE_PLACES || type == VALUE_HOSTS;
    if (of_addresses)
        return strcspn(rest, "/.*~@:_") >= first_word;
    return rest[first_word] || sign == value || g_ascii_isspace(sign[-1]) || type == VALUE_PHRASES;
}

const char *mistake_in_list(ValueType type, const KeyLine *line)
{
    const char *value = line->value;
    bool bracketed_address = type == VALUE_HOSTS && strchr(value, ':') && !strpbrk(value, "\"'");
    if ((*value == '[' && !bracketed_address) || *value == '(')
        return HOW_TO_LIST;
    if (!*value && *line->long_value)
        return "a # starts a comment, so put the item in quotes";
    if (has_semicolon_comment(type, value))
        return HOW_TO_COMMENT;
    return NULL;
}

static const char *mistake_in_path(const char *item)
{
    g_autofree char *path = path_resolve(item, NULL, NULL);
    if (strchr(path, '?') || g_regex_match_simple("\\[[!^]?\\w-\\w.*\\]", path, 0, 0))
        return "only *, ** and {a,b} are special in a path";
    if (strchr(path, '\\'))
        return "a path has forward slashes and no escapes; put one with spaces in quotes";
    if (*path == '$' || *path == '%' || strstr(path, "/$"))
        return "no variable but $HOME is known";
    if (*path == '!' || *path == '^')
        return "a path is no regular expression, and can't be negated";
    if (path_within(path, "..") || streq(path, "."))
        return "a policy has no working directory, so write the path from / or ~";
    if (strpbrk(path, "{}") || strstr(path, "/ ") || strstr(path, ". "))
        return "write alternatives as {a,b}, with no spaces";
    return NULL;
}

static const char *mistake_in_host(const char *item)
{
    g_autofree char *host = host_of(item);
    if (!host)
        return "expected a host or a mailbox";

    const char *slash = strchr(item, '/');
    if (g_hostname_is_ip_address(host))
        return slash && g_ascii_isdigit(slash[1]) ? "list addresses one by one, not as a range"
                                                  : NULL;

    const char *name = host + strspn(host, "*.");
    for (const char *at = name; *at; at++)
        if (*at == '*' || !(strchr(NAME_CHARACTERS, *at) || (*at & 0x80)))
            return "expected a host, which takes in the names below it, or a mailbox";
    return *name ? NULL : "to allow every host, write egress = external";
}

static const char *mistake_in_tool(const char *name)
{
    if (strpbrk(name, " \t()|^$,"))
        return "a tool's name may hold only * as a pattern; for a command, write a [rule NAME]";
    return NULL;
}

const char *mistake_in_item(ValueType type, const char *item)
{
    if (has_curly_quote(item))
        return "use straight quotes";
    if (strchr(item, '"') || *item == '\'')
        return "a quote is out of place; " HOW_TO_LIST;

    switch (type) {
    case VALUE_PATHS:
    case VALUE_PLACES:
        return mistake_in_path(item);
    case VALUE_HOSTS:
        return mistake_in_host(item);
    case VALUE_TOOLS:
        return mistake_in_tool(item);
    case VALUE_OPTIONS:
        return *item == '-' ? NULL : "an option starts with -";
    case VALUE_PROGRAMS:
        if (strpbrk(item, " \t") || *item == '-')
            return "it takes programs alone; for a subcommand or an option, write a [rule NAME] or "
                   "a [program NAME]";
        return strchr(item, '/') ? "write the program's name without its folder" : NULL;
    default:
        return NULL;
    }
}

/* Whether one of `signs` stands outside quotes. */
static bool has_unquoted(const char *text, const char *signs)
{
    for (const char *at = text; at && *at; at = at ? at + 1 : NULL) {
        if (strchr(signs, *at))
            return true;
        if (*at == '"' || *at == '\'')
            at = strchr(at + 1, *at);
    }
    return false;
}

static const char *mistake_in_command(const char *pattern)
{
    if (has_unquoted(pattern, "|;&<>`()"))
        return "a pattern is tried on each simple command, which has no operator or redirection";
    if (has_unquoted(pattern, "#"))
        return "put a space after the # of a comment, or the word with # in quotes";
    if (*pattern == '^' || strstr(pattern, " .*") || strstr(pattern, "\\s") ||
        g_str_has_suffix(pattern, "$"))
        return "a pattern is no regular expression; * stands for any text";
    if (strstr(pattern, "–") || strstr(pattern, "—"))
        return "write an option's dashes as --";
    if (!g_shell_parse_argv(pattern, NULL, NULL, NULL))
        return "a quote is not closed";
    return NULL;
}

const char *mistake_in_text(ValueType type, const char *text)
{
    if (type == VALUE_TEXT || !*text)
        return NULL;
    if (strstr(text, " ;"))
        return HOW_TO_COMMENT;
    if (has_curly_quote(text))
        return "use straight quotes";
    if (type == VALUE_WORD)
        return NULL;
    if (*text == '[')
        return "a rule has one pattern; write a rule for each";
    return type == VALUE_TOOL ? mistake_in_tool(text) : mistake_in_command(text);
}
