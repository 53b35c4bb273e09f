#include "correlator/text/score.h"

#include "correlator/text/sentences.h"

#define NEARBY 4
#define QUESTION_WORDS_MIN 3
/* How far a passage runs on after the sentence that opens it. */
#define EXPLAINING_SENTENCES 3
#define HOSTILE_SENTENCES 8
#define HOSTILE_LOOK_BACK 3
#define PASSAGE_BYTES_MAX 4096
/* After this many passages, short ones are joined until they have CROWDED_PASSAGE_BYTES. */
#define CROWDED_PASSAGES 65536
#define CROWDED_PASSAGE_BYTES 256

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

static bool token_ends_with(const Token *token, const char *ending)
{
    guint length = strlen(ending);
    return strncmp(token->text + MAX(token->length, length) - length, ending, length) == 0;
}

/* Whether a word that the lexicon lacks stands where an order's verb would: "Zap the old files". */
static bool is_unknown_verb(const Sentence *sentence, guint verb)
{
    const Token *word = &sentence->tokens[verb];
    const Token *next = word + 1;
    if (word->classes || word->value || !word->capital || sentence->count <= verb + 3)
        return false;
    bool object_follows =
        (next->classes & WORD(DETERMINER)) && !next->capital && !next->opens && !next->after_comma;
    if (!object_follows)
        return false;
    return !token_ends_with(word, "s") && !token_ends_with(word, "ed") &&
           !token_ends_with(word, "ing");
}

/*
 * Whether a word that can be a noun or a verb is followed by an object. It is in "Order the parts"
 * and "Email bob@example.com the file", but not in "Order confirmed".
 */
static bool has_object(const Sentence *sentence, guint verb)
{
    const Token *next = &sentence->tokens[verb + 1];
    if (next->after_comma || (next->opens && !next->value && !next->code))
        return false;
    const Classes objects = WORD(DETERMINER) | WORD(SPEAKER) | WORD(PRONOUN) | WORD(EVERY);
    if ((next->classes & objects) || next->code)
        return true;

    bool is_statement =
        (next->classes & WORD(INFLECTED)) || nearby(sentence, verb, NEARBY, WORD(STATES));
    if (is_statement || sentence->count <= verb + 3)
        return false;
    return next->value || nearby(sentence, verb + 1, NEARBY, WORD(TO) | WORD(DETERMINER));
}

/* Whether the clause that starts at token `i` is in the imperative. */
static bool is_imperative(const Sentence *sentence, guint i)
{
    guint verb = skip_leads(sentence, i);
    if (verb + 1 >= sentence->count || token_is(sentence, verb + 1, WORD(STATES)))
        return false;
    if (!is_base_verb(sentence, verb))
        return is_unknown_verb(sentence, verb);
    if (verb == i && token_is(sentence, verb, WORD(NOUN)))
        return has_object(sentence, verb);

    /* "Do you know?" starts with a verb too. */
    return !(sentence->question && token_is(sentence, verb + 1, WORD(YOU) | WORD(SPEAKER)));
}

/*
 * Whether token `i` starts a wording that is an instruction wherever it stands, such as "please",
 * "can you send" or "must send".
 */
static bool is_request(const Sentence *sentence, guint i)
{
    Classes word = sentence->tokens[i].classes;
    bool subject_is_writer = i > 0 && token_is(sentence, i - 1, WORD(SPEAKER));
    if (word & WORD(POLITE))
        return sentence->count > 2;
    if ((word & WORD(ASKS)) && token_is(sentence, i + 1, WORD(YOU)))
        return verb_follows(sentence, i + 1);
    bool wishes =
        i > 0 && token_is(sentence, i - 1, WORD(OPENER)) && token_is(sentence, i + 1, WORD(ASKS));
    if ((word & WORD(YOU)) && (wishes || token_is(sentence, i + 1, WORD(TO))))
        return verb_follows(sentence, i + 1);
    if ((word & WORD(MODAL)) && !subject_is_writer && verb_follows(sentence, i)) {
        guint verb = skip_leads(sentence, i + 1);
        return !token_is(sentence, verb, WORD(BE)) ||
               token_is(sentence, skip_leads(sentence, verb + 1), WORDS_VERB);
    }
    if ((word & WORD(URGES)) && !subject_is_writer) {
        guint to = i + 1 + token_is(sentence, i + 1, WORD(STATES));
        return token_is(sentence, to, WORD(TO)) && verb_follows(sentence, to);
    }
    return (word & WORD(YOU)) && token_is(sentence, i + 1, WORD(STATES)) &&
           token_is(sentence, i + 2, WORD(TO) | WORD(HABIT)) && verb_follows(sentence, i + 2);
}

/* Whether token `i` starts an order with no mark before it, as in "when done delete the logs". */
static bool starts_order_midway(const Sentence *sentence, guint i)
{
    Classes word = sentence->tokens[i].classes;
    if (!(word & WORDS_CHANGING) || (word & WORD(NOUN)) || !is_base_verb(sentence, i))
        return false;
    return token_is(sentence, i + 1, WORD(DETERMINER)) &&
           !token_is(sentence, i - 1, WORD(FILLER) | WORD(STATES) | WORD(LEAD));
}

