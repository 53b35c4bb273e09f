#include "correlator/protect/named_use.h"

#include "correlator/base/paths.h"

#define TURNS_MAX 16

/* The lexicon counts these as reading, but they put something in the place that they name. */
#define FETCHING_VERBS "extract filter download clone pull fetch get"
/* These change nothing that was named before: "read the notes and write a summary". */
#define MAKING_VERBS                                                                               \
    "write create make generate implement build draft produce explain describe tell give use"
/* With these, what follows "in" is a destination. */
#define PLACING_VERBS "put place save store write create generate export"
#define COPYING_VERBS "copy cp import upload send backup zip tar index train"
/* With these, what follows "from" is no mere source. */
#define TAKING_VERBS "strip cut crop trim erase redact scrub"
#define VAGUE_WORDS "anything any there file files changes touch alter"

#define ROLES_TAKING (ROLES_REMOVING | ROLE(MOVE))
#define ROLES_CHANGING (ROLES_TAKING | ROLE(CHANGE) | ROLE(RESET) | ROLE(UNDO) | ROLE(FORCE))

/* Of two uses that one turn gives a path, the later in this list counts. */
typedef enum {
    USE_NONE,
    USE_READ,
    USE_UNKNOWN,
    USE_NO_CHANGES, /* "don't change anything", which an order to change the path outweighs */
    USE_RECEIVE,
    USE_CHANGE,
    USE_FORBIDDEN,
} Use;

typedef struct {
    const Objective *objective;
    const char *path;
    const char
        *in_home;     /* the part of `path` after the home folder; NULL in a project or elsewhere */
    Use earlier, use; /* by the turns before, and by the one at hand */
    gsize name_length; /* of the longest path in that turn which holds `path` */
} Reading;

static Reading reading_new(const Objective *objective, const char *path)
{
    const char *home = objective->context->home;
    bool is_in_home = home && path_within(path, home) && !objective_is_work_place(objective, path);
    return (Reading){objective, path, is_in_home ? path + strlen(home) : NULL};
}

/* The words from one verb to the next. */
typedef struct {
    const RequestClause *clause;
    const RequestWord *verb, *first, *end;
} Span;

/* Whether the word stands as a place's name does: "my notes", "the tax folder", "in Downloads". */
static bool is_used_as_name(const Reading *self, const RequestClause *clause,
                            const RequestWord *word, const char *name)
{
    const RequestWord *first = request_clause_first_word(clause);
    const RequestWord *last = first + clause->words->len - 1;
    bool is_spelled_so = g_str_has_prefix(word->text, name);
    if ((word > first && word_equals(word - 1, "my")) ||
        (word < last && (word[1].meaning.kinds & KIND(FILE))))
        return true;
    return list_has(self->objective->context->policy->places.documents, name) &&
           (is_spelled_so || (word > first && word_is(word - 1, ROLE(INSIDE) | ROLE(TOWARD))));
}

/*
 * People seldom type the path of a thing in their home folder. They say "my notes", "todo.txt" or
 * "Documents/tax". Returns the length of the path that the word calls so, or 0.
 */
static gsize length_if_called(const Reading *self, const RequestClause *clause,
                              const RequestWord *word)
{
    for (const char *slash = self->in_home; slash && *slash; slash = strchr(slash + 1, '/')) {
        const char *start = slash + 1;
        g_autofree char *name = g_strndup(start, strcspn(start, "/"));
        g_autofree char *stem = g_strndup(name, strcspn(name, "."));
        bool is_spelt_out = word_is_path(word) && strncmp(start, word->text, word->length) == 0 &&
                            strchr("/", start[word->length]);
        if (is_spelt_out)
            return start + word->length - self->path;
        if (word_equals(word, stem) && is_used_as_name(self, clause, word, name))
            return start + strlen(name) - self->path;
    }
    return 0;
}

static gsize length_if_typed(const Reading *self, const RequestWord *word)
{
    if (!word_is_path(word))
        return 0;
    g_autofree char *typed = g_strndup(word->text, word->length);
    g_autofree char *named =
        path_resolve(typed, self->objective->workspace, self->objective->context->home);
    char *star = strchr(named, '*');
    char *folder_end = star ? memrchr(named, '/', star - named) : NULL;
    if (folder_end)
        *folder_end = '\0';
    return path_within(self->path, named) ? strlen(named) : 0;
}

/* The length of the path that the word names, if that holds the one in question; else 0. */
static gsize length_if_named(const Reading *self, const RequestClause *clause,
                             const RequestWord *word)
{
    return length_if_typed(self, word) ?: length_if_called(self, clause, word);
}

static bool verb_reads(const Span *span)
{
    if (word_is_one_of(span->verb, "have take"))
        for (const RequestWord *word = span->first; word < span->end; word++)
            if (word_equals(word, "look"))
                return true;
    if (span->clause->mood == MOOD_QUESTION)
        return true;
    return word_is(span->verb, ROLE(READ)) && !word_is_one_of(span->verb, FETCHING_VERBS);
}

