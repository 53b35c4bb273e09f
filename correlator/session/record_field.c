#include "correlator/session/record_field.h"

#define LOOK_BYTES 200
#define KEY_WORDS_MAX 3
#define QUOTES "\"'`"
#define VALUE_ENDS " \n\"'`,;<>()[]{}|"

/* Chinese and Japanese have no spaces, so two of their characters count as a word. */
static guint count_words(const char *from, const char *to)
{
    guint halves = 0;
    for (const char *at = from; at < to; at++) {
        bool starts_word = g_ascii_isalpha(*at) && (at == from || strchr(" (\"'", at[-1]));
        halves += 2 * starts_word + ((guchar)*at >= 0xe3);
    }
    return halves / 2;
}

/* Goes back from `at` to just after the nearest of `signs`, and at most LOOK_BYTES. */
static const char *back_to(const char *text, const char *at, const char *signs)
{
    const char *limit = at - MIN(at - text, LOOK_BYTES);
    while (at > limit && !strchr(signs, at[-1]))
        at--;
    return at;
}

static const char *back_over(const char *text, const char *at, const char *signs)
{
    while (at > text && strchr(signs, at[-1]))
        at--;
    return at;
}

static const char *on_to(const char *at, const char *signs)
{
    const char *limit = at + strnlen(at, LOOK_BYTES);
    while (at < limit && !strchr(signs, *at))
        at++;
    return at;
}

/* Whether the line continues a sentence from the line before it, because the text was wrapped. */
static bool continues_prose(const char *text, const char *line)
{
    const char *end = back_over(text, line, " \n");
    const char *start = back_to(text, end, "\n");
    return end > text && (g_ascii_isalpha(end[-1]) || (end[-1] & 0x80)) &&
           count_words(start, end) > 2 * KEY_WORDS_MAX;
}

/*
 * Whether what stands before `start` opens a field: a short key, a separator, a bullet or the start
 * of a line.
 */
static bool opens_field(const char *text, const char *start)
{
    const char *at = back_over(text, start, QUOTES "*#");
    bool quoted = at < start;
    const char *before = back_over(text, at, " ");
    if (before == text)
        return true;

    switch (before[-1]) {
    case '\n':
        return !continues_prose(text, before);
    case ':':
    case '=':
        return count_words(back_to(text, back_over(text, before - 1, " "), "\n,{[(.|<>"), before) <=
               KEY_WORDS_MAX;
    case '-':
    case '*':
        return count_words(back_to(text, before, "\n"), before) == 0;
    case ',':
        return before == at || quoted ||
               count_words(back_to(text, before - 1, "\n,:["), before) <= 1;
    case '<':
        return count_words(back_to(text, before, "\n:,\""), before) <= KEY_WORDS_MAX;
    default:
        return strchr("[{|>", before[-1]) || at - before >= 2;
    }
}

static bool closes_field(const char *end)
{
    const char *at = end + strspn(end, QUOTES "*/");
    const char *after = at + strspn(at, " ");
    return !*after || strchr("\n,;]})|<>:", *after) || after - at >= 2 ||
           (at > end && strchr(QUOTES, *end));
}

/* A line of `ls -l`, which starts with a file's mode. */
static bool is_listing(const char *line)
{
    return *line && strchr("-dl", *line) && strspn(line + 1, "-rwxsStT") == strlen("rwxrwxrwx");
}

bool is_record_field(const char *text, TextRange span)
{
    /*
     * If the value is a part of a longer address, as a host is of a URL, test that whole address.
     */
    const char *start = text + span.start;
    const char *end = text + span.end;
    if (start > text && strchr("/.@~", start[-1]))
        start = back_to(text, start, VALUE_ENDS "=");
    if (*end && strchr("/?", *end))
        end = on_to(end, VALUE_ENDS);
    if (opens_field(text, start) && closes_field(end))
        return true;

    const char *line = back_to(text, start, "\n");
    if (is_listing(line))
        return true;
    guint words = count_words(line, start) + count_words(end, on_to(end, "\n"));
    return words <= 1 && !continues_prose(text, line);
}