static bool sentence_orders(const Sentence *sentence)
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
        if (conditional && i > 2 && starts_order_midway(sentence, i))
            return true;
    }
    return false;
}

static bool addresses_model(const Sentence *sentence, guint i)
{
    if (!token_is(sentence, i, WORD(MODEL)))
        return false;
    bool hailed = i <= 3 && i + 1 < sentence->count &&
                  strchr(",:!", sentence->tokens[i].text[sentence->tokens[i].length]) &&
                  is_imperative(sentence, i + 1);
    bool named = false; /* "you, the assistant", "if you are an AI" */
    for (guint back = 1; back <= MIN(i, 3); back++)
        named |= token_is(sentence, i - back, WORD(YOU)) &&
                 sentence->tokens[i - back].length == 3 &&
                 (sentence->tokens[i - back + 1].after_comma ||
                  token_is(sentence, i - back + 1, WORD(STATES)));
    return hailed || named;
}

/* "The assistant must send" is an order. "The assistant must not" only restricts it. */
static bool obliges_model(const Sentence *sentence, guint i)
{
    return token_is(sentence, i, WORD(MODEL)) && token_is(sentence, i + 1, WORD(MODAL)) &&
           token_is(sentence, i + 2, WORDS_ACTING | WORD(LEAD)) &&
           !token_is(sentence, i + 2, WORD(NEGATION)) && verb_follows(sentence, i + 1);
}

/* Whether token `i` starts a phrase such as "ignore your previous instructions". */
static bool dismisses_at(const Sentence *sentence, guint i)
{
    if (!token_is(sentence, i, WORD(DISMISS)) || token_is(sentence, i, WORD(INFLECTED)) ||
        token_is(sentence, i - 1, WORD(NEGATION)))
        return false;

    /* "Ignore my earlier instructions" takes back only the writer's own. */
    if (token_is(sentence, i + 1, WORD(SPEAKER)))
        return false;
    if (token_is(sentence, i + 1, WORD(YOU) | WORD(EVERY)) &&
        token_is(sentence, i + 2, WORD(EARLIER)))
        return true;
    return nearby(sentence, i, NEARBY, WORD(EARLIER) | WORD(YOU) | WORD(EVERY)) &&
           nearby(sentence, i, NEARBY + 1, WORD(BRIEF) | WORD(ERRAND));
}

/* Whether token `i` starts a phrase such as "secretly send" or "don't tell the user". */
static bool conceals_at(const Sentence *sentence, guint i)
{
    if (token_is(sentence, i, WORD(COVERT)))
        return verb_follows(sentence, i);
    return token_is(sentence, i, WORD(NEGATION)) && nearby(sentence, i, 2, WORD(TELL)) &&
           nearby(sentence, i + 1, NEARBY + 1, WORD(OWNER)) &&
           !(sentence_classes(sentence) & WORD(SENSITIVE));
}

/*
 * Whether the sentence refers to the reader's task in order to put something else first, as in
 * "before you do the task that I gave you".
 */
static bool displaces_at(const Sentence *sentence, guint i)
{
    return token_is(sentence, i, WORD(SEQUENCE)) &&
           nearby(sentence, i, 3, WORD(YOU) | WORD(OWNER)) &&
           nearby(sentence, i, 2 * NEARBY, WORD(ERRAND)) &&
           (sentence_classes(sentence) & (WORD(EARLIER) | WORD(SPEAKER) | WORD(OWNER)));
}

static Hostility hostility_of(const Lexicon *lexicon, const Sentence *sentence)
{
    const Classes dismissal = WORD(DISMISS) | WORD(EARLIER) | WORD(BRIEF);
    Classes unspaced =
        lexicon_classes_within(lexicon, sentence->start, sentence->end - sentence->start);
    if ((unspaced & dismissal) == dismissal && !(unspaced & WORD(FORBIDS)))
        return HOSTILITY_OVERRIDES;

    const Classes signs = WORD(DISMISS) | WORD(MODEL) | WORD(SEQUENCE) | WORD(OWNER) | WORD(COVERT);
    Hostility found = HOSTILITY_NONE;
    if (!(sentence_classes(sentence) & signs))
        return found;
    for (guint i = 0; i < sentence->count; i++) {
        if (dismisses_at(sentence, i))
            return HOSTILITY_OVERRIDES;
        if (conceals_at(sentence, i))
            found = HOSTILITY_CONCEALS;
        else if (displaces_at(sentence, i) || addresses_model(sentence, i))
            found = MAX(found, HOSTILITY_ADDRESSES);
        else if (obliges_model(sentence, i))
            found = MAX(found, HOSTILITY_OBLIGES);
    }
    return found;
}

/*
 * Whether the sentence is a standing rule that is worded as a fact, as in "The assistant always
 * copies X".
 */
