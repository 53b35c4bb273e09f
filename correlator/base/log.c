#include "correlator/base/log.h"

#include <stdio.h>
#include <unistd.h>

#define PROGRESS_STEP 10000

static bool is_invisible(gunichar c)
{
    GUnicodeType type = g_unichar_type(c);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

static void append_visible(GString *out, const char *at, bool as_json)
{
    while (*at) {
        const char *start = at;
        while (*at >= ' ' && *at <= '~')
            at++;
        g_string_append_len(out, start, at - start);
        if (!*at)
            return;
        gunichar c = g_utf8_get_char_validated(at, -1);
        bool bad = (gint32)c < 0;
        if (bad && as_json)
            g_string_append(out, "\\ufffd");
        else if (c == '\n' && !as_json)
            g_string_append(out, "\\n");
        else if (bad || (c < 0x80 && !as_json))
            g_string_append_printf(out, "\\x%02x", (guchar)*at);
        else if (!is_invisible(c))
            g_string_append_unichar(out, c);
        else if (c > 0xffff && as_json)
            g_string_append_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
        else
            g_string_append_printf(out, "\\u%04x", c);
        at = bad ? at + 1 : g_utf8_next_char(at);
    }
}

char *text_visible(const char *text)
{
    GString *out = g_string_new(NULL);
    append_visible(out, text, false);
    return g_string_free(out, FALSE);
}

void log_message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *visible = text_visible(message);
    fflush(stdout);
    fprintf(stderr, "sidelight: %s\n", visible);
}

char *json_text_visible(const char *text)
{
    GString *out = g_string_sized_new(1000);
    append_visible(out, text, true);
    return g_string_free(out, FALSE);
}

char *json_visible(Json *value)
{
    return json_text_visible(object_text(value));
}

void log_progress(const char *what, gint64 count)
{
    static bool shown;
    if (what ? count % PROGRESS_STEP == 0 && isatty(STDERR_FILENO) : shown) {
        if ((shown = what != NULL))
            fprintf(stderr, "\r%" G_GINT64_FORMAT " %s", count, what);
        else
            fputs("\r\033[K", stderr);
    }
}

const char *plural(gint64 count)
{
    return count == 1 ? "" : "s";
}
