#include "correlator/base/json_text.h"

#include "correlator/base/json.h"

void json_write_string(GString *out, const char *text)
{
    if (!text) {
        g_string_append(out, "null");
        return;
    }

    g_string_append_c(out, '"');
    while (*text) {
        const char *start = text;
        while ((guchar)*text >= ' ' && *text != '"' && *text != '\\')
            text++;
        append_bytes(out, start, text - start);
        if (*text)
            g_string_append_printf(out, (guchar)*text < ' ' ? "\\u%04x" : "\\%c", *text);
        text += *text != '\0';
    }
    g_string_append_c(out, '"');
}

void json_write_texts(GString *out, const char *name, char *const *texts, gsize count)
{
    json_write_name(out, name);
    g_string_append_c(out, '[');
    for (gsize i = 0; i < count; i++) {
        if (i > 0)
            g_string_append_c(out, ',');
        json_write_string(out, texts[i]);
    }
    g_string_append_c(out, ']');
}

void json_write_score(GString *out, const char *name, double score)
{
    json_write_name(out, name);
    g_string_append(out, score_text(score).digits);
}
