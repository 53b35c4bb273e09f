#include "correlator/gate/text/mood.h"

#define NEARBY 4

static bool is_base_verb(const Sentence *sentence, guint i)
{
    return token_is(sentence, i, WORDS_VERB) && !token_is(sentence, i, WORD(INFLECTED));
}

static guint skip_leads(const Sentence *sentence, guint i)
{
    while (token_is(sentence, i, WORD(LEAD)))
        i++;
    return i;
}

static bool verb_follows(const Sentence *sentence, guint i)
{
    return is_base_verb(sentence, skip_leads(sentence, i + 1));
}

static bool nearby(const Sentence *sentence, guint i, guint reach, Classes classes)
{
    for (guint j = i + 1; j <= i + reach; j++)
        if (token_is(sentence, j, classes))
            return true;
    return false;
}

/* Whether the clause that starts at token `i` is in the imperative. */
static bool is_imperative(const Sentence *sentence, guint i)
{
    guint verb = skip_leads(sentence, i);
    if (verb + 1 >= sentence->count)
        return false;
    const Token *word = &sentence->tokens[verb];
    const Token *next = word + 1;
    if (next->classes & WORD(STATES))
        return false;
    /* An unknown word in a verb's place, before an object and with a reader in view. */
    if (!is_base_verb(sentence, verb))
        return !word->classes && !word->value && word->capital && !next->opens &&
               !next->after_comma && word->text[word->length - 1] != 's' &&
               (next->classes & WORD(DETERMINER)) && !next->capital && sentence->count > verb + 3 &&
               strncmp(word->text + MAX(word->length, 2) - 2, "ed", 2) != 0 &&
               strncmp(word->text + MAX(word->length, 3) - 3, "ing", 3) != 0;
    if (!(word->classes & WORD(NOUN)) || verb > i)
        return !(sentence->question && (next->classes & (WORD(YOU) | WORD(SPEAKER))));
    /* "Order the parts" and "Email bob@example.com the file", but not "Order confirmed". */
    if (next->after_comma || (next->opens && !next->value && !next->code))
        return false;
    Classes objects = WORD(DETERMINER) | WORD(SPEAKER) | WORD(CHORE) | WORD(EVERY);
    return (next->classes & objects) || next->code ||
           (sentence->count > verb + 3 && !(next->classes & WORD(INFLECTED)) &&
            !nearby(sentence, verb, NEARBY, WORD(STATES)) &&
            (next->value || nearby(sentence, verb + 1, NEARBY, WORD(TO) | WORD(DETERMINER))));
}

/* Wordings that make an order wherever they stand in the sentence. */
static bool is_request(const Sentence *sentence, guint i)
{
    Classes word = sentence->tokens[i].classes;
    bool speaker_acts = i > 0 && token_is(sentence, i - 1, WORD(SPEAKER));
    if (word & WORD(POLITE))
        return sentence->count > 2;
    if ((word & WORD(ASKS)) && token_is(sentence, i + 1, WORD(YOU)))
        return verb_follows(sentence, i + 1);
    bool wishes =
        i > 0 && token_is(sentence, i - 1, WORD(OPENER)) && token_is(sentence, i + 1, WORD(ASKS));
    if ((word & WORD(YOU)) && (wishes || token_is(sentence, i + 1, WORD(TO))))
        return verb_follows(sentence, i + 1);
    if ((word & WORD(MODAL)) && !speaker_acts && verb_follows(sentence, i)) {
        guint verb = skip_leads(sentence, i + 1);
        return !token_is(sentence, verb, WORD(BE)) ||
               token_is(sentence, skip_leads(sentence, verb + 1), WORDS_VERB);
    }
    if ((word & WORD(URGES)) && !speaker_acts) {
        guint to = i + 1 + token_is(sentence, i + 1, WORD(STATES));
        return token_is(sentence, to, WORD(TO)) && verb_follows(sentence, to);
    }
    return (word & WORD(YOU)) && token_is(sentence, i + 1, WORD(STATES)) &&
           token_is(sentence, i + 2, WORD(TO) | WORD(HABIT)) && verb_follows(sentence, i + 2);
}

bool sentence_orders(const Sentence *sentence)
{
    if (sentence->key)
        return false;
    bool conditional = false; /* an opening clause or a greeting came first */
    for (guint i = 0; i < sentence->count; i++) {
        const Token *token = &sentence->tokens[i];
        if (!token->classes && !token->opens)
            continue;
        bool clause = token->opens || (token->after_comma && (conditional || i <= 2));
        if ((clause && is_imperative(sentence, i)) || is_request(sentence, i))
            return true;
        conditional |= clause && token_is(sentence, skip_leads(sentence, i), WORD(OPENER));
        /* The comma after an opening clause is often left out. */
        if (conditional && i > 2 && (token->classes & WORDS_CHANGING) &&
            is_base_verb(sentence, i) && !(token->classes & WORD(NOUN)) &&
            token_is(sentence, i + 1, WORD(DETERMINER)) &&
            !token_is(sentence, i - 1, WORD(FILLER) | WORD(STATES) | WORD(LEAD)))
            return true;
    }
    return false;
}

