#include "correlator/gate/text/terms.h"

#include "correlator/base/normalise.h"

#define NUMBER_DIGITS_MIN 7
#define NUMBER_BYTES_MAX 48
#define GROUP_BYTES_MAX 5

static void drop_prefix(const char **text, gsize *length, const char *prefix)
{
    gsize size = strlen(prefix);
    if (*length > size && g_ascii_strncasecmp(*text, prefix, size) == 0) {
        *text += size;
        *length -= size;
    }
}

static void trim_value(const char **text, gsize *length)
{
    const char *colon = memchr(*text, ':', MIN(*length, 8));
    if (colon && colon + 3 < *text + *length && colon[1] == '/' && colon[2] == '/') {
        *length -= colon + 3 - *text;
        *text = colon + 3;
    }
    if (**text == 'w' || **text == 'W')
        drop_prefix(text, length, "www.");
    if (**text == '.')
        drop_prefix(text, length, "./");
    if (**text == '~' || **text == '$') {
        drop_prefix(text, length, "~");
        drop_prefix(text, length, "$HOME");
    }
    while (*length > 1 && (*text)[*length - 1] == '/')
        --*length;
}

Term value_term(const Lexicon *lexicon, const char *text, gsize length)
{
    trim_value(&text, &length);
    return lexicon_word(lexicon, text, length).term;
}

Term number_term(const Lexicon *lexicon, const char *text, gsize length)
{
    char compact[NUMBER_BYTES_MAX];
    gsize used = 0;
    gsize digits = 0;
    for (gsize i = 0; i < length && length <= sizeof compact; i++) {
        digits += g_ascii_isdigit(text[i]);
        if (g_ascii_isalnum(text[i]))
            compact[used++] = text[i];
        else if (!strchr(" -+()", text[i]))
            return 0;
    }
    return digits >= NUMBER_DIGITS_MIN ? lexicon_term(lexicon, compact, used) : 0;
}

static void add(TokenTerms *out, Term term)
{
    if (term && out->count < TOKEN_TERMS_MAX && (out->count == 0 || out->terms[0] != term))
        out->terms[out->count++] = term;
}

static bool is_group(const Sentence *sentence, guint index)
{
    const Token *token = &sentence->tokens[index];
    return index < sentence->count && token->length <= GROUP_BYTES_MAX &&
           (token->value || (token->capital && g_ascii_isupper(token->text[token->length - 1])));
}

/* Account and phone numbers are often written in groups. */
static Term grouped_number(const Lexicon *lexicon, const Sentence *sentence, guint first)
{
    if (!is_group(sentence, first) ||
        (first > 0 && is_group(sentence, first - 1) && sentence->tokens[first - 1].value))
        return 0;
    guint last = first;
    while (is_group(sentence, last + 1))
        last++;
    const char *start = sentence->tokens[first].text;
    const Token *end = &sentence->tokens[last];
    return last > first ? number_term(lexicon, start, end->text + end->length - start) : 0;
}

static void add_pieces(const Lexicon *lexicon, const char *text, gsize length, const char *partings,
                       TokenTerms *out)
{
    const char *end = text + length;
    for (const char *at = text; at < end && out->count < TOKEN_TERMS_MAX; at++) {
        const char *start = at;
        while (at < end &&
               (partings ? !strchr(partings, *at) : g_ascii_isalnum(*at) || (*at & 0x80)))
            at++;
        if (at - start < 2 || (gsize)(at - start) == length)
            continue;
        if (partings) {
            add(out, value_term(lexicon, start, at - start));
            continue;
        }
        Word word = lexicon_word(lexicon, start, at - start);
        if (!(word.classes & WORD(FILLER)) && !g_ascii_isdigit(*start))
            add(out, word.term);
    }
}

void token_terms(const Lexicon *lexicon, const Sentence *sentence, guint index, TokenTerms *out)
{
    const Token *token = &sentence->tokens[index];
    const char *text = token->text;
    gsize length = token->length;
    out->count = 0;
    if (!token->value) {
        if (!(token->classes & WORD(FILLER)))
            add(out, token->term);
        return;
    }
    trim_value(&text, &length);
    add(out, length == token->length ? token->term : lexicon_word(lexicon, text, length).term);
    add(out, number_term(lexicon, text, length) ?: grouped_number(lexicon, sentence, index));
    const char *slash = memchr(text, '/', length);
    if (slash) {
        const char *leaf = (const char *)memrchr(text, '/', length) + 1;
        const char *port = memchr(text, ':', slash - text);
        if (slash > text)
            add(out, lexicon_word(lexicon, text, (port ?: slash) - text).term);
        add(out, lexicon_word(lexicon, leaf, text + length - leaf).term);
    }
    if (slash || memchr(text, ':', length))
        add_pieces(lexicon, text, length, "?&=#:", out);
    add_pieces(lexicon, text, length, NULL, out);
}

void text_terms(const Lexicon *lexicon, const char *text, GArray *terms, guint most)
{
    g_autofree char *normalised = text_normalise(text);
    SentenceScanner scanner = sentences_of(lexicon, normalised);
    Sentence sentence;
    TokenTerms found;
    while (terms->len < most && sentence_next(&scanner, &sentence)) {
        for (guint i = 0; i < sentence.count; i++) {
            token_terms(lexicon, &sentence, i, &found);
            g_array_append_vals(terms, found.terms, found.count);
        }
    }
}

static int compare_terms(const void *a, const void *b)
{
    return (*(const Term *)a > *(const Term *)b) - (*(const Term *)a < *(const Term *)b);
}

void terms_settle(GArray *terms)
{
    g_array_sort(terms, compare_terms);
    Term *all = (Term *)terms->data;
    guint kept = 0;
    for (guint i = 0; i < terms->len; i++)
        if (kept == 0 || all[kept - 1] != all[i])
            all[kept++] = all[i];
    g_array_set_size(terms, kept);
}

bool terms_have(const GArray *terms, Term term)
{
    return terms->len && bsearch(&term, terms->data, terms->len, sizeof term, compare_terms);
}
