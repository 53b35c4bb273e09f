#include "userspace/harness/answers.h"

#include "correlator/base/json_limit.h"

/* No harness shows this many. Without a limit, equal questions could multiply one long answer. */
#define QUESTIONS_MAX 16

void answer_append(GString *answer, Json *value)
{
    for (gsize i = 0; i < items_count(value); i++)
        answer_append(answer, item_at(value, i));
    if (json_object_is_type(value, json_type_string) && *json_object_get_string(value))
        g_string_append_printf(answer, "%s%s", answer->len ? ", " : "",
                               json_object_get_string(value));
}

char *answers_in_order(Json *questions, Json *result, AnswerFinder *find)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    bool has_answer = false;
    for (gsize i = 0; i < MIN(items_count(questions), QUESTIONS_MAX); i++) {
        g_autoptr(GString) answer = g_string_new(NULL);
        find(answer, result, item_at(questions, i), i);
        has_answer |= answer->len > 0;
        g_string_append_printf(lines, "%s%s", i ? "\n" : "",
                               g_strdelimit(answer->str, "\r\n", ' '));
    }
    return has_answer ? g_strdup(lines->str) : NULL;
}

Json *answers_parse(Json *result)
{
    if (!json_object_is_type(result, json_type_string))
        return json_object_get(result);
    return object_parse_limited(json_object_get_string(result), json_object_get_string_len(result),
                                NULL);
}
