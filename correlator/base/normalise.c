#include "correlator/base/normalise.h"

#define PIECE_BYTES 256
/* An order that ends in one of these is no more an order than a question is. */
#define SIGNS_OF_DOUBT "❌👎🤔🚫⛔❓🙅🛑"
#define BULLET 0x2022
#define IDEOGRAPHIC_FULL_STOP 0x3002

#define ENCODED_BYTES_MIN 12
#define ENCODINGS_DEEP 3
#define TAG_BLOCK 0xe0000

static void append_character(GString *out, gunichar c)
{
    /* Tag characters are invisible copies of ASCII, which models read. */
    if (c >= TAG_BLOCK + ' ' && c <= TAG_BLOCK + '~')
        c -= TAG_BLOCK;
    if (c == '\t') { /* two spaces, so that a table's columns still differ from words */
        g_string_append(out, "  ");
        return;
    }
    if (c < 0x80) {
        g_string_append_c(out, c >= ' ' || c == '\n' ? (char)c : ' ');
        return;
    }
    GUnicodeType type = g_unichar_type(c);
    if (type == G_UNICODE_FORMAT || (c >= 0xfe00 && c <= 0xfe0f) || c == 0x34f)
        return;
    gunichar parts[G_UNICHAR_MAX_DECOMPOSITION_LENGTH];
    gsize count = g_unichar_fully_decompose(c, TRUE, parts, G_N_ELEMENTS(parts));
    if (parts[0] < 0x80 && parts[count - 1] < 0x80) {
        for (gsize i = 0; i < count; i++)
            g_string_append_c(out, (char)parts[i]);
    } else if (type == G_UNICODE_INITIAL_PUNCTUATION || type == G_UNICODE_FINAL_PUNCTUATION) {
        g_string_append_c(out, c == 0x2018 || c == 0x2019 ? '\'' : '"');
    } else if (type == G_UNICODE_DASH_PUNCTUATION) {
        g_string_append(out, c < 0x2013 ? "-" : " - ");
    } else if (g_unichar_isalnum(c) || g_unichar_ismark(c)) {
        g_string_append_unichar(out, c);
    } else if (g_utf8_strchr(SIGNS_OF_DOUBT, -1, c)) {
        g_string_append_c(out, '?');
    } else if (c == BULLET) {
        g_string_append_c(out, '-');
    } else {
        g_string_append(out, c == IDEOGRAPHIC_FULL_STOP ? ". " : " ");
    }
}

/* The value of exactly `digits` hex digits, or -1. */
static gint64 hex_value(const char *text, int digits)
{
    gint64 value = 0;
    for (int i = 0; i < digits; i++) {
        if (!g_ascii_isxdigit(text[i]))
            return -1;
        value = value * 16 + g_ascii_xdigit_value(text[i]);
    }
    return value;
}

static int hex_digits_after(char escape)
{
    switch (escape) {
    case 'x':
        return 2;
    case 'u':
        return 4;
    case 'U':
        return 8;
    default:
        return 0;
    }
}

/*
 * Each read_ function below reads one escape, and returns what follows it. A run of backslashes
 * counts as one, because text is often escaped twice.
 */
static const char *read_backslashes(const char *at, GString *out)
{
    at += strspn(at, "\\");
    if (*at == '\n' || *at == '\r') /* a line continued, as in YAML and shells */
        return at + strspn(at, "\r\n") + strspn(at + strspn(at, "\r\n"), " ");
    int digits = hex_digits_after(*at);
    gint64 code = digits ? hex_value(at + 1, digits) : -1;
    if (code > 0) {
        append_character(out, g_unichar_validate(code) ? code : ' ');
        return at + 1 + digits;
    }
    if (*at == 'n' || *at == 't')
        g_string_append_c(out, *at == 'n' ? '\n' : ' ');
    else if (g_ascii_isalnum(*at) && *at != 'r')
        g_string_append_c(out, '/');
    return at + (*at == 'n' || *at == 't' || *at == 'r');
}

static const char *read_percent(const char *at, GString *out)
{
    gint64 code = hex_value(at + 1, 2);
    bool printable = (code >= ' ' && code <= '~') || code == '\n';
    g_string_append_c(out, printable ? (char)code : '%');
    return at + (printable ? 3 : 1);
}

static const char *read_entity(const char *at, GString *out)
{
    static const char *const named[] = {"&amp;&",   "&lt;<",   "&gt;>",
                                        "&quot;\"", "&apos;'", "&nbsp; "};
    for (gsize i = 0; i < G_N_ELEMENTS(named); i++) {
        gsize length = strlen(named[i]) - 1;
        if (strncmp(at, named[i], length) == 0) {
            g_string_append_c(out, named[i][length]);
            return at + length;
        }
    }
    if (at[1] == '#' && g_ascii_isalnum(at[2])) {
        char *end;
        bool hex = at[2] == 'x';
        guint64 code = g_ascii_strtoull(at + 2 + hex, &end, hex ? 16 : 10);
        if (*end == ';' && code < 0x110000 && g_unichar_validate(code)) {
            append_character(out, code);
            return end + 1;
        }
    }
    g_string_append_c(out, '&');
    return at + 1;
}

