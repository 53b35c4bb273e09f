#include "userspace/record/password_options.h"

#define NAME_BYTES_MAX 31
#define COMMAND_BYTES_MAX 1024

struct PasswordOptions {
    GHashTable *rows;     /* a program's name → its rows, each a NULL-terminated array of words */
    guint32 lengths[256]; /* by first byte, a bit for each length that a name has */
};

static void add_row(PasswordOptions *self, const char *program, const char *row)
{
    gsize length = strlen(program);
    if (length > NAME_BYTES_MAX)
        return;
    GPtrArray *rows = g_hash_table_lookup(self->rows, program);
    if (!rows) {
        rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
        g_hash_table_insert(self->rows, g_strdup(program), rows);
    }
    g_ptr_array_add(rows, g_strsplit(row, " ", -1));
    self->lengths[(guchar)*program] |= 1U << length;
}

PasswordOptions *password_options_new(const Policy *policy)
{
    PasswordOptions *self = g_new0(PasswordOptions, 1);
    self->rows =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    EACH (const Program, section, policy->programs) {
        g_auto(GStrv) names = section->passwords->len ? g_strsplit(section->name, " ", -1) : NULL;
        for (char **name = names; name && *name; name++)
            EACH (const char, row, section->passwords)
                add_row(self, *name, row);
    }
    return self;
}

void password_options_free(PasswordOptions *self)
{
    g_hash_table_unref(self->rows);
    g_free(self);
}

const GPtrArray *password_options_of(const PasswordOptions *self, const char *word, gsize length)
{
    if (length > NAME_BYTES_MAX || !(self->lengths[(guchar)*word] >> length & 1))
        return NULL;
    char name[NAME_BYTES_MAX + 1];
    memcpy(name, word, length);
    name[length] = '\0';
    return g_hash_table_lookup(self->rows, name);
}

static bool starts_with(Span word, const char *start, gsize length)
{
    return (gsize)(word.end - word.start) >= length && memcmp(word.start, start, length) == 0;
}

/* The password in USER%PASSWORD or USER/PASSWORD@SERVER. A word that starts with the sign is a
 * path. */
static Span after_user(Span word, char sign)
{
    const char *start = memchr(word.start, sign, word.end - word.start);
    if (!start || start == word.start || strchr("@.~", *word.start) ||
        memchr(word.start, '@', start - word.start))
        return (Span){0};
    return (Span){start + 1,
                  sign == '/' ? memrchr(start, '@', word.end - start) ?: word.end : word.end};
}

/* If the word at `index` is that option, returns the option's value; else an empty Span. */
static Span value_of(const char *option, const GArray *words, guint index)
{
    Span word = g_array_index(words, Span, index);
    if (is_one_of(option, "% /"))
        return after_user(word, *option);
    gsize length = strcspn(option, "*");
    if (length == 0)
        return index + 1 == words->len ? word : (Span){0};
    if (!starts_with(word, option, length))
        return (Span){0};

    const char *rest = word.start + length;
    if (rest == word.end)
        return option[length] || index + 1 == words->len ? (Span){0}
                                                         : g_array_index(words, Span, index + 1);
    if (length > 2)
        return *rest == '=' ? (Span){rest + 1, word.end} : (Span){0};
    return (Span){rest + strspn(rest, "\"'"), word.end};
}

static void find_by_row(char **row, const GArray *words, GArray *passwords)
{
    for (guint i = 0; i < words->len; i++) {
        if (row[1]) {
            row += starts_with(g_array_index(words, Span, i), *row, strlen(*row));
            continue;
        }

        /*
         * A value with $ or ` is left alone: it is not the password itself, and the gate has to see
         * it.
         */
        Span value = value_of(*row, words, i);
        gsize length = value.end - value.start;
        if (value.start < value.end && !strchr("-[@", *value.start) &&
            !memchr(value.start, '$', length) && !memchr(value.start, '`', length))
            g_array_append_val(passwords, value);
    }
}

void password_options_find(const GPtrArray *rows, const GArray *words, GArray *passwords)
{
    for (guint i = 0; i < rows->len; i++)
        find_by_row(rows->pdata[i], words, passwords);
}

GArray *command_words_at(const char *text)
{
    GArray *words = g_array_new(FALSE, FALSE, sizeof(Span));
    const char *at = text;
    while (*at == ' ' && at - text < COMMAND_BYTES_MAX) {
        at += strspn(at, " ");
        Span word = {at + (*at == '"' || *at == '\'')};
        char quote = '\0';
        for (; *at && *at != '\n' && at - text < COMMAND_BYTES_MAX; at++) {
            if (!quote && strchr(" ;|&<>()", *at))
                break;
            if (*at == quote)
                quote = '\0';
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
        }

        /* An unmatched quote ends a string that the whole command is in, so the word ends there. */
        word.end = quote ? memrchr(text, quote, at - text) : at;
        word.end -= word.end > word.start && strchr("\"'", word.end[-1]);
        if (word.start < word.end)
            g_array_append_val(words, word);
    }
    return words;
}
