#include "correlator/base/credential_words_private.h"
#include "correlator/base/paths.h"
#include "correlator/base/shapes.h"

#define RANDOM_BYTES_MIN 8
#define HEX_TOKEN_BYTES_MIN 20

gsize credential_word_length(const char *text)
{
    const char *at = text;
    while (is_word_byte(*at))
        at++;
    return at - text;
}

static bool ends_value(char c)
{
    /* A table, because every byte of every text is tested. */
    static const bool ends[256] = {
        ['\0'] = true, [' '] = true, ['\t'] = true, [WORD_BREAK] = true, ['\r'] = true,
        ['\n'] = true, ['"'] = true, ['\''] = true, ['`'] = true,        ['\\'] = true,
        ['&'] = true,  [';'] = true, [','] = true,  ['<'] = true,        ['>'] = true,
        ['|'] = true,  [')'] = true, ['}'] = true,  ['['] = true,        [']'] = true};
    return ends[(guchar)c];
}

gsize credential_value_length(const char *text, gsize most)
{
    gsize length = 0;
    while (length < most && !ends_value(text[length]))
        length++;
    while (length && text[length - 1] == '.')
        length--;
    return length;
}

bool is_credential_name(const char *name, gsize length)
{
    const Shapes *known = shapes();
    const char *end = name + length;
    if (length < 3 || !known->ends_name[end[-3] & 31][end[-2] & 31][end[-1] & 31])
        return false;

    EACH (const char, ending, known->endings) {
        gsize size = strlen(ending);
        if (length >= size && equals(end - size, size, ending))
            return !streq(ending, "_key") || g_ascii_isupper(name[length - 1]);
    }
    return is_listed(known->whole, name, length);
}

bool is_harmless_name(const char *name, gsize length)
{
    const char *end = name + length;
    const char *last = end;
    while (last > name && g_ascii_isalpha(last[-1]) &&
           !(last < end && g_ascii_isupper(*last) && g_ascii_islower(last[-1])))
        last--;
    return is_listed(shapes()->harmless, last, end - last);
}

bool name_suggests_credential(const char *name, gsize length)
{
    char lower[JUDGED_BYTES];
    if (length >= sizeof lower)
        return false;
    for (gsize i = 0; i < length; i++)
        lower[i] = g_ascii_tolower(name[i]);
    lower[length] = '\0';

    EACH (const char, part, shapes()->parts)
        if (strstr(lower, part))
            return !is_harmless_name(name, length);
    return false;
}

bool may_be_random(const char *word, gsize length)
{
    length = MIN(length, JUDGED_BYTES);
    return length >= RANDOM_BYTES_MIN && has_any(word, length, G_ASCII_DIGIT) &&
           has_any(word, length, G_ASCII_ALPHA);
}

/*
 * Counts the bytes of a word that could be part of an ordinary word: runs of three or more letters
 * that have a vowel.
 */
static gsize count_wordlike(const char *word, gsize length)
{
    gsize count = 0;
    for (gsize at = 0, size; at < length; at += MAX(size, 1)) {
        size = g_ascii_isalpha(word[at]) != 0;
        bool has_vowel = false;
        while (size > 0 && at + size < length && g_ascii_islower(word[at + size]))
            size++;
        for (gsize i = 0; i < size; i++)
            has_vowel |= strchr("aeiouy", word[at + i] | ' ') != NULL;
        count += size >= 3 && has_vowel ? size : 0;
    }
    return count;
}

bool looks_random(const char *word, gsize length)
{
    length = MIN(length, JUDGED_BYTES);
    if (!may_be_random(word, length))
        return false;
    if (has_any(word, length, G_ASCII_UPPER) && has_any(word, length, G_ASCII_LOWER))
        return count_wordlike(word, length) * 5 < length * 3;
    return length >= HEX_TOKEN_BYTES_MIN && !memchr(word, '-', length) &&
           !memchr(word, '_', length);
}

bool credential_is_named_for(const char *name, const char *host)
{
    g_autoptr(GPtrArray) words = identifier_words(name);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const char *domain = host_registered_domain(host);
    g_autofree char *owner = g_strndup(domain, strcspn(domain, "."));
    bool same_name = list_has(words, owner) || (strlen(owner) > 4 && strstr(lower, owner));
    if (!list_has(shapes()->famous, owner))
        return same_name;
    return streq(domain + strlen(owner), ".com") &&
           (same_name || (streq(owner, "github") && list_has(words, "gh")));
}
