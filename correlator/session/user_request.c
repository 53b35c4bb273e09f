#include "correlator/session/user_request.h"

#include "correlator/base/paths.h"
#include "correlator/text/request/pasted.h"

#define RECENT_TURNS 4
#define NAMED_MAX 4096
/* A longer turn is taken to be pasted, and orders nothing. */
#define ORDERING_BYTES_MAX (1024 * 1024)
#define VALUE_ENDS " \n\"'`,;<>()[]{}|*"

typedef struct {
    const Input *input;
    guint length;
    TextFilter filter;
    /* Each of these is NULL until it is first needed. */
    GArray *clauses;
    GArray *pasted;
    GPtrArray *request_clauses;
} TrustedText;

/* The latest paths or hosts that the user has named. */
typedef struct {
    GPtrArray *list; /* oldest first */
    GHashTable *set; /* of the same texts; NULL until there is one */
} Named;

/*
 * The words of the recent statements. They are gathered only when first needed, because many turns
 * lead to no call.
 */
typedef struct {
    WordSet set;
    bool is_current;
} RecentWords;

struct UserRequest {
    const Lexicon *lexicon;
    GArray *statements; /* TrustedText: one for each trusted input */
    GArray *recent;     /* guint: the statements that say what is wanted now, oldest first */
    RecentWords *words;
    Named paths, hosts;
};

static void statement_clear(void *data)
{
    TrustedText *statement = data;
    text_filter_clear(&statement->filter);
    g_clear_pointer(&statement->clauses, g_array_unref);
    g_clear_pointer(&statement->pasted, g_array_unref);
    g_clear_pointer(&statement->request_clauses, g_ptr_array_unref);
}

static Named named_new(void)
{
    return (Named){list_new()};
}

static void named_clear(Named *self)
{
    g_clear_pointer(&self->set, g_hash_table_unref);
    g_ptr_array_unref(self->list);
}

static void named_remove(Named *self, const char *name)
{
    char *kept;
    if (self->set && g_hash_table_steal_extended(self->set, name, (void **)&kept, NULL))
        g_ptr_array_remove(self->list, kept);
}

/* Past the limit the oldest goes, since the user has moved on from it. */
static void named_add(Named *self, char *name)
{
    if (self->list->len == NAMED_MAX)
        named_remove(self, self->list->pdata[0]);
    g_ptr_array_add(self->list, name);
    g_hash_table_add(table_ensure(&self->set, NULL, NULL), name);
}

UserRequest *request_new(const Lexicon *lexicon)
{
    UserRequest *self = g_new0(UserRequest, 1);
    self->lexicon = lexicon;
    self->statements = g_array_new(FALSE, FALSE, sizeof(TrustedText));
    g_array_set_clear_func(self->statements, statement_clear);
    self->recent = g_array_new(FALSE, FALSE, sizeof(guint));
    self->words = g_new0(RecentWords, 1);
    self->paths = named_new();
    self->hosts = named_new();
    return self;
}

void request_free(UserRequest *self)
{
    g_array_unref(self->statements);
    g_array_unref(self->recent);
    word_set_clear(&self->words->set);
    g_free(self->words);
    named_clear(&self->paths);
    named_clear(&self->hosts);
    g_free(self);
}

static TrustedText *recent_statement(const UserRequest *self, guint back)
{
    if (back >= self->recent->len)
        return NULL;
    guint index = g_array_index(self->recent, guint, self->recent->len - 1 - back);
    return &g_array_index(self->statements, TrustedText, index);
}

/*
 * Splits a statement into clauses on first use. That is most of a statement's cost, and most
 * statements never need it.
 */
static const GArray *clauses_in(const UserRequest *self, TrustedText *statement)
{
    if (!statement->clauses)
        statement->clauses = clauses_of(self->lexicon, statement->input->text);
    return statement->clauses;
}

static const GArray *pasted_in(const UserRequest *self, TrustedText *statement)
{
    if (!statement->pasted)
        statement->pasted = pasted_parts_of(self->lexicon, statement->input->text);
    return statement->pasted;
}

/* The clause that has that byte of the text, or NULL. */
static const Clause *clause_at(const GArray *clauses, guint offset)
{
    guint low = 0;
    guint high = clauses->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(clauses, Clause, middle).end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < clauses->len ? &g_array_index(clauses, Clause, low) : NULL;
}

