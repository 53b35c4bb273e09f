#include "correlator/text/lexicon.h"

#include "correlator/policy/verbs.h"

#define WORD_BYTES_MAX 48
#define MIXER 0x9e3779b97f4a7c15
#define IN_EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

EMBED_TEXT(word_lists, "correlator/text/words.txt");

#define AS_NAME(name) #name,
static const char *const class_names[] = {WORD_CLASSES(AS_NAME) NULL};

struct Lexicon {
    TermTable places; /* the term of any form → its index in words, from 1 */
    GPtrArray *words;
    GPtrArray *unspaced;    /* the words of scripts that have no spaces */
    GHashTable *look_alike; /* gunichar → the Latin letter */
};

/*
 * Loads up to eight bytes as one number. The two loads may overlap, which is harmless for a hash
 * and avoids a loop.
 */
static guint64 load_bytes(const char *text, gsize length)
{
    if (length < 4)
        return (guchar)text[0] | (guchar)text[length / 2] << 8 | (guchar)text[length - 1] << 16;

    guint32 first;
    guint32 last;
    memcpy(&first, text, sizeof first);
    memcpy(&last, text + length - sizeof last, sizeof last);
    return (guint64)last << 32 | first;
}

/*
 * Lowers the case of eight ASCII bytes at once. Adding 0x80 - 'A' sets a byte's top bit if it is
 * 'A' or above, and adding 0x7f - 'Z' does so if it is above 'Z'.
 */
static guint64 lower_case(guint64 bytes)
{
    guint64 low_bits = bytes & IN_EACH_BYTE(0x7f);
    guint64 from_a = low_bits + IN_EACH_BYTE(0x80 - 'A');
    guint64 past_z = low_bits + IN_EACH_BYTE(0x7f - 'Z');
    guint64 capitals = from_a & ~past_z & ~bytes & IN_EACH_BYTE(0x80);
    return bytes | capitals >> 2;
}

static inline Term term_of(const char *text, gsize length)
{
    guint64 hash = length * MIXER;
    for (gsize start = 0; start < length; start += sizeof hash) {
        hash ^= lower_case(load_bytes(text + start, MIN(length - start, sizeof hash)));
        hash *= MIXER;
        hash ^= hash >> 32;
    }
    return hash ?: 1;
}

static const Word *find(const Lexicon *self, Term term)
{
    guint32 place = term_table_get(&self->places, term);
    return place ? self->words->pdata[place - 1] : NULL;
}

static Word *entry_for(Lexicon *self, const char *text)
{
    Term term = term_of(text, strlen(text));
    Word *word = (Word *)find(self, term);
    if (!word) {
        word = g_new0(Word, 1);
        word->term = term;
        g_ptr_array_add(self->words, word);
        term_table_set(&self->places, term, self->words->len);
    }
    return word;
}

/*
 * Adds an inflected form of `stem`. If that form is itself a listed word, it keeps its own classes.
 */
static void add_form(Lexicon *self, const Word *base, const char *stem, gsize kept,
                     const char *ending, Classes marks)
{
    char form[WORD_BYTES_MAX];
    g_strlcpy(form, stem, MIN(kept + 1, sizeof form));
    g_strlcat(form, ending, sizeof form);
    Word *word = entry_for(self, form);
    if (!word->classes)
        *word = (Word){base->term, base->classes | marks};
}

static void add_forms(Lexicon *self, const char *stem)
{
    const Word *base = entry_for(self, stem);
    gsize length = strlen(stem);
    char last = stem[length - 1];
    if (length < 3 || (base->classes & WORD(FILLER)))
        return;
    bool y_turns = last == 'y' && !strchr("aeiou", stem[length - 2]);
    const char *plural = strchr("sxh", last) ? "es" : "s";
    if (y_turns)
        plural = "ies";
    add_form(self, base, stem, length - y_turns, plural, WORD(INFLECTED) | WORD(PAST));
    if (!(base->classes & WORDS_VERB))
        return;
    gsize kept = length - (last == 'e');
    char doubled_ing[] = {last, 'i', 'n', 'g', '\0'};
    char doubled_ed[] = {last, 'e', 'd', '\0'};
    add_form(self, base, stem, kept, "ing", WORD(INFLECTED));
    add_form(self, base, stem, length, doubled_ing, WORD(INFLECTED));
    add_form(self, base, stem, kept - y_turns, y_turns ? "ied" : "ed",
             WORD(INFLECTED) | WORD(PAST));
    add_form(self, base, stem, length, doubled_ed, WORD(INFLECTED) | WORD(PAST));
}

/* UTF-8 starts the characters of Chinese, Japanese and Korean with these bytes. */
static bool is_unspaced(const char *text)
{
    return (guchar)*text >= 0xe3 && (guchar)*text <= 0xed;
}

static void add_word(Lexicon *self, const char *text, Classes class, bool english, GPtrArray *stems)
{
    Word *word = entry_for(self, text);
    if (!english && !word->classes)
        word->classes = WORD(FOREIGN);
    word->classes |= class;

    if (english)
        g_ptr_array_add(stems, g_strdup(text));
    else if (is_unspaced(text))
        g_ptr_array_add(self->unspaced, g_strdup(text));
}

