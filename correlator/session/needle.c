#include "correlator/session/needle.h"

#include "correlator/base/normalise.h"

#define MIXER 0x9e3779b97f4a7c15
#define NUMBER_DIGITS 7
#define LAST_DIGITS_RANGE 10000000
#define NEEDLE_BYTES_MAX 512
#define GAP_BYTES_MAX 64
/* Each search counts as this many bytes more, for what its caller does with a match. */
#define SEARCH_COST_BYTES 64
#define JOINING_SIGNS ".-_@"

typedef void ProbeFunc(void *data, guint64 probe);

/*
 * Calls `take` with the hash of each word and of each pair of words. With `numbers`, it also passes
 * the last NUMBER_DIGITS digits at the end of each number, so that an account's number is found
 * however it is grouped.
 */
G_ALWAYS_INLINE static inline void each_probe(const char *text, TextRange range, bool numbers,
                                              ProbeFunc *take, void *data)
{
    guint64 previous = 0;
    guint64 digits = 0;
    for (guint at = range.start; at < range.end; at++) {
        if (!g_ascii_isalnum(text[at]))
            continue;

        guint64 word = 0;
        bool has_digit = false;
        for (; at < range.end && g_ascii_isalnum(text[at]); at++) {
            word = (word ^ (text[at] | ' ')) * MIXER;
            if (text[at] <= '9') {
                digits = (digits * 10 + text[at] - '0') % LAST_DIGITS_RANGE;
                has_digit = true;
            }
        }
        take(data, word);
        if (previous)
            take(data, previous * 31 + word);
        if (has_digit && numbers)
            take(data, digits);
        previous = word;
    }
}

/*
 * Returns the three bits that stand for a probe, and sets `index` to the filter's word that holds
 * them.
 */
static inline guint64 bits_for(const TextFilter *self, guint64 probe, guint layer, guint *index)
{
    guint64 hash = (probe + layer) * MIXER;
    hash = (hash ^ hash >> 29) * MIXER;
    *index = (hash >> 20) & self->mask;
    return 1ULL << (hash >> 58) | 1ULL << (hash >> 52 & 63) | 1ULL << (hash >> 46 & 63);
}

typedef struct {
    TextFilter filter;
    guint layer;
} Addition;

static inline void add_probe(void *data, guint64 probe)
{
    const Addition *addition = data;
    guint index;
    guint64 bits = bits_for(&addition->filter, probe, addition->layer, &index);
    addition->filter.bits[index] |= bits;
}

TextFilter text_filter_new(gsize text_bytes)
{
    guint words = 2;
    while (words < text_bytes / 32)
        words *= 2;
    return (TextFilter){g_new0(guint64, words), words - 1};
}

void text_filter_clear(TextFilter *self)
{
    g_clear_pointer(&self->bits, g_free);
}

void text_filter_add(TextFilter *self, const char *text, TextRange range, guint layer)
{
    each_probe(text, range, true, add_probe, &(Addition){*self, layer});
}

bool text_filter_may_hold(const TextFilter *self, const Needle *needle, guint layer)
{
    for (guint i = 0; i < needle->probe_count; i++) {
        guint index;
        guint64 bits = bits_for(self, needle->probes[i], layer, &index);
        if ((self->bits[index] & bits) != bits)
            return false;
    }
    return true;
}

void text_filter_prefetch(const TextFilter *self, const Needle *needle, guint layer)
{
    guint index;
    bits_for(self, needle->probes[0], layer, &index);
    __builtin_prefetch(&self->bits[index]);
}

/*
 * Keeps the last NEEDLE_PROBES_MAX probes, because values such as paths differ most at their ends.
 */
static void keep_probe(void *data, guint64 probe)
{
    Needle *needle = data;
    memmove(needle->probes + 1, needle->probes, sizeof needle->probes - sizeof probe);
    needle->probes[0] = probe;
    needle->probe_count = MIN(needle->probe_count + 1, NEEDLE_PROBES_MAX);
}

static bool read_number(const char *text, guint64 *last_digits)
{
    guint digits = 0;
    *last_digits = 0;
    for (const char *at = text; *at; at++) {
        if (g_ascii_isdigit(*at)) {
            *last_digits = (*last_digits * 10 + *at - '0') % LAST_DIGITS_RANGE;
            digits++;
        } else if (!g_ascii_isupper(*at) && !strchr(" -+()", *at)) {
            return false;
        }
    }
    return digits >= NUMBER_DIGITS;
}

Needle needle_new(MatchKind kind, const char *text)
{
    g_autofree char *start = g_utf8_make_valid(text, (gssize)strnlen(text, NEEDLE_BYTES_MAX));
    Needle self = {kind, g_strstrip(text_unescape(start))};
    if (kind == MATCH_NAME && read_number(self.text, &self.probes[0])) {
        self.kind = MATCH_WORDS;
        self.probe_count = 1;
        return self;
    }

    each_probe(self.text, (TextRange){0, strlen(self.text)}, false, keep_probe, &self);
    return self;
}

