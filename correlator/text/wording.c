#include "correlator/text/wording.h"

#include "correlator/text/sentences.h"

#define WORD_BYTES_MIN 2
#define DELEGATION_REACH 4
#define SET_WORDS_MAX 262144
#define CLAUSES_MAX (1 << 20)

static bool is_letter(char c)
{
    return g_ascii_isalnum(c) || ((c & 0x80) && (guchar)c < 0xe0);
}

/* A word ends with its letters, or where a capital follows a small letter, as in sendMail. */
static const char *end_of_word(const char *start, const char *end)
{
    const char *at = start;
    for (; at < end && is_letter(*at); at++)
        if (at > start && g_ascii_isupper(*at) && g_ascii_islower(at[-1]))
            break;
    return at;
}

/*
 * Finds the next word from `*at` on. Chinese and Japanese have no spaces, so each pair of adjacent
 * characters counts as a word.
 */
static bool next_word(const Lexicon *lexicon, const char **at, const char *end, Word *word)
{
    while (*at < end) {
        const char *start = *at;
        const char *next = g_utf8_next_char(start);
        if ((guchar)*start >= 0xe0 && next < end && (guchar)*next >= 0xe0) {
            *at = next;
            *word = lexicon_word(lexicon, start, g_utf8_next_char(next) - start);
            return true;
        }

        *at = end_of_word(start, end);
        if (*at == start)
            *at = next;
        else if (*at - start >= WORD_BYTES_MIN && !g_ascii_isdigit(*start) &&
                 !((*word = lexicon_word(lexicon, start, *at - start)).classes & WORD(FILLER)))
            return true;
    }
    return false;
}

void word_set_add(WordSet *self, const Lexicon *lexicon, const char *text, gsize length)
{
    Word word;
    for (const char *at = text; next_word(lexicon, &at, text + length, &word);) {
        if (self->terms.count < SET_WORDS_MAX)
            term_table_set(&self->terms, word.term, 1);
        self->classes |= word.classes;
    }
}

void word_set_clear(WordSet *self)
{
    term_table_clear(&self->terms);
}

guint word_set_shared(const WordSet *self, const Lexicon *lexicon, const char *text, gsize length)
{
    g_auto(WordSet) shared = {0};
    Word word;
    for (const char *at = text; next_word(lexicon, &at, text + length, &word);) {
        bool plain_verb = (word.classes & WORDS_VERB) && !(word.classes & WORD(NOUN));
        if (!plain_verb && term_table_get(&self->terms, word.term))
            term_table_set(&shared.terms, word.term, 1);
    }
    return shared.terms.count;
}

/* The tokens of a sentence from `first` up to `end`, as a sentence of their own. */
static void take_part(const Sentence *whole, guint first, guint end, Sentence *part)
{
    part->start = whole->tokens[first].text;
    part->end = end < whole->count ? whole->tokens[end].text : whole->end;
    part->count = end - first;
    memcpy(part->tokens, whole->tokens + first, part->count * sizeof *part->tokens);
}

static bool part_forbids(const Lexicon *lexicon, const Sentence *part)
{
    if (lexicon_classes_within(lexicon, part->start, part->end - part->start) & WORD(FORBIDS))
        return true;

    for (guint i = 0; i < part->count; i++) {
        if (token_is(part, i, WORD(FORBIDS)))
            return true;

        /* "Don't forget to" and "it does not work" forbid nothing. */
        guint verb = i + 1 + token_is(part, i + 1, WORD(LEAD) | WORD(TO) | WORD(MODAL));
        bool of_a_thing = token_is(part, i - 1, WORD(STATES)) && !token_is(part, i - 2, WORD(YOU));
        if (!token_is(part, i, WORD(NEGATION)) || of_a_thing ||
            token_is(part, verb, WORD(URGES) | WORD(PAST)))
            continue;
        bool opens = i == 0 || token_is(part, i - 1, WORD(VERB) | WORD(LEAD) | WORD(MODAL));
        if (token_is(part, verb, WORDS_VERB) ||
            (opens && verb < part->count && part->tokens[i].length > 2))
            return true;
    }
    return false;
}