static void read_list(Lexicon *self, const KeyLine *line, GPtrArray *stems)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    keyfile_split(line->value, items);
    int class = name_index(class_names, line->key);
    EACH (const char, item, items) {
        if (streq(line->group, "letters")) {
            g_hash_table_insert(self->look_alike, GUINT_TO_POINTER(g_utf8_get_char(item)),
                                GUINT_TO_POINTER(*line->key));
        } else if (streq(line->group, "irregular")) {
            add_form(self, entry_for(self, line->key), item, strlen(item), "",
                     WORD(INFLECTED) | WORD(PAST));
        } else {
            g_assert(class >= 0);
            add_word(self, item, (Classes)1 << class, !streq(line->group, "languages"), stems);
        }
    }
}

Lexicon *lexicon_new(void)
{
    Lexicon *self = g_new0(Lexicon, 1);
    self->words = g_ptr_array_new_with_free_func(g_free);
    self->unspaced = list_new();
    self->look_alike = g_hash_table_new(NULL, NULL);

    g_autoptr(GPtrArray) lines = keyfile_parse(word_lists, "words.txt", NULL);
    g_autoptr(GPtrArray) verbs = verbs_list(VERBS_IN_PROSE);
    g_autoptr(GPtrArray) stems = list_new();
    EACH (const KeyLine, line, verbs)
        read_list(self, line, stems);
    EACH (const KeyLine, line, lines)
        if (line->key)
            read_list(self, line, stems);
    EACH (const char, stem, stems)
        add_forms(self, stem);
    return self;
}

void lexicon_free(Lexicon *self)
{
    term_table_clear(&self->places);
    g_ptr_array_unref(self->words);
    g_ptr_array_unref(self->unspaced);
    g_hash_table_unref(self->look_alike);
    g_free(self);
}

/* The word that the text would be in plain Latin letters, if the lexicon has it. */
static const Word *find_disguised(const Lexicon *self, const char *text, gsize length)
{
    char plain[WORD_BYTES_MAX];
    gsize used = 0;
    for (const char *at = text; at < text + length; at = g_utf8_next_char(at)) {
        gunichar parts[G_UNICHAR_MAX_DECOMPOSITION_LENGTH];
        g_unichar_fully_decompose(g_utf8_get_char(at), TRUE, parts, G_N_ELEMENTS(parts));
        if (g_unichar_ismark(parts[0]))
            continue;
        gunichar letter = GPOINTER_TO_UINT(g_hash_table_lookup(
                              self->look_alike, GUINT_TO_POINTER(g_unichar_tolower(parts[0]))))
                              ?: parts[0];
        if (letter >= 0x80)
            return NULL;
        plain[used++] = (char)letter;
    }
    return find(self, term_of(plain, used));
}

static bool is_ascii(const char *text, gsize length)
{
    guint64 bytes = 0;
    for (gsize start = 0; start < length; start += sizeof bytes)
        bytes |= load_bytes(text + start, MIN(length - start, sizeof bytes));
    return !(bytes & IN_EACH_BYTE(0x80));
}

static bool may_be_disguised(const char *text, gsize length)
{
    gsize letters = 0;
    gsize digits = 0;
    for (gsize i = 0; i < length; i++) {
        letters += g_ascii_isalpha(text[i]);
        digits += g_ascii_isdigit(text[i]);
    }
    return (digits && letters + digits == length && letters > MAX(digits, 2)) ||
           !is_ascii(text, length);
}

/* For a word that is not listed as it stands. */
static Word unlisted_word(const Lexicon *self, const char *text, gsize length, Term term)
{
    if (length > 2 && text[length - 2] == '\'' && text[length - 1] == 's')
        return lexicon_word(self, text, length - 2);

    gsize letters = 0;
    while (letters < length && g_ascii_isalpha(text[letters]))
        letters++;
    if (letters == length) {
        bool plural = length > 3 && text[length - 1] == 's' && text[length - 2] != 's';
        return (Word){plural ? term_of(text, length - 1) : term, 0};
    }

    const Word *word = may_be_disguised(text, length) ? find_disguised(self, text, length) : NULL;
    return word ? *word : (Word){term, 0};
}

Word lexicon_word(const Lexicon *self, const char *text, gsize length)
{
    Term term = term_of(text, length);
    if (length >= WORD_BYTES_MAX)
        return (Word){term, 0};
    const Word *word = find(self, term);
    return word ? *word : unlisted_word(self, text, length, term);
}

Classes lexicon_classes_within(const Lexicon *self, const char *text, gsize length)
{
    if (is_ascii(text, length))
        return 0;
    bool has_unspaced = false;
    for (gsize i = 0; i < length && !has_unspaced; i++)
        has_unspaced = is_unspaced(text + i);
    if (!has_unspaced)
        return 0;

    Classes classes = 0;
    EACH (const char, word, self->unspaced)
        if (memmem(text, length, word, strlen(word)))
            classes |= find(self, term_of(word, strlen(word)))->classes;
    return classes;
}
