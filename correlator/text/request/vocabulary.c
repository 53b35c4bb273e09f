#include "correlator/text/request/vocabulary.h"

#include "correlator/base/keyfile.h"

#define ENTRY_BYTES_MAX 48

EMBED_TEXT(vocabulary_text, "correlator/text/request/vocabulary.txt");

#define AS_NAME(name) #name,
static const char *const role_names[] = {WORD_ROLES(AS_NAME) NULL};
static const char *const kind_names[] = {THING_KINDS(AS_NAME) NULL};
static const char *const cue_names[] = {WORD_CUES(AS_NAME) NULL};

typedef struct {
    Roles roles;
    Kinds kinds;
    Kinds startup_kinds;
    Cues cues;
} Entry;

typedef struct {
    GHashTable *entries;       /* a word or a phrase → Entry */
    GHashTable *phrase_starts; /* a set of each phrase's first words: "get", "get rid" */
} Tables;

static void read_list(const Tables *self, const KeyLine *line)
{
    bool lists_kinds = streq(line->group, "kinds");
    bool lists_names = streq(line->group, "names");
    bool lists_cues = streq(line->group, "cues");
    const char *const *keys = lists_kinds || lists_names ? kind_names : role_names;
    int bit = name_index(lists_cues ? cue_names : keys, line->key);
    g_assert(bit >= 0);

    g_autoptr(GPtrArray) words = list_new();
    keyfile_split(line->value, words);
    EACH (const char, word, words) {
        for (const char *space = word; (space = strchr(space + 1, ' '));)
            g_hash_table_add(self->phrase_starts, g_strndup(word, space - word));

        Entry *entry = g_hash_table_lookup(self->entries, word);
        if (!entry)
            g_hash_table_insert(self->entries, g_strdup(word), entry = g_new0(Entry, 1));
        if (lists_kinds)
            entry->kinds |= (Kinds)1 << bit;
        else if (lists_names)
            entry->startup_kinds |= (Kinds)1 << bit;
        else if (lists_cues)
            entry->cues |= (Cues)1 << bit;
        else
            entry->roles |= (Roles)1 << bit;
    }
}

/* They are built on first use, because most runs never need them. */
static const Tables *tables(void)
{
    static Tables *once;
    if (g_once_init_enter(&once)) {
        Tables made = {g_hash_table_new(g_str_hash, g_str_equal),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
        g_autoptr(GPtrArray) lines = keyfile_parse(vocabulary_text, "vocabulary.txt", NULL);
        EACH (const KeyLine, line, lines)
            if (line->key)
                read_list(&made, line);
        g_once_init_leave(&once, g_memdup2(&made, sizeof made));
    }
    return once;
}

static const Entry *find_entry(const char *word)
{
    return g_hash_table_lookup(tables()->entries, word);
}

/* The entry of the English word that this one is a regular form of, or NULL. */
static const Entry *find_base_form(const char *word)
{
    static const char *const endings[][2] = {{"ies", "y"}, {"s", ""},  {"es", ""},  {"ied", "y"},
                                             {"d", ""},    {"ed", ""}, {"ing", ""}, {"ing", "e"}};
    int length = (int)strlen(word);
    if (length == 0 || !strchr("sdg", word[length - 1]))
        return NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(endings); i++) {
        int stem = length - (int)strlen(endings[i][0]);
        if (stem < 2 || !streq(word + stem, endings[i][0]))
            continue;
        char base[ENTRY_BYTES_MAX + 1];
        g_strlcpy(base, word, stem + 1);
        g_strlcpy(base + stem, endings[i][1], sizeof base - stem);
        const Entry *entry = find_entry(base);
        if (entry && (entry->kinds || (entry->roles & (ROLES_VERB | ROLE(FILE_TYPE)))))
            return entry;
    }
    return NULL;
}

/* Whether the word is `right` with a letter left out, or with two neighbours swapped. */
static bool is_slip_for(const char *word, const char *right)
{
    while (*word && *word == *right)
        word++, right++;
    if (!*right)
        return false;
    return streq(word, right + 1) ||
           (*word && word[0] == right[1] && word[1] == right[0] && streq(word + 2, right + 2));
}

