#include "correlator/text/request/words.h"

#define WORD_ENDS " \n\"`,;()[]{}<>|"
#define FINAL_MARKS ".:!?'"
#define LEADING_MARKS_MAX 4

/* UTF-8 starts the characters of Chinese, Japanese and Korean with these bytes. */
static bool is_unspaced(const char *at)
{
    return (guchar)*at >= 0xe3 && (guchar)*at <= 0xed;
}

static bool has_meaning(Meaning meaning)
{
    return meaning.roles || meaning.kinds || meaning.cues;
}

/* People type two dots between sentences, often with no space after them. */
static bool is_ellipsis(const char *start, const char *at)
{
    return at > start && at[0] == '.' && at[1] == '.' && g_ascii_isalpha(at[-1]);
}

/* The end of the word at `start`, without the marks that follow it. */
static const char *end_of_word(const WordScanner *self, const char *start)
{
    const char *end = start;
    while (end < self->end && !strchr(WORD_ENDS, *end) && !is_unspaced(end) &&
           !is_ellipsis(start, end))
        end++;
    while (end > start && strchr(FINAL_MARKS, end[-1]))
        end--;
    return end;
}

/* Where the word or character after `end` ends, if a set phrase could go on with it; else NULL. */
static const char *extend(const WordScanner *self, const char *end, bool unspaced)
{
    if (end >= self->end)
        return NULL;
    if (unspaced)
        return is_unspaced(end) ? g_utf8_next_char(end) : NULL;
    const char *next = *end == ' ' ? end_of_word(self, end + 1) : NULL;
    return next && next > end + 1 ? next : NULL;
}

/* Reads the longest set phrase at the scanner's place, or else one word. */
static RequestWord read_word(WordScanner *self, const char *first_end, bool quoted)
{
    const char *start = self->at;
    RequestWord word = {start, first_end - start, .quoted = quoted, .unspaced = is_unspaced(start)};
    const char *end = first_end;
    for (int count = 0; end && count < PHRASE_WORDS_MAX; count++) {
        Meaning meaning = vocabulary_meaning(self->lexicon, start, end - start);
        if (has_meaning(meaning)) {
            word.meaning = meaning;
            word.length = end - start;
        }
        bool may_go_on = !quoted && (word.unspaced || vocabulary_starts_phrase(start, end - start));
        end = may_go_on ? extend(self, end, word.unspaced) : NULL;
    }

    for (guint i = 0; i < word.length && !has_meaning(word.meaning); i++)
        word.value |= !g_ascii_isalpha(start[i]) && !(start[i] & 0x80) && start[i] != '\'';
    word.meaning.foreign |= word.unspaced;
    self->at = start + word.length;
    return word;
}

/* The end of the word that starts at the scanner's place, or NULL if a mark stands there. */
static const char *word_ahead(const WordScanner *self)
{
    const char *at = self->at;
    if (is_unspaced(at))
        return g_utf8_next_char(at);

    /* A path or an option may start with a few marks. More of them are a rule or a row of dots. */
    gsize marks = 0;
    while (marks < LEADING_MARKS_MAX && at[marks] && strchr("-*#" FINAL_MARKS, at[marks]))
        marks++;
    if (marks == LEADING_MARKS_MAX || strchr(":!?'", *at) ||
        (*at == '.' && marks > 1 && at[marks] != '/'))
        return NULL;
    const char *end = end_of_word(self, at);
    return end > at + marks ? end : NULL;
}

static char end_of_sentence(const WordScanner *self, char mark)
{
    if (mark == ':') {
        const char *rest = self->at + strspn(self->at, " ");
        return rest >= self->end || *rest == '\n' ? ':' : '\0';
    }
    if (mark == '?' || (mark == '!' && *self->at == '?'))
        return '?';
    return mark == '.' || mark == '!' ? '.' : '\0';
}

/* Whether the sentence so far is only the number of a list's item. */
static bool is_item_number(const GArray *words)
{
    const RequestWord *first = &g_array_index(words, RequestWord, 0);
    return words->len == 1 && strspn(first->text, G_CSET_DIGITS) >= first->length;
}

/* Gives "roll it out" the meaning of "roll out", once its last word has been read. */
static void join_split_verb(const WordScanner *self, GArray *words)
{
    RequestWord *verb = words->len >= 3 ? &g_array_index(words, RequestWord, words->len - 3) : NULL;
    if (!verb || !word_is(verb + 1, ROLE(PRONOUN)) || verb[2].after_pause)
        return;
    g_autofree char *joined = g_strdup_printf("%.*s %.*s", (int)verb->length, verb->text,
                                              (int)verb[2].length, verb[2].text);
    Meaning meaning = vocabulary_meaning(self->lexicon, joined, strlen(joined));
    if (!(meaning.roles & ROLES_VERB))
        return;
    verb->meaning = meaning;
    verb[2].meaning = (Meaning){ROLE(ADVERB)};
}

char words_of_next_sentence(WordScanner *self, GArray *words)
{
    g_array_set_size(words, 0);
    char open_quote = '\0';
    bool after_pause = false;
    while (self->at < self->end) {
        const char *word_end = word_ahead(self);
        if (word_end) {
            RequestWord word = read_word(self, word_end, open_quote != '\0');
            word.after_pause = after_pause && !open_quote;
            after_pause = false;
            g_array_append_val(words, word);
            join_split_verb(self, words);
            continue;
        }

        char mark = *self->at++;
        while (mark == '.' && self->at < self->end && *self->at == '.')
            self->at++;
        bool follows_word = words->len > 0 && self->at[-2] != ' ';
        if (mark == open_quote)
            open_quote = '\0';
        else if (!open_quote && (mark == '"' || mark == '`' || (mark == '\'' && !follows_word)))
            open_quote = mark;
        after_pause |= strchr(",;:()-", mark) != NULL;

        char ending = open_quote ? '\0' : end_of_sentence(self, mark);
        if (words->len > 0 && (ending || mark == ')') && is_item_number(words))
            g_array_set_size(words, 0);
        if (words->len > 0 && (ending || mark == '\n'))
            return ending ?: '.';
        open_quote = mark == '\n' ? '\0' : open_quote;
    }
    return words->len > 0 ? '.' : '\0';
}

bool word_equals(const RequestWord *word, const char *text)
{
    return strlen(text) == word->length && g_ascii_strncasecmp(word->text, text, word->length) == 0;
}

bool word_is_one_of(const RequestWord *word, const char *texts)
{
    g_autofree char *lower = word->text ? g_ascii_strdown(word->text, word->length) : NULL;
    return lower && is_one_of(lower, texts);
}

bool word_is_form_of(const RequestWord *word, const char *text)
{
    gsize length = strlen(text);
    gsize shared = MIN(length, word->length);
    if (g_ascii_strncasecmp(word->text, text, shared) != 0)
        return false;

    const char *ending = length > shared ? text + shared : word->text + shared;
    gsize extra = MAX(length, word->length) - shared;
    return extra == 0 || (extra <= 2 && g_ascii_strncasecmp(ending, &"es"[2 - extra], extra) == 0);
}

bool word_is_path(const RequestWord *word)
{
    return word->value && (*word->text == '~' || memchr(word->text, '/', word->length));
}

bool words_ask_leave(const RequestWord *words, guint count)
{
    return count > 2 && word_is_one_of(words, "ok okay safe") && word_equals(words + 1, "to") &&
           !words[1].after_pause;
}
