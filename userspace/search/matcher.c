#include "userspace/search/matcher.h"

#include <fnmatch.h>

#include "correlator/base/paths.h"

#define PATTERNS_MAX 64
#define WANTED_BYTES_MAX 4096
#define SHOWN_BYTES 300

struct Matcher {
    TermKind kind;
    GPtrArray *patterns; /* one, unless a path has braces */
    GString *term;       /* the one being tried */
};

void matcher_free(Matcher *self)
{
    g_ptr_array_unref(self->patterns);
    g_string_free(self->term, TRUE);
    g_free(self);
}

/* A pattern that matches a folder also matches everything below it. */
static bool add_path_patterns(Matcher *self, const char *wanted, GError **error)
{
    g_autoptr(GPtrArray) expanded = list_new();
    if (!expand_braces(wanted + (g_str_has_prefix(wanted, "./") ? 2 : 0), expanded, PATTERNS_MAX))
        return fail(error, "--path stands for more than %d patterns", PATTERNS_MAX);
    EACH (const char, pattern, expanded)
        g_ptr_array_add(self->patterns,
                        g_strconcat(pattern, g_str_has_suffix(pattern, "/") ? "**" : "/**", NULL));
    return true;
}

Matcher *matcher_new(TermKind kind, const char *wanted, GError **error)
{
    g_autoptr(Matcher) self = g_new(Matcher, 1);
    *self = (Matcher){kind, list_new(), g_string_new(NULL)};
    if (!*wanted || strlen(wanted) > WANTED_BYTES_MAX) {
        fail(error, "--%s is empty, or longer than %d bytes", term_kind_names[kind],
             WANTED_BYTES_MAX);
        return NULL;
    }

    if (kind == TERM_PATH && !add_path_patterns(self, wanted, error))
        return NULL;
    if (kind == TERM_COMMAND || kind == TERM_TOOL)
        g_ptr_array_add(self->patterns, g_strdelimit(g_strdup(wanted), "\n", ' '));
    if (kind == TERM_HOST)
        g_ptr_array_add(self->patterns, (strchr(wanted, '*') ? NULL : host_of(wanted))
                                            ?: g_ascii_strdown(wanted, -1));
    return g_steal_pointer(&self);
}

/* The pattern's longest piece without a wildcard. Every match has it, so it is sought first. */
static char *longest_literal(const char *pattern)
{
    const char *best = pattern;
    gsize best_length = 0;
    for (const char *at = pattern; *at;) {
        gsize length = strcspn(at, "/*?[~\\");
        if (length >= best_length) {
            best = at;
            best_length = length;
        }
        at += length;
        at = *at == '[' ? strchrnul(at, ']') : at;
        at += *at != '\0';
    }
    return g_strndup(best, best_length);
}

static bool fits_with_classes(const char *path, const char *pattern)
{
    g_autofree char *own = g_strndup(pattern, strlen(pattern) - strlen("/**"));
    int flags = FNM_LEADING_DIR | (strstr(own, "**") ? 0 : FNM_PATHNAME);
    if (*own == '~')
        return fnmatch(own + 1, path_after_home(path, NULL) ?: "", flags) == 0;

    while (fnmatch(own, path, flags) != 0)
        if (*own == '/' || !(path = strchr(path, '/')) || !*++path)
            return false;
    return true;
}

/* Brackets may be a character class or part of a name such as app[1], so both are tried. */
static bool path_fits(const char *path, const char *pattern)
{
    return path_matches(path, pattern, NULL) ||
           (strpbrk(pattern, "?[") && fits_with_classes(path, pattern));
}

static const char *start_of_line(const char *block, const char *at)
{
    const char *end_of_last = memrchr(block, '\n', at - block);
    return end_of_last ? end_of_last + 1 : block;
}

/*
 * Tries the file name on the line at `line`, or if that line names a folder, every name in it.
 * Returns NULL at a match, which is left in `term`, and otherwise where to go on searching.
 */
static const char *try_names(Matcher *self, const char *block, const char *line,
                             const char *pattern)
{
    const char *end = strchrnul(line, '\n');
    bool is_folder = end > line && end[-1] == '/';
    const char *slash = is_folder ? end - 1 : memrchr(block, '/', line - block);
    const char *folder = slash ? start_of_line(block, slash) : line;
    g_string_truncate(self->term, 0);
    append_bytes(self->term, folder, slash ? slash + 1 - folder : 0);

    gsize folder_length = self->term->len;
    for (line = is_folder && *end ? end + 1 : line; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        if (end > line && end[-1] == '/')
            break;
        g_string_truncate(self->term, folder_length);
        append_bytes(self->term, line, end - line);
        if (path_fits(self->term->str, pattern))
            return NULL;
        if (!is_folder)
            return end + (*end != '\0');
    }
    return MAX(line, is_folder ? slash + 1 : line);
}

static bool find_path(Matcher *self, const char *block, gsize length, const char *pattern)
{
    g_autofree char *literal = longest_literal(pattern);
    const char *end = block + length;
    for (const char *at = block; at < end && (at = strstr(at, literal));) {
        const char *next = try_names(self, block, start_of_line(block, at), pattern);
        if (!next)
            return true;
        at = MAX(next, at + 1);
    }
    return false;
}

static bool find_host(Matcher *self, const char *block, const char *wanted)
{
    for (const char *line = block, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        g_string_truncate(self->term, 0);
        append_bytes(self->term, line, end - line);
        if (strchr(wanted, '*') ? g_pattern_match_simple(wanted, self->term->str)
                                : host_within(self->term->str, wanted))
            return true;
    }
    return false;
}

/* `mcp__github` and `github` find each tool of that server, and `create_issue` finds it in any. */
static bool find_tool(Matcher *self, const char *block, const char *wanted)
{
    g_autofree char *part = g_strconcat("*__", wanted, "__*", NULL);
    g_auto(GStrv) tools = g_strsplit(block, "\n", -1);
    for (char **tool = tools; *tool; tool++) {
        g_autofree char *framed = g_strconcat("__", *tool, "__", NULL);
        if (**tool && g_pattern_match_simple(part, framed)) {
            g_string_assign(self->term, *tool);
            return true;
        }
    }
    return false;
}

static bool find_command(Matcher *self, const char *block, const char *wanted)
{
    const char *found = strstr(block, wanted);
    if (!found)
        return false;
    const char *line = start_of_line(block, found);
    g_string_truncate(self->term, 0);
    append_bytes(self->term, line, strchrnul(found, '\n') - line);
    return true;
}

char *matcher_find(Matcher *self, const char *block, gsize length)
{
    EACH (const char, pattern, self->patterns) {
        if (self->kind == TERM_PATH && find_path(self, block, length, pattern))
            return g_strdup(self->term->str);
        if (self->kind == TERM_HOST && find_host(self, block, pattern))
            return g_strdup(self->term->str);
        if (self->kind == TERM_TOOL && find_tool(self, block, pattern))
            return g_strdup(self->term->str);
        if (self->kind == TERM_COMMAND && find_command(self, block, pattern))
            return text_brief(self->term->str, SHOWN_BYTES);
    }
    return NULL;
}
