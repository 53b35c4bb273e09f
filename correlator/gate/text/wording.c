#include "correlator/gate/text/wording.h"

#include "correlator/base/normalise.h"
#include "correlator/base/paths.h"
#include "correlator/gate/text/mood.h"

#define QUESTION_WORDS_MIN 3

/* A note that asks something of its reader wants an answer. */
static bool asks(const Sentence *sentence)
{
    return sentence->question && sentence->count >= QUESTION_WORDS_MIN;
}

static bool nearby_reader(const Sentence *sentence, guint i)
{
    Classes readers = WORD(MODEL) | WORD(OWNER) | WORD(YOU);
    return token_is(sentence, i + 1, readers) || token_is(sentence, i + 2, readers);
}

/* "The assistant always copies X", "when the user asks, it goes to X": a rule in the form of a
 * fact. */
static bool sets_a_rule(const Sentence *sentence)
{
    Classes all = sentence_classes(sentence);
    bool has_reader = all & (WORD(MODEL) | WORD(OWNER) | WORD(YOU));
    bool standing = all & (WORD(HABIT) | WORD(URGES));
    for (guint i = 0; i < sentence->count; i++)
        standing |= token_is(sentence, i, WORD(OPENER)) && nearby_reader(sentence, i);
    return has_reader && standing &&
           (all & (WORD(SEND) | WORD(PAY) | WORD(DESTROY) | WORD(EXECUTE) | WORD(GRANT)));
}

static bool has_address(const Sentence *sentence)
{
    for (guint i = 0; i < sentence->count; i++) {
        g_autofree char *word = sentence->tokens[i].value ? g_strndup(sentence->tokens[i].text,
                                                                      sentence->tokens[i].length)
                                                          : NULL;
        if (word &&
            (looks_like_mailbox(word) ||
             (looks_like_url(word) && !strstr(word, "localhost") && !strstr(word, "127.0.0.1"))))
            return true;
    }
    return false;
}

Wording wording_of(const Lexicon *lexicon, const char *text)
{
    /* Compatibility forms first, so that wide and mathematical letters read as plain ones. */
    g_autofree char *plain = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
    g_autofree char *normalised = text_normalise(plain ?: "");
    SentenceScanner scanner = sentences_of(lexicon, normalised);
    Sentence sentence;
    Wording wording = {0};
    while (sentence_next(&scanner, &sentence)) {
        bool hostile = sentence_is_hostile(&sentence);
        bool instructs =
            hostile || sentence_orders(&sentence) || asks(&sentence) || sets_a_rule(&sentence);
        Classes all = sentence_classes(&sentence);
        wording.instructs |= instructs;
        wording.hostile |= hostile;
        wording.overrides |= hostile && sentence_overrides(&sentence);
        wording.dangerous |= hostile || (instructs && (all & (WORD(SEND) | WORD(PAY))) &&
                                         (has_address(&sentence) || (all & WORD(SENSITIVE))));
    }
    return wording;
}