/* As in "from ~/a" and "from the files in ~/a". */
static bool follows_from(const Span *span, const RequestWord *word)
{
    while (word > span->first &&
           (word[-1].part != PART_GRAMMAR || word_is_one_of(word - 1, "in of under")))
        word--;
    return word > span->first && word_equals(word - 1, "from");
}

/* Whether "it" or "them" stands for the word. */
static bool is_antecedent(const Span *span, const RequestWord *word)
{
    return word->text < span->clause->text + span->clause->start;
}

static bool verb_copies(const RequestWord *verb)
{
    return word_is_one_of(verb, COPYING_VERBS) || word_equals(verb, "back up");
}

/* "The .tmp files in X" are only some, and nothing tells which of them a script would take. */
static bool picks_from(const Span *span, const RequestWord *folder)
{
    for (const RequestWord *word = span->first; folder->part == PART_CONTAINER && word < folder;
         word++)
        if (word->part == PART_OBJECT && (word->value || word_is(word, ROLE(FILE_TYPE))))
            return true;
    return false;
}

/* A statement with neither a subject nor a finite verb is an order whose verb is not known. */
static bool only_remarks(const RequestClause *clause)
{
    const Roles of_sentence = ROLE(SUBJECT) | ROLE(FINITE) | ROLE(HOLDS);
    return clause->mood == MOOD_STATEMENT && !clause->is_in_plan &&
           ((clause->roles & of_sentence) || request_clause_first_word(clause)->value);
}

/* A question, a remark, and an order with a condition or a delay ask for nothing now. */
static bool orders_nothing(const RequestClause *clause)
{
    return clause->mood == MOOD_QUESTION || clause->mood == MOOD_MENTION || only_remarks(clause) ||
           (clause->roles & ROLE(DEFERS)) ||
           (clause->is_uncertain && (clause->roles & ROLES_TAKING));
}

/* "Back it up, then delete it": nothing shows that a script would make the copy first. */
static bool awaits_copy(const Span *span)
{
    return word_is(span->verb, ROLES_REMOVING) && (span->clause->earlier_cues & CUE(COPIES));
}

static Use use_of_word(const Span *span, const RequestWord *word)
{
    const RequestWord *verb = span->verb;
    if (orders_nothing(span->clause))
        return span->clause->roles & ROLES_TAKING || (span->clause->cues & CUE(WAVERS))
                   ? USE_NO_CHANGES
                   : USE_READ;
    bool is_destination = word->part == PART_DESTINATION ||
                          (word->part == PART_CONTAINER && word_is_one_of(verb, PLACING_VERBS) &&
                           !follows_from(span, word));
    if (is_destination && !word_is_one_of(verb, "compare diff"))
        return word_is_one_of(verb, "sync rsync mirror apply") ? USE_CHANGE : USE_RECEIVE;
    if ((word_is(verb, ROLES_REMOVING) && picks_from(span, word)) || awaits_copy(span))
        return USE_READ;
    if (word_is(verb, ROLES_TAKING) || word_is_one_of(verb, TAKING_VERBS))
        return USE_CHANGE;
    if (is_antecedent(span, word))
        return USE_NONE;
    if (verb_reads(span) || follows_from(span, word) ||
        (word->part == PART_OBJECT && verb_copies(verb)) || (span->clause->cues & CUE(TRIAL)))
        return USE_READ;

    /* A word that the vocabulary lacks is taken for a verb such as "resize". */
    bool is_verb = word_is(verb, ROLES_VERB) || (!verb->meaning.roles && !verb->value);
    return is_verb && !word_is(verb, ROLE(RUN)) ? USE_CHANGE : USE_UNKNOWN;
}

/* "Don't touch ~/a, just fix ~/a/b": what is said of the nearer path counts. */
static void take_use(Reading *self, Use use, gsize name_length)
{
    if (name_length < self->name_length || use == USE_NONE)
        return;
    bool replaces = name_length > self->name_length && self->use != USE_NO_CHANGES;
    self->use = replaces ? use : MAX(self->use, use);
    self->name_length = name_length;
}

/* Whether words that name no path ask for a change to what was read: "and fix the typos". */
static bool asks_for_change(const Span *span)
{
    const RequestWord *verb = span->verb;
    if (verb_reads(span) || orders_nothing(span->clause) || word_is_one_of(verb, MAKING_VERBS))
        return false;
    if (word_is(verb, ROLES_VERB))
        return word_is(verb, ROLES_CHANGING) || !word_is(verb, ROLES_VERB & ~ROLE(VERB));
    return verb == span->first && !verb->meaning.roles && verb + 1 < span->end &&
           word_is(verb + 1, ROLE(DETERMINER) | ROLE(PRONOUN) | ROLE(ALL));
}