void needle_clear(Needle *self)
{
    g_clear_pointer(&self->text, g_free);
}

static bool is_letter(char c)
{
    return g_ascii_isalnum(c) || (c & 0x80);
}

static const char *skip_signs(const char *text)
{
    while (*text && !is_letter(*text))
        text++;
    return text;
}

/* Returns the end of the match at `at`, or NULL. */
static const char *match_words(const char *needle, const char *at)
{
    for (; *needle; needle = skip_signs(needle + 1), at++) {
        for (int gap = 0; *at && !is_letter(*at) && gap < GAP_BYTES_MAX; gap++)
            at++;
        if (g_ascii_tolower(*at) != g_ascii_tolower(*needle))
            return NULL;
    }
    return at;
}

/* Whether a match at `at` starts a value, and is not the end of a longer one. */
static bool starts_value(const Needle *self, const char *text, const char *at)
{
    if (at == text || (self->kind == MATCH_PATH && *at == '/') || (*at & 0x80))
        return true;
    if (g_ascii_isalnum(at[-1]))
        return false;
    if (self->kind == MATCH_WORDS || at - text < 2 || !g_ascii_isalnum(at[-2]))
        return true;

    if (self->kind == MATCH_URL)
        return !strchr(".-_", at[-1]) ||
               (at - text >= 4 && g_ascii_strncasecmp(at - 4, "www.", 4) == 0);
    bool in_time = at[-1] == ':' && g_ascii_isdigit(at[-2]);
    return !in_time &&
           !strchr(self->kind == MATCH_NAME ? JOINING_SIGNS "/+" : JOINING_SIGNS, at[-1]);
}

/* Whether a match that stops at `end` ends a value, and is not the start of a longer one. */
static bool ends_value(const Needle *self, const char *end)
{
    if (end[-1] & 0x80)
        return true;
    if (g_ascii_isalnum(*end))
        return false;
    if (self->kind == MATCH_WORDS || !*end || !g_ascii_isalnum(end[1]))
        return true;

    if (*end == '.') /* the next sentence may follow with no space */
        return g_ascii_isupper(end[1]) && g_ascii_islower(end[2]);
    if (*end == '/' || (*end == ':' && g_ascii_isdigit(end[1])))
        return self->kind == MATCH_URL || (*end == ':' && self->kind == MATCH_PATH);
    return !strchr(JOINING_SIGNS, *end);
}

static gsize count_letters(const char *text)
{
    gsize count = 0;
    while (g_ascii_isalpha(text[count]))
        count++;
    return count;
}

/*
 * Skips ahead with memchr() to the needle's first character that is no letter, since that has no
 * case. Returns the next place before `last` that may have `sign` at `offset`, or NULL. A match may
 * reach past `last`, so the places just before it are never skipped.
 */
static const char *skip_to_sign(const char *at, const char *last, char sign, gsize offset)
{
    if ((gsize)(last - at) <= offset)
        return at;
    const char *found = memchr(at + offset, sign, last - at - offset);
    if (found)
        return found - offset;
    return offset ? last - offset : NULL;
}

static bool find_first(const Needle *self, const char *text, TextRange *range, TextRange *found)
{
    const char *needle = self->kind == MATCH_WORDS ? skip_signs(self->text) : self->text;
    gsize length = strlen(needle);
    if (length == 0)
        return false;

    char first = (char)(*needle | ' ');
    const char *last = text + range->end;
    gsize letters = self->kind == MATCH_WORDS ? length : count_letters(needle);
    for (const char *at = text + range->start; at < last; at++) {
        if (letters < length && !(at = skip_to_sign(at, last, needle[letters], letters)))
            return false;
        if ((char)(*at | ' ') != first || !starts_value(self, text, at))
            continue;

        const char *end = NULL;
        if (self->kind == MATCH_WORDS)
            end = is_letter(*at) ? match_words(needle, at) : NULL;
        else if (g_ascii_strncasecmp(at, needle, length) == 0)
            end = at + length;
        if (end && ends_value(self, end)) {
            *found = (TextRange){at - text, end - text};
            range->start = found->end;
            return true;
        }
    }
    return false;
}

bool needle_find(const Needle *self, const char *text, TextRange *range, TextRange *found)
{
    if (!self->searched)
        return find_first(self, text, range, found);
    if (*self->searched > SEARCHED_BYTES_MAX)
        return false;

    guint start = range->start;
    bool is_found = find_first(self, text, range, found);
    *self->searched += MAX(is_found ? found->end : range->end, start) - start + SEARCH_COST_BYTES;
    return is_found;
}