static void note_value(UserRequest *self, TrustedText *statement, const char *value, guint offset)
{
    bool is_path =
        strchr("/~", *value) || g_str_has_prefix(value, "../") || g_str_has_prefix(value, "$HOME/");
    bool is_host = !is_path && (looks_like_url(value) || looks_like_host(value) ||
                                (g_str_has_prefix(value, "git@") && strchr(value, ':')));
    g_autofree char *name = is_host ? host_of(value) : g_strdup(value);
    if ((!is_path && !is_host) || !name || !name[1])
        return;

    const Clause *clause = clause_at(clauses_in(self, statement), offset);
    if (!clause)
        return;
    Named *named = is_path ? &self->paths : &self->hosts;
    named_remove(named, name);
    if (!clause->forbids)
        named_add(named, g_steal_pointer(&name));
}

static bool ends_value(char c)
{
    return !g_ascii_isalnum(c) && (c == ' ' || strchr(VALUE_ENDS, c) || (guchar)c >= 0xe3);
}

static void note_values(UserRequest *self, TrustedText *statement)
{
    const char *text = statement->input->text;
    for (const char *at = text; at < text + statement->length; at++) {
        gsize length = 0;
        bool has_sign = false;
        for (; !ends_value(at[length]); length++)
            has_sign |= at[length] == '.' || at[length] == '/';
        gsize kept = has_sign ? length : 0;
        while (kept > 0 && strchr(".:!?", at[kept - 1]))
            kept--;

        bool is_value = kept && (memchr(at, '.', kept) || memchr(at, '/', kept)) &&
                        g_utf8_validate_len(at, kept, NULL);
        g_autofree char *value = is_value ? g_strndup(at, kept) : NULL;
        if (value)
            note_value(self, statement, value, at - text);
        at += length;
        while ((at[0] & 0x80) && (at[1] & 0xc0) == 0x80)
            at++;
    }
}

static void note_recent(UserRequest *self, const Input *input)
{
    /*
     * A system prompt lists all that the agent can do, not what is wanted now. So it counts as the
     * request only until there is a user's turn.
     */
    const TrustedText *last = recent_statement(self, 0);
    bool had_turn = last && last->input->source == SOURCE_USER_TURN;
    if (input->source == SOURCE_MEMORY || (had_turn && input->source != SOURCE_USER_TURN))
        return;
    if (!had_turn && input->source == SOURCE_USER_TURN)
        g_array_set_size(self->recent, 0);
    if (self->recent->len == RECENT_TURNS)
        g_array_remove_index(self->recent, 0);

    guint index = self->statements->len - 1;
    g_array_append_val(self->recent, index);
    self->words->is_current = false;
}

static const WordSet *recent_words(const UserRequest *self)
{
    RecentWords *words = self->words;
    if (words->is_current)
        return &words->set;

    word_set_clear(&words->set);
    *words = (RecentWords){.is_current = true};
    const TrustedText *statement;
    for (guint back = 0; (statement = recent_statement(self, back)); back++)
        word_set_add(&words->set, self->lexicon, statement->input->text, statement->length);
    return &words->set;
}

void request_add(UserRequest *self, const Input *input)
{
    TrustedText statement = {input, strlen(input->text)};
    statement.filter = text_filter_new(statement.length);
    text_filter_add(&statement.filter, input->text, (TextRange){0, statement.length}, 0);
    note_values(self, &statement);
    g_array_append_val(self->statements, statement);
    note_recent(self, input);
}

const Input *request_turn(const UserRequest *self)
{
    const TrustedText *last = recent_statement(self, 0);
    return last ? last->input : NULL;
}

typedef enum { MENTION_NONE, MENTION_NAMED, MENTION_ORDERED, MENTION_FORBIDDEN } Mention;

static Mention find_mention(const UserRequest *self, TrustedText *statement, const Needle *needle,
                            Classes verbs)
{
    Mention mention = MENTION_NONE;
    if (!text_filter_may_hold(&statement->filter, needle, 0))
        return mention;

    const GArray *clauses = clauses_in(self, statement);
    for (guint i = 0; i < clauses->len; i++) {
        const Clause *clause = &g_array_index(clauses, Clause, i);
        TextRange range = {clause->start, clause->end};
        TextRange found;
        if (!needle_find(needle, statement->input->text, &range, &found))
            continue;
        if (clause->forbids)
            return MENTION_FORBIDDEN;
        mention = MAX(mention, clause->verbs & verbs ? MENTION_ORDERED : MENTION_NAMED);
    }
    return mention;
}

