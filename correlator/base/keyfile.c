#include "correlator/base/keyfile.h"

#define SEPARATORS ",; \t"

static void key_line_free(void *data)
{
    KeyLine *line = data;
    g_free(line->group);
    g_free(line->name);
    g_free(line->key);
    g_free(line->value);
    g_free(line->long_value);
    g_free(line);
}

/* The closing quote of an item that starts at `text`, or NULL. */
static const char *closing_quote(const char *text)
{
    return *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
}

/*
 * Where the line's comment starts, or else the line's end. With `spaced`, a # starts a comment only
 * if no word is joined to it.
 */
static const char *find_comment(const char *line, bool spaced)
{
    if (!strchr(line, '#'))
        return line + strlen(line);

    const char *at = line;
    for (; *at; at++) {
        bool starts_item = at == line || strchr(SEPARATORS "=", at[-1]);
        bool starts_word = at == line || g_ascii_isspace(at[-1]);
        if (starts_item && closing_quote(at))
            at = closing_quote(at);
        else if (*at == '#' && starts_word && !(spaced && g_ascii_isgraph(at[1])))
            break;
    }
    return at;
}

/*
 * Replaces no-break spaces and drops zero-width characters, which come along when text is pasted
 * from a web page.
 */
static char *with_plain_spaces(const char *text)
{
    if (g_str_is_ascii(text))
        return g_strdup(text);

    GString *plain = g_string_new(NULL);
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character < 0x80)
            g_string_append_c(plain, *at);
        else if (g_unichar_isspace(character))
            g_string_append_c(plain, ' ');
        else if (g_unichar_type(character) != G_UNICODE_FORMAT)
            g_string_append_unichar(plain, character);
    }
    return g_string_free(plain, FALSE);
}

static bool read_heading(char *text, KeyLine *line, GError **error)
{
    if (!g_str_has_suffix(text, "]"))
        return fail(error, "a heading must end with ], as in [agent]");
    text[strlen(text) - 1] = '\0';
    char *inside = g_strstrip(text + 1);
    gsize length = strcspn(inside, " \t");
    line->group = g_ascii_strdown(inside, (gssize)length);
    char *name = g_strchug(inside + length);
    if (closing_quote(name))
        line->name = g_strndup(name + 1, closing_quote(name) - name - 1);
    else if (*name)
        line->name = g_strdup(name);
    return true;
}

/* The length of the key, if `text` starts with one. */
static gsize key_length(const char *text)
{
    gsize length = 0;
    while (g_ascii_isalnum(text[length]) || text[length] == '_' || text[length] == '-')
        length++;
    const char *sign = text + length + strspn(text + length, " \t");
    return g_ascii_isalpha(*text) && sign[*sign == '+'] == '=' ? length : 0;
}

static bool read_setting(char *text, const KeyLine *previous, KeyLine *line, GError **error)
{
    gsize length = key_length(text);
    if (length == 0)
        return fail(error, "expected KEY = VALUE or a [heading]; a value's next line is indented");
    if (!previous)
        return fail(error, "this setting needs a heading above it, such as [agent]");
    char *sign = strchr(text, '=');
    line->group = g_strdup(previous->group);
    line->name = g_strdup(previous->name);
    line->key = g_strdelimit(g_ascii_strdown(text, (gssize)length), "-", '_');
    line->adds = sign[-1] == '+';
    line->value = g_strdup(g_strchug(sign + 1));
    return true;
}

static void append_words(char **value, const char *more)
{
    g_autofree char *begun = *value;
    *value = g_strconcat(begun, *begun ? " " : "", more, NULL);
}

static bool read_line(GPtrArray *lines, const char *given, guint number, GError **error)
{
    if (!g_utf8_validate(given, -1, NULL))
        return fail(error, "this is not UTF-8; save the file as UTF-8");
    g_autofree char *whole = with_plain_spaces(given);
    g_autofree char *text = g_strndup(whole, find_comment(whole, false) - whole);
    g_autofree char *longer = g_strchomp(g_strndup(whole, find_comment(whole, true) - whole));
    bool indented = g_ascii_isspace(*text);
    if (!*g_strstrip(text) || *text == ';')
        return true;

    g_strchug(longer);
    KeyLine *previous = lines->len ? lines->pdata[lines->len - 1] : NULL;
    if (indented && previous && previous->key && *text != '[' && !key_length(text)) {
        append_words(&previous->value, text);
        append_words(&previous->long_value, longer);
        return true;
    }

    KeyLine *line = g_new0(KeyLine, 1);
    line->line = number;
    g_ptr_array_add(lines, line);
    if (*text == '[')
        return read_heading(text, line, error);
    if (!read_setting(text, previous, line, error))
        return false;
    line->long_value = g_strchug(g_strdup(strchr(longer, '=') + 1));
    return true;
}

GPtrArray *keyfile_parse(const char *text, const char *origin, GError **error)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(key_line_free);
    for (guint number = 1; *text; number++) {
        gsize length = strcspn(text, "\r\n");
        g_autofree char *line = g_strndup(text, length);
        if (!read_line(lines, line, number, error)) {
            g_prefix_error(error, "%s:%u: ", origin, number);
            return NULL;
        }
        text += length;
        text += g_str_has_prefix(text, "\r\n") ? 2 : *text != '\0';
    }
    return g_steal_pointer(&lines);
}

static const char *item_end(const char *at)
{
    for (; *at && !strchr(SEPARATORS, *at); at++) {
        gsize braced = *at == '{' ? strcspn(at + 1, "{}") : 0;
        if (braced && at[1 + braced] == '}')
            at += 1 + braced;
    }
    return at;
}

void keyfile_split(const char *value, GPtrArray *items)
{
    for (const char *at = value + strspn(value, SEPARATORS); *at; at += strspn(at, SEPARATORS)) {
        const char *quote = closing_quote(at);
        const char *start = quote ? at + 1 : at;
        const char *end = quote ?: item_end(at);
        g_autofree char *item = g_strndup(start, end - start);
        if (quote && strstr(item, ", ")) /* the whole list was put in quotes */
            keyfile_split(item, items);
        else if (*item)
            g_ptr_array_add(items, g_steal_pointer(&item));
        at = end + (quote != NULL);
    }
}
