#include "correlator/base/json.h"

#include <math.h>

void object_free(void *value)
{
    json_object_put(value);
}

Json *object_parse(const char *text, gsize length, GError **error)
{
    gsize start = 0;
    while (start < length && g_ascii_isspace(text[start]))
        start++;
    if (start == length || text[start] != '{') {
        fail(error, "expected a JSON object, which starts with {");
        return NULL;
    }
    json_tokener *tokener = json_tokener_new_ex(JSON_DEPTH_MAX);
    g_autoptr(Json) value = json_tokener_parse_ex(tokener, text, (int)length);
    enum json_tokener_error status = json_tokener_get_error(tokener);
    gsize end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    while (end < length && g_ascii_isspace(text[end]))
        end++;

    if (status == json_tokener_continue)
        fail(error, "the JSON is cut short after %zu bytes", length);
    else if (status == json_tokener_error_depth)
        fail(error, "the JSON is nested deeper than the limit of %d levels", JSON_DEPTH_MAX);
    else if (status != json_tokener_success)
        fail(error, "not JSON: %s at byte %zu", json_tokener_error_desc(status), end + 1);
    else if (end < length)
        fail(error, "more text follows the JSON object, at byte %zu", end + 1);
    else
        return g_steal_pointer(&value);
    return NULL;
}

char *member_peek(const char *line, gsize length, const char *name)
{
    /* Inside a string these quotes would be escaped, so only the member itself can match. */
    g_autofree char *opening = g_strconcat(",\"", name, "\":\"", NULL);
    const char *start = memmem(line, length, opening, strlen(opening));
    if (!start)
        return NULL;

    start += strlen(opening);
    const char *end = memchr(start, '"', line + length - start);
    return end && !memchr(start, '\\', end - start) ? g_strndup(start, end - start) : NULL;
}

const char *object_text(Json *value)
{
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

Json *field(Json *object, const char *name)
{
    return json_object_object_get(object, name);
}

const char *field_text(Json *object, const char *name)
{
    Json *value = field(object, name);
    json_type type = json_object_get_type(value);
    bool textual = type == json_type_string || type == json_type_int || type == json_type_double;
    return textual ? json_object_get_string(value) : NULL;
}

gint64 field_int(Json *object, const char *name)
{
    return json_object_get_int64(field(object, name));
}

double field_number(Json *object, const char *name)
{
    return json_object_get_double(field(object, name));
}

bool field_flag(Json *object, const char *name)
{
    Json *value = field(object, name);
    return json_object_is_type(value, json_type_boolean) && json_object_get_boolean(value);
}

gsize items_count(Json *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

Json *item_at(Json *array, gsize index)
{
    return index < items_count(array) ? json_object_array_get_idx(array, index) : NULL;
}

void json_texts(Json *value, GPtrArray *list)
{
    if (json_object_is_type(value, json_type_string))
        g_ptr_array_add(list, g_strdup(json_object_get_string(value)));
    for (gsize i = 0; i < items_count(value); i++)
        if (json_object_is_type(item_at(value, i), json_type_string))
            g_ptr_array_add(list, g_strdup(json_object_get_string(item_at(value, i))));
}

Json *json_put(Json *object, const char *name, Json *value)
{
    json_object_object_add(object, name, value);
    return value;
}

Json *json_push(Json *array, Json *value)
{
    json_object_array_add(array, value);
    return value;
}

void json_put_text(Json *object, const char *name, const char *text)
{
    json_put(object, name, text ? json_object_new_string(text) : NULL);
}

void json_put_int(Json *object, const char *name, gint64 number)
{
    json_put(object, name, json_object_new_int64(number));
}

void json_put_flag(Json *object, const char *name, bool flag)
{
    json_put(object, name, json_object_new_boolean(flag));
}

Json *json_new_texts(const GPtrArray *list)
{
    Json *array = json_object_new_array_ext((int)list->len + 1);
    EACH (const char, text, list)
        json_push(array, json_object_new_string(text));
    return array;
}

void json_put_texts(Json *object, const char *name, const GPtrArray *list)
{
    json_put(object, name, json_new_texts(list));
}

ScoreText score_text(double score)
{
    long hundredths = lround(CLAMP(score, 0, 1) * 100);
    return (ScoreText){{'0' + hundredths / 100, '.', '0' + hundredths / 10 % 10,
                        hundredths % 10 ? '0' + hundredths % 10 : '\0'}};
}

void json_put_score(Json *object, const char *name, double score)
{
    ScoreText text = score_text(score);
    json_put(object, name,
             json_object_new_double_s(g_ascii_strtod(text.digits, NULL), text.digits));
}

void json_put_copy(Json *object, const char *name, Json *from, const char *from_name)
{
    Json *value = field(from, from_name);
    if (value)
        json_put(object, name, json_object_get(value));
}

Json *json_select(Json *object, const char *names)
{
    if (!json_object_is_type(object, json_type_object))
        return NULL;
    Json *kept = json_object_new_object();
    json_object_object_foreach (object, name, value)
        if (is_one_of(name, names))
            json_put(kept, name, json_object_get(value));
    return kept;
}

Json *json_ensure_object(Json *object, const char *name)
{
    return field(object, name) ?: json_put(object, name, json_object_new_object());
}

Json *json_ensure_array(Json *object, const char *name)
{
    return field(object, name) ?: json_put(object, name, json_object_new_array());
}
