#include "correlator/base/timestamp.h"

#include <math.h>
#include <time.h>

#define LAST_SECOND 1e11 /* the year 5138: a larger number is in a unit below seconds */

bool time_parse(const char *text, Micros *time)
{
    char *end;
    double number = g_ascii_strtod(text, &end);
    if (end > text && !*end) {
        if (!(number >= 0 && number < LAST_SECOND * 1e9))
            return false;
        double unit = 1e6;
        while (number * unit >= LAST_SECOND * 1e6)
            unit /= 1000;
        *time = llround(number * unit);
        return true;
    }
    g_autofree char *upper = g_str_has_suffix(text, "z") ? g_ascii_strup(text, -1) : NULL;
    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(upper ?: text, NULL);
    if (date)
        *time = g_date_time_to_unix(date) * SECOND + g_date_time_get_microsecond(date);
    return date != NULL && *time >= 0;
}

void time_format(Micros time, char text[TIME_TEXT_BYTES])
{
    time_t seconds = time / SECOND;
    struct tm parts;
    gsize length = strftime(text, TIME_TEXT_BYTES, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    g_snprintf(text + length, TIME_TEXT_BYTES - length, ".%06dZ", (int)(time % SECOND));
}

void json_put_time(Json *object, const char *name, Micros time)
{
    char text[TIME_TEXT_BYTES];
    time_format(time, text);
    json_put_text(object, name, text);
}

Micros field_time(Json *object, const char *name)
{
    const char *text = field_text(object, name);
    Micros time = 0;
    return text && time_parse(text, &time) ? time : 0;
}