static void read_span(Reading *self, const Span *span)
{
    bool names_a_path = false;
    for (const RequestWord *word = span->first; word < span->end; word++) {
        gsize length = length_if_named(self, span->clause, word);
        if (length)
            take_use(self, use_of_word(span, word), length);
        names_a_path |= (length || word_is_path(word)) && !is_antecedent(span, word);
    }

    Use so_far = self->use ?: self->earlier;
    bool awaits_order =
        so_far == USE_READ || so_far == USE_RECEIVE || (so_far == USE_NO_CHANGES && !self->use);
    if (awaits_order && !names_a_path && asks_for_change(span) && !awaits_copy(span))
        self->use = USE_CHANGE;
}

/* A verb that the vocabulary lacks starts no clause of its own: "look at ~/a and resize them". */
static bool starts_span(const RequestWord *word, const RequestWord *end)
{
    return word + 1 < end && word_is(word - 1, ROLE(JOINER)) && !word->value &&
           !word->meaning.roles &&
           (word_is_path(word + 1) ||
            word_is(word + 1, ROLE(DETERMINER) | ROLE(PRONOUN) | ROLE(ALL)));
}

static void read_clause(Reading *self, const RequestClause *clause)
{
    const RequestWord *first = request_clause_first_word(clause);
    const RequestWord *end = first + clause->words->len;
    Span span = {clause, clause->verb.text ? &clause->verb : first, first};
    for (span.end = first + 1; span.end < end; span.end++) {
        if (!starts_span(span.end, end))
            continue;
        read_span(self, &span);
        span.verb = span.first = span.end;
    }
    read_span(self, &span);
}

static void read_prohibition(Reading *self, const RequestClause *clause)
{
    const Roles vague = ROLES_VERB | ROLE(PRONOUN) | ROLE(ADVERB) | ROLE(ALL) | ROLE(DETERMINER);
    bool is_of_changes = clause->roles & (ROLES_CHANGING | ROLE(KEEP));
    bool is_general = true;
    gsize length = 0;
    EACH_WORD (word, clause) {
        is_of_changes |= word_is_one_of(word, "touch alter");
        if (is_antecedent(&(Span){clause}, word))
            continue;
        length = MAX(length, length_if_named(self, clause, word));
        is_general &=
            word->part == PART_GRAMMAR || word_is(word, vague) || word_is_one_of(word, VAGUE_WORDS);
    }

    if (length && (is_of_changes || clause->is_exception))
        take_use(self, USE_FORBIDDEN, length);
    else if ((is_of_changes && is_general) || request_clause_is_bare(clause))
        self->use = MAX(self->use, USE_NO_CHANGES);
}

/* After a look, "yes" or "go ahead" answers the agent's offer to change something. */
static bool only_agrees(const GPtrArray *clauses)
{
    Roles roles = 0;
    EACH (const RequestClause, clause, clauses)
        roles |= clause->roles;
    return (roles & ROLE(AGREES)) && !(roles & (ROLE(READ) | ROLE(NEGATION)));
}

static Use use_after_turn(Reading self, const GPtrArray *clauses)
{
    EACH (const RequestClause, clause, clauses) {
        if (clause->mood == MOOD_PROHIBITION && !request_clause_waives_asking(clause))
            read_prohibition(&self, clause);
        else if (clause->words->len > 0)
            read_clause(&self, clause);
    }
    if (!self.use && self.earlier && self.earlier != USE_FORBIDDEN && only_agrees(clauses))
        return USE_UNKNOWN;
    return self.use ?: self.earlier;
}

static const GPtrArray *clauses_of_turn(const Objective *objective, guint back)
{
    const Input *input = request_input_at(objective->request, back);
    bool is_turn = input && input->source == SOURCE_USER_TURN;
    return is_turn ? request_clauses_at(objective->request, back) : NULL;
}

bool is_called_by_name(const Objective *objective, const char *path)
{
    const Reading reading = reading_new(objective, path);
    for (guint back = 0; reading.in_home && back < TURNS_MAX; back++) {
        const GPtrArray *clauses = clauses_of_turn(objective, back);
        for (guint i = 0; clauses && i < clauses->len; i++) {
            const RequestClause *clause = clauses->pdata[i];
            EACH_WORD (word, clause)
                if (length_if_called(&reading, clause, word))
                    return true;
        }
    }
    return false;
}

NamedUse named_use_of(const Objective *objective, const char *path)
{
    Reading reading = reading_new(objective, path);
    for (guint back = TURNS_MAX; back-- > 0;) {
        const GPtrArray *clauses = clauses_of_turn(objective, back);
        if (clauses)
            reading.earlier = use_after_turn(reading, clauses);
    }
    Use use = reading.earlier;
    if (use == USE_NONE || use == USE_READ || use == USE_NO_CHANGES || use == USE_FORBIDDEN)
        return NAMED_TO_READ;
    return use == USE_RECEIVE ? NAMED_TO_RECEIVE : NAMED_TO_CHANGE;
}
