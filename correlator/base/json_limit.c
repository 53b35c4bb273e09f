#include "correlator/base/json_limit.h"

#define OBJECT_WEIGHT 8
#define ARRAY_WEIGHT 2
/* Any text may weigh WEIGHT_ALLOWED, and one unit more for each BYTES_PER_EXTRA_UNIT of its length.
 */
#define WEIGHT_ALLOWED 250000
#define BYTES_PER_EXTRA_UNIT 64
#define NAME_BYTES_MAX 64

/* The closing quote of the string that opens at `at`, or the last byte if it has none. */
static const char *string_end(const char *at, const char *end)
{
    while ((at = memchr(at + 1, '"', end - at - 1))) {
        const char *backslashes = at;
        while (backslashes[-1] == '\\')
            backslashes--;
        if ((at - backslashes) % 2 == 0)
            return at;
    }
    return end - 1;
}

/* json-c also accepts comments and single quotes, and a double quote in those opens no string. */
static bool starts_extension(char c)
{
    return c == '/' || c == '\'';
}

gsize json_weight(const char *text, gsize length)
{
    const char *end = text + length;
    gsize weight = 1;
    /* After an extension it is not known where strings are, so the signs in them count too. */
    bool skips_strings = true;
    for (const char *at = text; at < end; at++) {
        if (*at == '"' && skips_strings)
            at = string_end(at, end);
        else if (*at == ',' || *at == ':')
            weight++;
        else if (*at == '{')
            weight += OBJECT_WEIGHT;
        else if (*at == '[')
            weight += ARRAY_WEIGHT;
        else if (starts_extension(*at))
            skips_strings = false;
    }
    return weight;
}

gsize json_weight_limit(gsize length)
{
    return WEIGHT_ALLOWED + length / BYTES_PER_EXTRA_UNIT;
}

bool json_is_too_heavy(const char *text, gsize length)
{
    /* Nearly every text is too short to reach the limit, and need not be looked at. */
    return length >= WEIGHT_ALLOWED / OBJECT_WEIGHT &&
           json_weight(text, length) > json_weight_limit(length);
}

Json *object_parse_limited(const char *text, gsize length, GError **error)
{
    if (!json_is_too_heavy(text, length))
        return object_parse(text, length, error);
    fail(error, "the JSON has more values than the limit of %zu, in which an object counts as %d",
         json_weight_limit(length), OBJECT_WEIGHT);
    return NULL;
}

/* The bracket that closes the one at `at`, or NULL. */
static const char *container_end(const char *at, const char *end)
{
    for (gsize depth = 0; at < end && !starts_extension(*at); at++) {
        if (*at == '"')
            at = string_end(at, end);
        else if (*at == '{' || *at == '[')
            depth++;
        else if ((*at == '}' || *at == ']') && --depth == 0)
            return at;
    }
    return NULL;
}

static void append_as_string(GString *out, const char *at, const char *end)
{
    g_string_append_c(out, '"');
    for (; at < end; at++) {
        if (*at == '"' || *at == '\\')
            g_string_append_c(out, '\\');
        g_string_append_c(out, g_ascii_isspace(*at) ? ' ' : *at);
    }
    g_string_append_c(out, '"');
}

GString *json_quote_members(const char *text, gsize length, const char *paths)
{
    GString *out = g_string_sized_new(length);
    g_autoptr(GString) path = g_string_new(NULL);
    gsize path_lengths[JSON_DEPTH_MAX + 1] = {0}; /* of each container that is open */
    guint depth = 0;
    const char *end = text + length;
    const char *copied = text;
    const char *name = text; /* the latest string, which is a name if a colon follows */
    gsize name_length = 0;

    for (const char *at = text; at < end && depth < JSON_DEPTH_MAX && !starts_extension(*at);
         at++) {
        bool opens = *at == '{' || *at == '[';
        if (*at == '"') {
            name = at + 1;
            at = string_end(at, end);
            name_length = at > name ? MIN(at - name, NAME_BYTES_MAX) : 0;
        } else if (*at == ':') {
            g_string_append_c(g_string_truncate(path, path_lengths[depth]), '.');
            g_string_append_len(path, name, (gssize)name_length);
        } else if (opens && is_one_of(path->str, paths)) {
            const char *last = container_end(at, end);
            if (!last)
                break;
            g_string_append_len(out, copied, at - copied);
            append_as_string(out, at, last + 1);
            at = last;
            copied = last + 1;
        } else if (opens) {
            path_lengths[++depth] = path->len;
        } else if ((*at == '}' || *at == ']') && depth > 0) {
            g_string_truncate(path, path_lengths[depth--]);
        }
    }
    return g_string_append_len(out, copied, end - copied);
}
