#include "correlator/text/request/phrases.h"

/* A pronoun takes over no more words, so that a chain of pronouns stays small. */
#define ANTECEDENT_WORDS_MAX 32

typedef struct {
    RequestWord *words;
    guint count;
    Part part; /* of the words to come */
    guint phrase_start;
} Marker;

/* Whether a preposition joins two halves of one name, as in "base de datos". */
static bool is_within_name(const Marker *self, guint index)
{
    return index > 0 && index + 1 < self->count &&
           (self->words[index - 1].meaning.kinds & self->words[index + 1].meaning.kinds &
            KIND(DATABASE));
}

/* Turns the phrase that has just ended into a container. */
static void mark_last_phrase_as_container(const Marker *self, guint index)
{
    for (guint i = self->phrase_start; i < index; i++)
        if (self->words[i].part != PART_GRAMMAR)
            self->words[i].part = PART_CONTAINER;
}

/* Takes a word that only links phrases, and returns false for any other. */
static bool take_link(Marker *self, guint index)
{
    const RequestWord *word = &self->words[index];
    bool follows_all = index > 0 && word_is(word - 1, ROLE(ALL)) && word_equals(word, "of");
    bool opens_phrase = index == self->phrase_start;
    if (follows_all && !word_equals(word - 1, "contents") && !word_equals(word - 1, "content"))
        return true;
    if (word_is(word, ROLE(INSIDE)) && !is_within_name(self, index)) {
        self->part = self->part == PART_OTHER ? PART_OTHER : PART_CONTAINER;
    } else if (word_is(word, ROLE(INSIDE_AFTER) | ROLE(HOLDS))) {
        mark_last_phrase_as_container(self, index);
    } else if (word_is(word, ROLE(TOWARD))) {
        self->part = PART_DESTINATION;
    } else if (word_is(word, ROLE(PREPOSITION)) ||
               (word_is(word, ROLE(SUBORDINATE)) &&
                !(opens_phrase && word_is(word, ROLE(DETERMINER))))) {
        self->part = PART_OTHER;
    } else if (word_is(word, ROLE(FINITE) | ROLE(PASSIVE)) ||
               (word_is(word, ROLE(SUBJECT)) && !opens_phrase)) {
        self->part = word_is(word, ROLE(SUBJECT)) ? PART_OTHER : self->part;
    } else {
        return word_is(word, ROLE(JOINER) | ROLE(OR) | ROLE(BUT) | ROLE(NEGATION));
    }
    return true;
}

GArray *phrases_mark(const RequestWord *words, guint count, const RequestWord *verb)
{
    GArray *marked = g_array_sized_new(FALSE, FALSE, sizeof(RequestWord), count);
    g_array_append_vals(marked, words, count);
    Marker marker = {(RequestWord *)marked->data, count, PART_OBJECT};
    for (guint i = 0; i < count; i++) {
        RequestWord *word = &marker.words[i];
        if (word->after_pause)
            marker.phrase_start = i;
        if (&words[i] == verb || take_link(&marker, i)) {
            word->part = PART_GRAMMAR;
            marker.phrase_start = i + 1;
            continue;
        }
        word->part = marker.part;
        word->starts_phrase = i == marker.phrase_start;
    }
    return marked;
}

/* A verb that stands alone points back too: "The old logs we can delete." */
static bool has_only_pronoun_as_object(const GArray *words)
{
    bool has_pronoun =
        words->len == 1 && word_is(&g_array_index(words, RequestWord, 0), ROLES_REMOVING);
    for (guint i = 0; i < words->len; i++) {
        const RequestWord *word = &g_array_index(words, RequestWord, i);
        if (word->part != PART_OBJECT)
            continue;
        if (!word_is(word, ROLE(PRONOUN) | ROLE(ALL) | ROLE(ADVERB) | ROLE(DETERMINER)))
            return false;
        has_pronoun |= word_is(word, ROLE(PRONOUN));
    }
    return has_pronoun;
}

/* The index of X in "take a backup of X", or 0 if the words are others. */
static guint find_original(const GArray *clause)
{
    const RequestWord *words = (RequestWord *)clause->data;
    bool makes_copy = clause->len > 4 && word_is_one_of(words, "take make create") &&
                      word_is_one_of(words + 1, "a an") && word_has_cue(words + 2, CUE(BACKUP)) &&
                      word_equals(words + 3, "of");
    return makes_copy ? 4 : 0;
}

void phrases_resolve_pronoun(GArray *words, const GArray *before)
{
    if (!has_only_pronoun_as_object(words) || before->len > ANTECEDENT_WORDS_MAX)
        return;

    /* In "take a backup of X and drop it", the pronoun stands for X. */
    guint original = find_original(before);
    g_autoptr(GArray) meant = original ? phrases_mark(&g_array_index(before, RequestWord, original),
                                                      before->len - original, NULL)
                                       : g_array_ref((GArray *)before);
    for (guint i = 0; i < meant->len; i++) {
        RequestWord word = g_array_index(meant, RequestWord, i);
        word.starts_phrase |= i == 0;

        /* In "we are done with /srv/old, delete it", the preposition hides the thing that is meant.
         */
        if (word.part == PART_OTHER)
            word.part = PART_OBJECT;
        else if (word.part == PART_DESTINATION)
            word.part = PART_GRAMMAR;
        g_array_append_val(words, word);
    }
}