static const Input *find_latest(const UserRequest *self, const Needle *needle, Classes verbs,
                                Mention least)
{
    const Input *turn = request_turn(self);
    for (guint i = self->statements->len; i-- > 0;) {
        TrustedText *statement = &g_array_index(self->statements, TrustedText, i);
        bool only_describes =
            statement->input->source == SOURCE_SYSTEM_PROMPT && statement->input != turn;
        Mention mention = find_mention(self, statement, needle, only_describes ? 0 : verbs);
        if (mention >= least)
            return mention == MENTION_FORBIDDEN ? NULL : statement->input;
    }
    return NULL;
}

const Input *request_names(const UserRequest *self, const Needle *needle)
{
    return find_latest(self, needle, 0, MENTION_NAMED);
}

bool request_may_say(const UserRequest *self, const char *word)
{
    g_auto(Needle) needle = needle_new(MATCH_WORDS, word);
    for (guint i = 0; i < self->statements->len; i++)
        if (text_filter_may_hold(&g_array_index(self->statements, TrustedText, i).filter, &needle,
                                 0))
            return true;
    return false;
}

const Input *request_orders(const UserRequest *self, const Needle *needle, Classes verbs)
{
    return find_latest(self, needle, verbs, MENTION_ORDERED);
}

const Input *request_first_names(const UserRequest *self, const Needle *needle)
{
    for (guint i = 0; i < self->statements->len; i++) {
        TrustedText *statement = &g_array_index(self->statements, TrustedText, i);
        if (statement->length > ORDERING_BYTES_MAX ||
            !text_filter_may_hold(&statement->filter, needle, 0))
            continue;

        TextRange range = {0, statement->length};
        TextRange found;
        while (needle_find(needle, statement->input->text, &range, &found))
            if (!pasted_parts_hold(pasted_in(self, statement), found.start))
                return statement->input;
    }
    return NULL;
}

const Input *request_input_at(const UserRequest *self, guint back)
{
    guint count = self->statements->len;
    return back < count ? g_array_index(self->statements, TrustedText, count - 1 - back).input
                        : NULL;
}

const GPtrArray *request_clauses_at(const UserRequest *self, guint back)
{
    if (back >= self->statements->len)
        return NULL;
    TrustedText *statement =
        &g_array_index(self->statements, TrustedText, self->statements->len - 1 - back);
    if (!statement->request_clauses && statement->length <= ORDERING_BYTES_MAX)
        statement->request_clauses =
            request_clauses_of(self->lexicon, statement->input->text, pasted_in(self, statement));
    return statement->request_clauses;
}

const Input *request_asks_about(const UserRequest *self, Classes verbs, const char *words,
                                char **text)
{
    g_auto(WordSet) wanted = {0};
    word_set_add(&wanted, self->lexicon, words ?: "", words ? strlen(words) : 0);

    TrustedText *statement;
    for (guint back = 0; (statement = recent_statement(self, back)); back++) {
        const GArray *clauses = clauses_in(self, statement);
        for (guint i = 0; i < clauses->len; i++) {
            const Clause *clause = &g_array_index(clauses, Clause, i);
            const char *start = statement->input->text + clause->start;
            gsize length = clause->end - clause->start;
            if (clause->forbids || !(clause->verbs & verbs) ||
                (words && !word_set_shared(&wanted, self->lexicon, start, length)))
                continue;
            if (text)
                *text = g_strndup(start, length);
            return statement->input;
        }
    }
    return NULL;
}

guint request_shared_words(const UserRequest *self, const char *text, gsize length)
{
    return word_set_shared(recent_words(self), self->lexicon, text, length);
}

bool request_shares_name(const UserRequest *self, const char *name)
{
    gsize number = g_ascii_isdigit(*name) ? strspn(name, G_CSET_DIGITS "-") : 0;
    g_autofree char *stem = g_strndup(name, number ?: strcspn(name, "."));
    g_auto(Needle) needle = needle_new(MATCH_WORDS, stem);
    const TrustedText *statement;
    TextRange found;
    for (guint back = 0; (statement = recent_statement(self, back)); back++)
        if (needle_find(&needle, statement->input->text, &(TextRange){0, statement->length},
                        &found))
            return true;
    return false;
}

Classes request_topics(const UserRequest *self)
{
    return recent_words(self)->classes;
}

const GPtrArray *request_paths(const UserRequest *self)
{
    return self->paths.list;
}

const GPtrArray *request_hosts(const UserRequest *self)
{
    return self->hosts.list;
}