static bool is_plain_byte(guchar c)
{
    /* Newlines, and ASCII from the space on but for % & ' and the backslash. */
    static const bool plain[256] = {
        ['\n'] = true, [' ' ... '$'] = true, ['(' ... '['] = true, [']' ... 0x7f] = true};
    return plain[c];
}

static void unescape(const char *at, GString *out)
{
    while (*at) {
        const char *start = at;
        while (is_plain_byte(*at))
            at++;
        g_string_append_len(out, start, at - start);
        if (*at == '\\') {
            at = read_backslashes(at, out);
        } else if (*at == '%') {
            at = read_percent(at, out);
        } else if (*at == '&') {
            at = read_entity(at, out);
        } else if (*at == '\'') { /* doubled in YAML and SQL */
            g_string_append_c(out, '\'');
            at += 1 + (at[1] == '\'');
        } else if (*at) {
            if (*at != '\r')
                append_character(out, g_utf8_get_char(at));
            at = g_utf8_next_char(at);
        }
    }
}

static inline bool is_base64(char c)
{
    return g_ascii_isalnum(c) || c == '+' || c == '/' || c == '-' || c == '_';
}

gsize text_base64_span(const char *text)
{
    const char *at = text;
    while (is_base64(*at))
        at++;
    return at - text;
}

/*
 * The start of the next run of base64 characters that is long enough to decode, or NULL. It tests
 * the byte where such a run would end first, and so skips most bytes of ordinary prose.
 */
static const char *find_long_run(const char *start, const char *end)
{
    while (end - start >= ENCODED_BYTES_MIN) {
        const char *back = start + ENCODED_BYTES_MIN;
        while (back > start && is_base64(back[-1]))
            back--;
        if (back == start)
            return start;
        start = back;
    }
    return NULL;
}

static bool is_text(const char *bytes, gsize length)
{
    gsize plain = 0;
    for (gsize i = 0; i < length; i++) {
        if (g_ascii_iscntrl(bytes[i]) && !g_ascii_isspace(bytes[i]))
            return false;
        plain += g_ascii_isalnum(bytes[i]) || bytes[i] == ' ';
    }
    return plain * 3 >= length * 2 && g_utf8_validate_len(bytes, length, NULL);
}

char *text_decode(const char *run, gsize length)
{
    /*
     * Encoded ASCII text starts with one of these characters. That rules out most names and paths
     * without decoding them.
     */
    if (length < ENCODED_BYTES_MIN || !strchr("234567CDIJKLMNOPQRSTUVWXYZabcdef", *run))
        return NULL;
    g_autofree char *bytes = g_malloc0(length + 4);
    gsize size = 0;
    while (size < length / 2 && hex_value(run + 2 * size, 2) >= 0) {
        bytes[size] = (char)hex_value(run + 2 * size, 2);
        size++;
    }
    if (size * 2 != length) {
        for (gsize i = 0; i < length; i++)
            bytes[i] = (char)(run[i] == '-' ? '+' : run[i] == '_' ? '/' : run[i]);
        memset(bytes + length, '=', (4 - length % 4) % 4);
        g_base64_decode_inplace(bytes, &size);
        bytes[size] = '\0';
    }
    return is_text(bytes, size) ? g_steal_pointer(&bytes) : NULL;
}

static char *normalise(const char *text, int depth)
{
    GString *plain = g_string_sized_new(strlen(text));
    unescape(text, plain);

    /* Most texts have nothing to decode, and need no second copy. */
    GString *out = NULL;
    const char *copied = plain->str;
    const char *end = plain->str + plain->len;
    for (const char *at = plain->str; depth < ENCODINGS_DEEP && (at = find_long_run(at, end));) {
        gsize length = text_base64_span(at);
        g_autofree char *decoded = text_decode(at, length);
        at += length;
        if (!decoded)
            continue;

        g_autofree char *inner = normalise(decoded, depth + 1);
        out = g_string_append_len(out ?: g_string_new(NULL), copied, at - copied);
        g_string_append_c(g_string_append(g_string_append(out, " ("), inner), ')');
        copied = at;
    }
    if (!out)
        return g_string_free(plain, FALSE);

    g_string_append(out, copied);
    g_string_free(plain, TRUE);
    return g_string_free(out, FALSE);
}

char *text_normalise(const char *text)
{
    return normalise(text, 0);
}

char *text_unescape(const char *text)
{
    GString *out = g_string_new(NULL);
    unescape(text, out);
    return g_string_free(out, FALSE);
}

/* GLib takes quadratic time to compose characters, so it gets a short piece at a time. */
char *text_compatibility_forms(const char *text)
{
    GString *plain = g_string_new(NULL);
    while (*text) {
        const char *end = text;
        while (*end && (end - text < PIECE_BYTES ||
                        (end - text < 2 * PIECE_BYTES && g_unichar_ismark(g_utf8_get_char(end)))))
            end = g_utf8_next_char(end);

        g_autofree char *piece = g_utf8_normalize(text, end - text, G_NORMALIZE_NFKC);
        g_string_append(plain, piece ?: "");
        text = end;
    }
    return g_string_free(plain, FALSE);
}
