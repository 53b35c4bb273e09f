#include "correlator/base/base.h"

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    GQuark domain = g_quark_from_static_string("sidelight");
    g_propagate_error(error, g_error_new_valist(domain, 0, format, arguments));
    va_end(arguments);
    return false;
}

int name_index(const char *const *names, const char *name)
{
    for (int i = 0; name && names[i]; i++)
        if ((*names[i] | ' ') == (*name | ' ') && g_ascii_strcasecmp(names[i], name) == 0)
            return i;
    return -1;
}

bool is_one_of(const char *word, const char *words)
{
    gsize length = word ? strlen(word) : 0;
    if (length == 0 || strchr(word, ' '))
        return false;
    for (const char *at = strstr(words, word); at; at = strstr(at + 1, word))
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

bool list_has(const GPtrArray *list, const char *text)
{
    EACH (const char, item, list)
        if (streq(item, text))
            return true;
    return false;
}

void list_add_once(GPtrArray *list, const char *text, guint most)
{
    if (list->len < most && !list_has(list, text))
        g_ptr_array_add(list, g_strdup(text));
}

char *text_brief(const char *text, gsize most)
{
    GString *brief = g_string_new(NULL);
    bool gap = false;
    for (const char *at = text; *at; at++) {
        if (g_ascii_isspace(*at)) {
            gap = brief->len > 0;
            continue;
        }
        bool continues_character = (*at & 0xc0) == 0x80;
        if (brief->len >= most && !continues_character) {
            g_string_append(brief, "…");
            break;
        }
        if (gap)
            g_string_append_c(brief, ' ');
        g_string_append_c(brief, *at);
        gap = false;
    }
    return g_string_free(brief, FALSE);
}

char **split_block(const char *block, gsize size)
{
    GPtrArray *words = g_ptr_array_new();
    for (gsize at = 0; at < size; at += strlen(block + at) + 1)
        g_ptr_array_add(words, g_utf8_make_valid(block + at, -1));
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, FALSE);
}

guint64 number_after(const char *text, const char *label)
{
    const char *at = text ? strstr(text, label) : NULL;
    return at ? g_ascii_strtoull(at + strlen(label), NULL, 10) : 0;
}
