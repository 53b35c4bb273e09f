#include "userspace/harness/adapters/claude_code_answers.h"

#include "userspace/harness/answers.h"

bool claude_code_answers_itself(Json *arguments)
{
    return field(arguments, "answers") || field(arguments, "annotations");
}

static void find_answer(GString *answer, Json *result, Json *question, gsize index)
{
    const char *asked = field_text(question, "question") ?: "";
    Json *annotation = field(field(result, "annotations"), asked);
    if (!field(annotation, "unanswered"))
        answer_append(answer, field(field(result, "answers"), asked));
    answer_append(answer, field(annotation, "notes"));
    if (index == 0)
        answer_append(answer, field(result, "response"));
}

char *claude_code_answers(Json *questions, Json *result)
{
    bool timed_out = field(result, "afkTimeoutMs") != NULL;
    return timed_out ? NULL : answers_in_order(questions, result, find_answer);
}

/* Moves past `part` if the text starts with it. */
static bool skip(const char **text, const char *part)
{
    bool starts = strncmp(*text, part, strlen(part)) == 0;
    *text += starts ? strlen(part) : 0;
    return starts;
}

/* An answer may have quotes in it. Its own last one comes before the next pair or a full stop. */
static const char *end_of_answer(const char *answer)
{
    for (const char *quote = answer; (quote = strchr(quote, '"')); quote++)
        if (strncmp(quote, "\", \"", 4) == 0 || strncmp(quote, "\". ", 3) == 0)
            return quote;
    return NULL;
}

/*
 * The sentence reads OPENING: "QUESTION"="ANSWER", "QUESTION"="ANSWER". It is read strictly from
 * the left, so that a question which imitates an answer is passed over whole.
 */
char *claude_code_answers_in_sentence(Json *questions, const char *sentence)
{
    if (!skip(&sentence, "Your questions have been answered: ") &&
        !skip(&sentence, "User has answered your questions: "))
        return NULL;

    g_autoptr(Json) result = json_object_new_object();
    Json *answers = json_ensure_object(result, "answers");
    for (gsize i = 0; i < items_count(questions); i++) {
        const char *asked = field_text(item_at(questions, i), "question") ?: "";
        g_autofree char *label = g_strdup_printf("\"%s\"=\"", asked);
        if (!skip(&sentence, label))
            continue;
        const char *end = end_of_answer(sentence);
        if (!end)
            break;
        json_put(answers, asked, json_object_new_string_len(sentence, (int)(end - sentence)));
        sentence = end;
        skip(&sentence, "\", ");
    }
    return claude_code_answers(questions, result);
}
