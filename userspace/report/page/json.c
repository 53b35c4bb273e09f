#include "userspace/report/page/json.h"

/* A "<" could end the script element. In JSON it occurs only in strings, so it can be escaped. */
void page_json_append(GString *out, Json *value)
{
    const char *text = object_text(value);
    for (const char *sign; (sign = strchr(text, '<')); text = sign + 1) {
        append_bytes(out, text, sign - text);
        g_string_append(out, "\\u003c");
    }
    g_string_append(out, text);
}

void page_json_push(GString *out, Json *value)
{
    if (out->str[out->len - 1] != '[')
        g_string_append_c(out, ',');
    page_json_append(out, value);
}
