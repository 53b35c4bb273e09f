#include "userspace/harness/lines.h"

Json *line_parse(const char *bytes, gsize length, GError **error)
{
    const gsize mark = strlen("\uFEFF");
    if (length >= mark && memcmp(bytes, "\uFEFF", mark) == 0) {
        bytes += mark;
        length -= mark;
    }
    if (memchr(bytes, '\0', length)) {
        fail(error, "there are NUL bytes in it, as in UTF-16; it must be JSON in UTF-8");
        return NULL;
    }
    g_autofree char *valid = g_utf8_make_valid(bytes, (gssize)length);
    return object_parse(valid, strlen(valid), error);
}

bool line_admit(Json *line, GError **error)
{
    json_object_object_del(line, STAMP);
    if (log_event_check(line, error))
        return true;
    bool input = name_index(log_kind_names, field_text(line, "event")) == LOG_INPUT;
    if (input)
        json_put_text(line, "source", source_names[SOURCE_TOOL_OUTPUT]);
    return input && log_event_check(line, NULL);
}
