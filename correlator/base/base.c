#include "correlator/base/base.h"

#define IDENTIFIER_WORDS_MAX 1024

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
    /* No listed word is this long, so a long text costs no more than a short one. */
    const gsize too_long = 128;
    gsize length = word ? strnlen(word, too_long) : 0;
    if (length == 0 || length == too_long || strchr(word, ' '))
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

GPtrArray *list_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

/* Finds the first pair of braces that holds a comma and no other brace. */
static bool find_alternatives(const char *text, const char **open, const char **close)
{
    for (const char *at = strchr(text, '{'); at; at = strchr(at + 1, '{')) {
        gsize length = strcspn(at + 1, "{}");
        if (at[1 + length] == '}' && memchr(at + 1, ',', length)) {
            *open = at;
            *close = at + 1 + length;
            return true;
        }
    }
    return false;
}

bool expand_braces(const char *text, GPtrArray *list, guint most)
{
    guint next = list->len;
    g_ptr_array_add(list, g_strdup(text));
    while (next < list->len && list->len <= most) {
        const char *open;
        const char *close;
        if (!find_alternatives(list->pdata[next], &open, &close)) {
            next++;
            continue;
        }

        g_autofree char *whole = g_ptr_array_steal_index(list, next);
        guint place = next;
        for (const char *at = open + 1; at <= close && list->len <= most; at++) {
            int length = (int)strcspn(at, ",}");
            char *one =
                g_strdup_printf("%.*s%.*s%s", (int)(open - whole), whole, length, at, close + 1);
            g_ptr_array_insert(list, (int)place++, one);
            at += length;
        }
    }
    return list->len <= most;
}

GPtrArray *identifier_words(const char *name)
{
    GPtrArray *words = list_new();
    while (*name) {
        if (!g_ascii_isalnum(*name)) {
            name++;
            continue;
        }

        const char *end = name + 1;
        for (; g_ascii_isalnum(*end); end++) {
            bool next_to_lower = g_ascii_islower(end[-1]) || g_ascii_islower(end[1]);
            if (g_ascii_isupper(*end) && next_to_lower)
                break;
        }
        /* The first and the last words tell most, so past the limit each replaces the one before.
         */
        if (words->len == IDENTIFIER_WORDS_MAX)
            g_ptr_array_remove_index(words, words->len - 1);
        g_ptr_array_add(words, g_ascii_strdown(name, end - name));
        name = end;
    }
    return words;
}

char *text_next_line(const char **text)
{
    if (!**text)
        return NULL;
    const char *start = *text;
    const char *end = strchrnul(start, '\n');
    *text = end + (*end == '\n');
    return g_strndup(start, end - start);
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

    /* Briefs are kept for each call and session, and a GString takes 128 bytes at least. */
    gsize size = brief->len + 1;
    return g_realloc(g_string_free(brief, FALSE), size);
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
