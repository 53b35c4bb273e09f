/* The few things that every module needs beyond GLib. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* Microseconds since the Unix epoch, or a span of them. */
typedef gint64 Micros;

#define SECOND ((Micros)G_USEC_PER_SEC)

/* Visits each element of a GPtrArray that does not change meanwhile. */
#define EACH(Type, item, array)                                                                    \
    for (Type **item##_at = (Type **)(array)->pdata, *item; /* NOLINT */                           \
         item##_at && item##_at < (Type **)(array)->pdata + (array)->len &&                        \
         ((item) = *item##_at, true);                                                              \
         item##_at++)

/* Defines `name` as the text of a file of the source tree. */
#define EMBED_TEXT(name, file)                                                                     \
    __asm__(".pushsection .rodata\n.globl " #name "\n" #name ": .incbin \"" file                   \
            "\"\n.byte 0\n.popsection");                                                           \
    extern const char name[] /* NOLINT */

/* After the file of EMBED_TEXT, appends an empty line and a further file. */
#define FOLLOWED_BY(file) "\"\n.byte 10\n.incbin \"" file

/* Sets `error` and returns false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The index of `name` in a NULL-terminated list, ignoring ASCII case, or -1. */
int name_index(const char *const *names, const char *name);

/* Whether `word` is one of the space-separated `words`. */
bool is_one_of(const char *word, const char *words);

/* Whether an array of strings holds `text`. */
bool list_has(const GPtrArray *list, const char *text);

/* Adds a copy of `text` to an array of strings, unless it is there or the array has `most`. */
void list_add_once(GPtrArray *list, const char *text, guint most);

/* A new array that owns its strings. */
GPtrArray *list_new(void);

/* Appends the texts that `a{b,c}` stands for. Returns false if the list would pass `most`. */
bool expand_braces(const char *text, GPtrArray *list, guint most);

/* The lower-case words of a name such as sendMail, send_mail or SEND-MAIL. */
GPtrArray *identifier_words(const char *name);

/* A copy of the line at `*text`, without its newline, or NULL at the end. Moves `*text` past it. */
char *text_next_line(const char **text);

/* `text` on one line, cut with an ellipsis to about `most` bytes. */
char *text_brief(const char *text, gsize most);

/*
 * Splits a block of NUL-terminated words, such as an argv or an environment, into valid UTF-8
 * strings. The byte after the block must be a NUL.
 */
char **split_block(const char *block, gsize size);

/* The number that follows `label` in `text`, which may be NULL; else 0. */
guint64 number_after(const char *text, const char *label);

static inline bool streq(const char *a, const char *b)
{
    return a && b && *a == *b && strcmp(a, b) == 0;
}

/*
 * An empty GHashTable takes over 200 bytes. So a table that most owners never fill stays NULL until
 * table_ensure() makes it. Its keys are texts.
 */
static inline GHashTable *table_ensure(GHashTable **table, GDestroyNotify free_key,
                                       GDestroyNotify free_value)
{
    if (!*table)
        *table = g_hash_table_new_full(g_str_hash, g_str_equal, free_key, free_value);
    return *table;
}

static inline void *table_lookup(GHashTable *table, const char *key)
{
    return table ? g_hash_table_lookup(table, key) : NULL;
}

static inline void set_text(char **place, const char *text)
{
    char *copy = g_strdup(text);
    g_free(*place);
    *place = copy;
}

/*
 * An inline g_string_append_len(), for code that runs at each kernel event. GLib's own is inline
 * only from version 2.76.
 */
static inline void append_bytes(GString *out, const char *bytes, gsize length)
{
    if (G_UNLIKELY(out->len + length >= out->allocated_len)) {
        g_string_append_len(out, bytes, (gssize)length);
        return;
    }
    memcpy(out->str + out->len, bytes, length);
    out->str[out->len += length] = '\0';
}
