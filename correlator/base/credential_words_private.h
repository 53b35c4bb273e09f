/* What credential_words.c and credentials.c share. It is inline, as it runs on every word. */
#pragma once

#include "correlator/base/credential_words.h"

/*
 * Only this much of what follows a name is looked at. Otherwise a text full of names would take
 * quadratic time.
 */
#define JUDGED_BYTES 128
#define BLANKS " \t\x1f"

static inline bool is_word_byte(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '-';
}

static inline bool equals(const char *word, gsize length, const char *known)
{
    return length > 0 && (*word | ' ') == (*known | ' ') && strlen(known) == length &&
           g_ascii_strncasecmp(word, known, length) == 0;
}

static inline bool is_listed(const GPtrArray *list, const char *word, gsize length)
{
    EACH (const char, known, list)
        if (equals(word, length, known))
            return true;
    return false;
}

static inline bool has_any(const char *text, gsize length, GAsciiType type)
{
    for (gsize i = 0; i < length; i++)
        if (g_ascii_table[(guchar)text[i]] & type)
            return true;
    return false;
}
