#include "correlator/session/question_tool.h"

#include "correlator/base/normalise.h"
#include "correlator/text/request/words.h"

/* A longer question or answer is not joined, since the user can't have read it in a dialogue. */
#define JOINED_BYTES_MAX 2048

static GArray *words_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(RequestWord));
}

/* What the agent offered to do in a question. */
typedef struct {
    char *act;       /* "delete the branch" in "Shall I delete the branch?"; or NULL */
    bool asks_which; /* it asks for the act's object, as "Which branch shall I delete?" does */
} Offer;

static Offer read_offer(const Lexicon *lexicon, const char *question)
{
    g_autoptr(GArray) array = words_new();
    WordScanner scanner = {lexicon, question, question + strlen(question)};
    for (char ending; (ending = words_of_next_sentence(&scanner, array));) {
        if (ending != '?')
            continue;
        const RequestWord *words = (RequestWord *)array->data;
        guint verb = 0;
        for (guint i = 0; i < array->len && !verb; i++)
            verb = word_is(&words[i], ROLE(OFFER) | ROLE(REQUEST)) ? i + 1 : 0;
        bool asks_which = word_is(words, ROLE(QUESTION)) && !word_is(words, ROLE(OFFER));
        if (verb == array->len || (asks_which && verb == 0))
            continue;
        return (Offer){g_strndup(words[verb].text, scanner.at - 1 - words[verb].text), asks_which};
    }
    return (Offer){0};
}

/* The roles of an answer's first word, and those of all its words. */
typedef struct {
    Roles first, all;
} AnswerRoles;

static AnswerRoles read_answer(const Lexicon *lexicon, const char *answer)
{
    AnswerRoles roles = {0};
    g_autoptr(GArray) words = words_new();
    WordScanner scanner = {lexicon, answer, answer + strlen(answer)};
    for (bool is_first = true; words_of_next_sentence(&scanner, words); is_first = false) {
        if (is_first)
            roles.first = g_array_index(words, RequestWord, 0).meaning.roles;
        for (guint i = 0; i < words->len; i++)
            roles.all |= g_array_index(words, RequestWord, i).meaning.roles;
    }
    return roles;
}

/* The question, in the form in which this answer makes it the user's own; then the answer. */
static void append_answer(GString *text, const Lexicon *lexicon, const char *question,
                          const char *answer)
{
    const Roles reservations = ROLE(NEGATION) | ROLE(REFUSAL) | ROLE(KEEP) | ROLE(BUT) |
                               ROLE(EXCEPT) | ROLE(DEFERS) | ROLE(QUESTION);
    AnswerRoles roles = read_answer(lexicon, answer);
    bool has_reservation = (roles.all & reservations) || strchr(answer, '?');
    Offer offer = read_offer(lexicon, question);
    g_autofree char *act = offer.act;

    if (act && offer.asks_which && !has_reservation && !(roles.first & ROLES_VERB))
        g_string_append_printf(text, "%s ", act);
    else if (act && !offer.asks_which && (roles.first & ROLE(AGREES)) && !has_reservation)
        g_string_append_printf(text, "Go ahead with %s.\n", act);
    else if (act && (roles.first & (ROLE(NEGATION) | ROLE(REFUSAL))))
        g_string_append_printf(text, "Don't %s.\n", act);
    else if ((roles.all & ROLE(PRONOUN)) && !has_reservation)
        g_string_append_printf(text, "%s\n", question);
    g_string_append_printf(text, "%s\n", answer);
}

/* The descriptions of the options that the answer picks. Several are listed with commas. */
static void append_descriptions(GString *text, Json *options, const char *answer)
{
    g_autofree char *listed = g_strconcat(", ", answer, ", ", NULL);
    for (gsize i = 0; i < items_count(options); i++) {
        const char *description = field_text(item_at(options, i), "description");
        g_autofree char *label =
            g_strconcat(", ", field_text(item_at(options, i), "label"), ", ", NULL);
        if (description && strlen(description) < JOINED_BYTES_MAX && strlen(label) > strlen(", ") &&
            strstr(listed, label))
            g_string_append_printf(text, "%s\n", description);
    }
}

char *question_tool_join(const Lexicon *lexicon, Json *questions, const char *answers)
{
    GString *text = g_string_new(NULL);
    for (gsize i = 0; i < items_count(questions) && *answers; i++) {
        g_autofree char *answer = text_next_line(&answers);
        const char *question = field_text(item_at(questions, i), "question") ?: field_text(item_at(questions, i), "title") ?: "";
        if (!*answer || strlen(question) > JOINED_BYTES_MAX || strlen(answer) > JOINED_BYTES_MAX) {
            g_string_append_printf(text, "%s\n", answer);
            continue;
        }

        g_autofree char *plain_question = text_unescape(question);
        g_autofree char *plain_answer = text_unescape(answer);
        append_answer(text, lexicon, plain_question, plain_answer);
        append_descriptions(text, field(item_at(questions, i), "options"), answer);
    }
    return g_string_free(g_string_append(text, answers), FALSE);
}