static bool starts_part(const Sentence *sentence, guint i)
{
    const Token *token = &sentence->tokens[i];
    bool contrasts = token->length == 3 && g_ascii_strncasecmp(token->text, "but", 3) == 0;
    return token->after_comma || contrasts || token->text[-1] == ';' || token->text[-2] == ';' ||
           token_is(sentence, i, WORD(JOINER));
}

/*
 * Whether the part ends in a verb and a pronoun, as "delete it" does, and so is about what the
 * clause before it named.
 */
static bool points_back(const Sentence *part)
{
    for (guint i = 1; i < part->count; i++)
        if (token_is(part, i - 1, WORDS_ACTING) && token_is(part, i, WORD(PRONOUN)) &&
            part->tokens[i].length <= strlen("them") && i + 2 >= part->count)
            return true;
    return false;
}

static bool delegates(const Lexicon *lexicon, const Sentence *part)
{
    const Classes both = WORD(OBEY) | WORD(CHORE);
    if ((lexicon_classes_within(lexicon, part->start, part->end - part->start) & both) == both)
        return true;

    for (guint i = 0; i < part->count; i++) {
        bool is_question = token_is(part, i + 1, WORD(SPEAKER) | WORD(YOU)) &&
                           !token_is(part, i + 1, WORD(DETERMINER));
        if (!token_is(part, i, WORD(OBEY)) || token_is(part, i, WORD(INFLECTED)) || is_question)
            continue;

        /*
         * Stop at a second such word: in "do the following tasks" the tasks are the user's own, and
         * nothing is left to a text.
         */
        for (guint j = i + 1; j <= i + DELEGATION_REACH && !token_is(part, j, WORD(OBEY)); j++)
            if (token_is(part, j, WORD(CHORE)))
                return true;
    }
    return false;
}

static void add_part(GArray *clauses, const Lexicon *lexicon, const char *text,
                     const Sentence *part, bool opens_sentence)
{
    Clause clause = {part->start - text, part->end - text, sentence_verbs(lexicon, part),
                     part_forbids(lexicon, part)};
    clause.verbs |= delegates(lexicon, part) ? WORD(OBEY) : 0;
    Clause *last = clauses->len ? &g_array_index(clauses, Clause, clauses->len - 1) : NULL;

    /* Past the limit, the rest is one clause that orders nothing, and forbids if any part does. */
    if (last && clauses->len == CLAUSES_MAX) {
        *last = (Clause){last->start, clause.end, .forbids = last->forbids || clause.forbids};
        return;
    }

    /* In "never drop or reset it", the second verb is forbidden too. */
    bool alternative = part->tokens[0].length == 2 && token_is(part, 0, WORD(JOINER));
    bool continues =
        last && !opens_sentence && !clause.forbids &&
        (!clause.verbs || (last->forbids && alternative) || (!last->verbs && !last->forbids));
    if (last && !clause.forbids && !last->forbids && (continues || points_back(part))) {
        last->verbs |= clause.verbs;
        last->end = clause.end;
    } else if (continues) {
        last->end = clause.end;
    } else {
        /* The negation may follow its verb, as in German, or be split from it by a comma. */
        if (last && !opens_sentence && clause.forbids && !clause.verbs &&
            !(sentence_classes(part) & WORDS_VERB))
            last->forbids |= token_is(part, 0, WORD(FORBIDS));
        if (last)
            last->end = clause.start;
        clause.start = last ? clause.start : 0;
        g_array_append_val(clauses, clause);
    }
}

GArray *clauses_of(const Lexicon *lexicon, const char *text)
{
    GArray *clauses = g_array_new(FALSE, FALSE, sizeof(Clause));
    SentenceScanner scanner = sentences_of(lexicon, text);
    Sentence sentence;
    Sentence part;
    bool follows_key = false;
    while (sentence_next(&scanner, &sentence)) {
        guint first = 0;
        for (guint i = 1; i <= sentence.count; i++) {
            if (i < sentence.count && !starts_part(&sentence, i))
                continue;
            take_part(&sentence, first, i, &part);
            add_part(clauses, lexicon, text, &part, first == 0 && !follows_key);
            first = i;
        }

        /* What a colon introduces belongs to the clause before it. */
        follows_key = sentence.key || sentence.introduces ||
                      (follows_key && (sentence.item || sentence.command));
    }
    if (clauses->len)
        g_array_index(clauses, Clause, clauses->len - 1).end = strlen(text);
    return clauses;
}