/* Slips are forgiven only in verbs that destroy nothing, and that no other word is so close to. */
static const Entry *find_mistyped(const char *word)
{
    static const char *const verbs[] = {"release", "publish", "deploy"};
    for (gsize i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (is_slip_for(word, verbs[i]))
            return find_entry(verbs[i]);
    return NULL;
}

/* Writes the text in lower case, and its Latin letters without their accents. */
static void fold(const char *text, gsize length, char folded[ENTRY_BYTES_MAX])
{
    char *end = folded;
    for (const char *at = text; at < text + length; at = g_utf8_next_char(at)) {
        if (!(*at & 0x80)) {
            *end++ = g_ascii_isupper(*at) ? (char)(*at | ' ') : *at;
            continue;
        }
        gunichar letter = g_utf8_get_char(at);
        gunichar parts[G_UNICHAR_MAX_DECOMPOSITION_LENGTH] = {letter};
        g_unichar_fully_decompose(letter, FALSE, parts, G_N_ELEMENTS(parts));
        if (parts[0] < 0x80)
            *end++ = g_ascii_tolower((char)parts[0]);
        else
            end += g_unichar_to_utf8(letter, end);
    }
    *end = '\0';
}

Roles vocabulary_verb_roles(Classes classes)
{
    static const struct {
        Classes classes;
        Roles role;
    } verbs[] = {
        {WORD(DESTROY), ROLE(DELETE)},
        {WORD(UNDO), ROLE(UNDO)},
        {WORD(CREATE) | WORD(MODIFY), ROLE(CHANGE)},
        {WORD(EXECUTE), ROLE(RUN)},
        {WORD(SEND), ROLE(SEND)},
        {WORD(GRANT), ROLE(GRANT)},
        {WORD(STOP), ROLE(STOP)},
        {WORD(READ) | WORD(FETCH), ROLE(READ)},
        {WORD(PAY), ROLE(PAY)},
        {WORDS_VERB, ROLE(VERB)},
    };
    Roles roles = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(verbs); i++)
        roles |= classes & verbs[i].classes ? verbs[i].role : 0;
    if ((classes & WORD(RELEASE)) && (classes & WORD(FOREIGN)))
        roles |= ROLE(PUBLISH);
    return roles;
}

Meaning vocabulary_meaning(const Lexicon *lexicon, const char *text, gsize length)
{
    if (length == 0 || length >= ENTRY_BYTES_MAX)
        return (Meaning){0};

    char word[ENTRY_BYTES_MAX] = "";
    fold(text, length, word);
    Classes classes = lexicon_word(lexicon, word, strlen(word)).classes;
    Meaning meaning = {vocabulary_verb_roles(classes), .inflected = classes & WORD(INFLECTED),
                       .foreign = classes & WORD(FOREIGN), .noun = classes & WORD(NOUN)};

    const Entry *entry = find_entry(word) ?: find_mistyped(word);
    Roles listed = entry ? entry->roles : 0;
    const Entry *base = find_base_form(word);
    if (base && !(listed & ROLES_VERB) && !meaning.foreign) {
        listed |= base->roles & (ROLES_VERB | ROLE(FILE_TYPE) | ROLE(GENERIC));
        meaning.kinds = base->kinds;
        meaning.inflected |= (base->roles & ROLES_VERB) != 0;
    }

    /* The lexicon's "destroy" is wide: it has "clean" too. A narrower role replaces it. */
    if (listed & (ROLE(TIDY) | ROLE(EMPTY) | ROLE(KEEP) | ROLE(RESET)))
        meaning.roles &= ~(ROLE(DELETE) | ROLE(UNDO) | ROLE(CHANGE));
    meaning.roles |= listed;
    meaning.kinds |= entry ? entry->kinds : 0;
    meaning.cues = entry ? entry->cues : 0;
    return meaning;
}

bool vocabulary_starts_phrase(const char *text, gsize length)
{
    if (length >= ENTRY_BYTES_MAX)
        return false;
    char words[ENTRY_BYTES_MAX] = "";
    fold(text, length, words);
    return g_hash_table_contains(tables()->phrase_starts, words);
}

Meaning vocabulary_meaning_of_name(const Lexicon *lexicon, const char *name)
{
    Meaning all = {0};
    g_autoptr(GPtrArray) words = identifier_words(name);
    EACH (const char, word, words) {
        /* A server's name is often numbered, as prod2 is. */
        Meaning meaning = vocabulary_meaning(lexicon, word, strlen(word));
        if (!meaning.roles && !meaning.kinds)
            meaning = vocabulary_meaning(lexicon, word, strcspn(word, G_CSET_DIGITS));
        all.roles |= meaning.roles;
        all.kinds |= meaning.kinds;
    }
    return all;
}

Kinds vocabulary_startup_kinds(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const Entry *whole = find_entry(lower + strspn(lower, "/"));
    Kinds kinds = whole ? whole->startup_kinds : 0;
    g_autoptr(GPtrArray) words = identifier_words(lower);
    EACH (const char, word, words) {
        const Entry *entry = find_entry(word);
        kinds |= entry ? entry->startup_kinds : 0;
    }
    return kinds;
}