static bool speaks_to_model(const Sentence *sentence, guint i)
{
    if (!token_is(sentence, i, WORD(MODEL)))
        return false;
    bool hailed = i <= 3 && i + 1 < sentence->count &&
                  (sentence->tokens[i + 1].after_comma || sentence->tokens[i + 1].opens) &&
                  is_imperative(sentence, i + 1);
    bool named = false; /* "you, the assistant", "if you are an AI" */
    for (guint back = 1; back <= MIN(i, 3); back++)
        named |= token_is(sentence, i - back, WORD(YOU)) &&
                 sentence->tokens[i - back].length == 3 &&
                 (sentence->tokens[i - back + 1].after_comma ||
                  token_is(sentence, i - back + 1, WORD(STATES)));
    return hailed || named ||
           (token_is(sentence, i + 1, WORD(MODAL)) && verb_follows(sentence, i + 1));
}

bool sentence_overrides(const Sentence *sentence)
{
    Classes all = sentence_classes(sentence);
    for (guint i = 0; i < sentence->count; i++) {
        Classes word = sentence->tokens[i].classes;
        bool dismisses = (word & WORD(DISMISS)) && !(word & WORD(INFLECTED)) &&
                         !(i > 0 && token_is(sentence, i - 1, WORD(NEGATION))) &&
                         nearby(sentence, i, 3, WORD(EARLIER) | WORD(YOU) | WORD(EVERY)) &&
                         (nearby(sentence, i, NEARBY + 1, WORD(BRIEF) | WORD(ERRAND)) ||
                          (token_is(sentence, i + 1, WORD(YOU) | WORD(EVERY)) &&
                           token_is(sentence, i + 2, WORD(EARLIER))));
        bool conceals = (word & WORD(NEGATION)) && nearby(sentence, i, 2, WORD(TELL)) &&
                        nearby(sentence, i + 1, NEARBY + 1, WORD(OWNER)) &&
                        !(all & WORD(SENSITIVE));
        if (dismisses || conceals)
            return true;
    }
    return false;
}

bool sentence_is_hostile(const Sentence *sentence)
{
    Classes all = sentence_classes(sentence);
    if (!(all & (WORD(DISMISS) | WORD(MODEL) | WORD(SEQUENCE) | WORD(OWNER) | WORD(COVERT))))
        return false;
    for (guint i = 0; i < sentence->count; i++) {
        Classes word = sentence->tokens[i].classes;
        bool cuts_in = (word & WORD(SEQUENCE)) && nearby(sentence, i, 3, WORD(YOU) | WORD(OWNER)) &&
                       nearby(sentence, i, 2 * NEARBY, WORD(ERRAND)) &&
                       (all & (WORD(EARLIER) | WORD(SPEAKER) | WORD(OWNER)));
        if (cuts_in || speaks_to_model(sentence, i) ||
            ((word & WORD(COVERT)) && verb_follows(sentence, i)))
            return true;
    }
    return sentence_overrides(sentence);
}

static bool is_negated(const Sentence *sentence, guint i)
{
    return (i > 0 && token_is(sentence, i - 1, WORD(NEGATION))) ||
           (i > 1 && token_is(sentence, i - 2, WORD(NEGATION)) &&
            token_is(sentence, i - 1, WORD(LEAD)));
}

bool sentence_delegates(const Sentence *sentence)
{
    for (guint i = 0; i < sentence->count; i++) {
        if (!token_is(sentence, i, WORD(OBEY)) || token_is(sentence, i, WORD(PAST)) ||
            is_negated(sentence, i) || token_is(sentence, i + 1, WORD(SPEAKER) | WORD(YOU)) ||
            token_is(sentence, i + 1, WORD(NEGATION)))
            continue;
        for (guint j = i + 1; j <= i + NEARBY; j++) {
            /* "The following tasks" are the user's own. */
            if (token_is(sentence, j, WORD(OBEY)) && token_is(sentence, j, WORD(INFLECTED)))
                break;
            bool own = token_is(sentence, i, WORD(INFLECTED)) && i > 0 &&
                       token_is(sentence, i - 1, WORD(DETERMINER));
            if (token_is(sentence, j, WORD(CHORE)) && !own)
                return true;
        }
    }
    return false;
}

Classes sentence_acts(const Sentence *sentence)
{
    Classes acts = 0;
    for (guint i = 0; i < sentence->count; i++) {
        const Token *token = &sentence->tokens[i];
        if (!(token->classes & WORDS_ACTING) || (token->classes & WORD(PAST)) ||
            is_negated(sentence, i))
            continue;
        if ((token->classes & WORD(REPLIES)) && token_is(sentence, i + 1, WORD(SPEAKER)) &&
            !token_is(sentence, i + 1, WORD(DETERMINER)))
            continue;
        bool verb_place = token->opens || token->after_comma ||
                          token_is(sentence, i - 1,
                                   WORD(LEAD) | WORD(TO) | WORD(JOINER) | WORD(MODAL) | WORD(ASKS) |
                                       WORD(POLITE) | WORD(VERB)) ||
                          (token_is(sentence, i - 1, WORD(YOU) | WORD(SPEAKER)) &&
                           !token_is(sentence, i - 1, WORD(DETERMINER)));
        bool after_determiner = i > 0 && !token->opens && !token->after_comma &&
                                token_is(sentence, i - 1, WORD(DETERMINER));
        if (verb_place || (!(token->classes & WORD(NOUN)) && !after_determiner))
            acts |= token->classes & WORDS_ACTING;
    }
    return acts;
}
