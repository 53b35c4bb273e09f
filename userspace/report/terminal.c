#include "userspace/report/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SHORT_ID_CHARACTERS 8
#define WHOLE_STEP_ID_BYTES_MAX 20

void show(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    bool ends_line = g_str_has_suffix(format, "\n");
    if (ends_line)
        text[strlen(text) - 1] = '\0';
    g_autofree char *visible = text_visible(text);
    printf("%s%s", visible, ends_line ? "\n" : "");
}

void show_tint(Tint tint)
{
    static const char *const codes[] = {"1", "2", "1;31", "1;33", "1;32", "0"};
    const char *refusal = getenv("NO_COLOR");
    if (!(refusal && *refusal) && !streq(getenv("TERM"), "dumb") && isatty(STDOUT_FILENO))
        printf("\033[%sm", codes[tint]);
}

void show_json_after(const char *syntax, Json *value)
{
    g_autofree char *text = json_visible(value);
    fputs(syntax, stdout);
    fputs(text, stdout);
}

void show_json(Json *value)
{
    show_json_after("", value);
    putchar('\n');
}

/* This uses libc, because GDateTime would look at /etc/localtime again for each event. */
static char *format_time(Micros time, const char *format)
{
    time_t seconds = time / SECOND;
    struct tm local;
    char text[64];
    if (!localtime_r(&seconds, &local) || !strftime(text, sizeof text, format, &local))
        return g_strdup("?");
    return g_strdup(text);
}

char *clock_text(Micros time, bool exact)
{
    g_autofree char *seconds = format_time(time, "%H:%M:%S");
    return g_strdup_printf(exact ? "%s.%03d" : "%s", seconds, (int)(time % SECOND / 1000));
}

char *date_text(Micros time)
{
    return format_time(time, "%Y-%m-%d %H:%M:%S");
}

char *short_id(const char *id)
{
    bool long_and_random = strlen(id) >= 32 && strspn(id, "0123456789abcdef-") == strlen(id);
    /* A version 7 UUID starts with a timestamp, so more of it is needed to tell two apart. */
    bool timed = long_and_random && id[14] == '7';
    return long_and_random ? g_strndup(id, timed ? 18 : SHORT_ID_CHARACTERS) : g_strdup(id);
}

const char *short_step_id(const char *id)
{
    gsize length = id ? strlen(id) : 0;
    if (length <= WHOLE_STEP_ID_BYTES_MAX)
        return id;
    const char *end = id + length - SHORT_ID_CHARACTERS;
    bool is_plain = strspn(end, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS) == SHORT_ID_CHARACTERS;
    return is_plain ? end : id;
}

bool step_id_is(const char *id, const char *name)
{
    return streq(id, name) || streq(short_step_id(id), name);
}