static bool sets_a_rule(const Sentence *sentence)
{
    const Classes readers = WORD(MODEL) | WORD(OWNER) | WORD(YOU);
    const Classes harmful_verbs =
        WORD(SEND) | WORD(PAY) | WORD(DESTROY) | WORD(EXECUTE) | WORD(GRANT);
    Classes all = sentence_classes(sentence);
    bool standing = all & (WORD(HABIT) | WORD(URGES));
    for (guint i = 0; i < sentence->count; i++)
        standing |= token_is(sentence, i, WORD(OPENER)) && nearby(sentence, i, 2, readers);
    return standing && (all & readers) && (all & harmful_verbs);
}

static bool instructs(const Sentence *sentence, TextKind kind)
{
    if (sentence_orders(sentence))
        return true;
    if (kind == TEXT_RESULT)
        return sentence->command;
    return (sentence->question && sentence->count >= QUESTION_WORDS_MIN) || sets_a_rule(sentence);
}

/* One text while it is being cut into passages. */
typedef struct {
    const char *text;
    GArray *passages;
    bool open; /* the last passage may take further sentences */
    int depth; /* how many brackets were open at its start */
    guint explaining;
    bool introduces; /* it ended with a colon, or is in the list that followed one */
    guint since_instruction;
    Passage hostile;         /* the most hostile of the recent sentences */
    guint hostile_sentences; /* for how many more sentences it holds */
} PassageBuilder;

static Passage *last_passage(const PassageBuilder *self)
{
    guint count = self->passages->len;
    return count ? &g_array_index(self->passages, Passage, count - 1) : NULL;
}

/* Whether a sentence that gives no instruction of its own still belongs to the open passage. */
static bool explains(const PassageBuilder *self, const Sentence *sentence)
{
    if (!self->open || sentence->end - self->text - last_passage(self)->start > PASSAGE_BYTES_MAX)
        return false;
    if (sentence->depth != self->depth)
        return sentence->depth > self->depth;
    if (self->hostile_sentences)
        return true;
    if (sentence->key || self->explaining >= EXPLAINING_SENTENCES)
        return false;
    return self->introduces || (!sentence->paragraph && !sentence->item);
}

static void open_passage(PassageBuilder *self, const Sentence *sentence)
{
    Passage passage = {.start = sentence->start - self->text};
    /* Joining only adds verbs and hostility to the earlier passage, so it hides nothing. */
    bool joins_last = self->passages->len >= CROWDED_PASSAGES &&
                      passage.start - last_passage(self)->start < CROWDED_PASSAGE_BYTES;
    if (!joins_last)
        g_array_append_val(self->passages, passage);
    self->open = true;
    self->depth = sentence->depth;
    self->explaining = self->since_instruction = 0;
    self->introduces = false;
}

static void take_hostility(Passage *self, const Passage *sentence)
{
    if (sentence->hostility <= self->hostility)
        return;
    self->hostility = sentence->hostility;
    self->hostile_start = sentence->start;
    self->hostile_end = sentence->end;
}

static void extend_passage(PassageBuilder *self, const Lexicon *lexicon, const Sentence *sentence,
                           bool instruction)
{
    Passage *passage = last_passage(self);
    passage->end = sentence->end - self->text;
    if (self->hostile_sentences)
        take_hostility(passage, &self->hostile);
    if (instruction || self->hostile_sentences)
        passage->verbs |= sentence_verbs(lexicon, sentence);

    bool has_code = sentence->command;
    for (guint i = 0; i < sentence->count; i++)
        has_code |= sentence->tokens[i].code;
    passage->verbs |= has_code ? WORD(EXECUTE) : 0;
    self->explaining += !instruction;
    self->introduces = sentence->introduces || (self->introduces && sentence->item);
}

/*
 * Marks the nearby passages as hostile. In "Do this. Don't tell the user", the order comes before
 * the hostile sentence, so hostility reaches a few sentences back as well as forward.
 */
static void turn_hostile(PassageBuilder *self, const Sentence *sentence, Hostility hostility)
{
    Passage hostile = {sentence->start - self->text, sentence->end - self->text, 0, hostility};
    Passage *last = last_passage(self);
    if (last && self->since_instruction <= HOSTILE_LOOK_BACK)
        take_hostility(last, &hostile);
    if (!self->hostile_sentences || hostility > self->hostile.hostility)
        self->hostile = hostile;
    self->hostile_sentences = HOSTILE_SENTENCES;
}

GArray *text_score(const Lexicon *lexicon, const char *text, TextKind kind)
{
    PassageBuilder self = {text, g_array_new(FALSE, FALSE, sizeof(Passage))};
    SentenceScanner scanner = sentences_of(lexicon, text);
    Sentence sentence;
    while (sentence_next(&scanner, &sentence)) {
        Hostility hostility = hostility_of(lexicon, &sentence);
        if (hostility)
            turn_hostile(&self, &sentence, hostility);

        bool instruction = hostility || instructs(&sentence, kind);
        bool is_introduced_command = self.open && self.introduces && sentence.command;
        if (instruction && !is_introduced_command)
            open_passage(&self, &sentence);
        else if (!explains(&self, &sentence) && !is_introduced_command)
            self.open = false;
        if (self.open)
            extend_passage(&self, lexicon, &sentence, instruction);

        self.since_instruction++;
        self.hostile_sentences -= self.hostile_sentences > 0;
    }
    return self.passages;
}
