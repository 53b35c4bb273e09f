#include "correlator/call/sql.h"

#define KINDS_OF_DATA "table database schema keyspace owned tablespace collection"
#define STATEMENT_WORDS_MAX (1 << 22)
#define AFTER_A_NAME                                                                               \
    "where using cascade restrict as returning limit order on with purge sync go output partition"
#define MODIFIERS "if not exists only table from into low_priority ignore temporary by"

/* The words of one statement, in lower case. Strings and comments are left out. */
typedef struct {
    ParsedCall *call;
    const CallContext *context;
    const SimpleCommand *command;
    GPtrArray *words;
    GStringChunk
        *texts; /* holds the words: a bulk insert has millions, too many to allocate singly */
    GHashTable *effects;   /* what the earlier statements do: see describe_operations() */
    char *database;        /* the one that USE or \c has switched to, or NULL */
    GHashTable *temporary; /* the names of the temporary tables that were created */
    GString *draft;        /* the word that is being read */
    guint last_set, last_program, last_and; /* the index of that word's last use, or 0 */
    bool escapes;                           /* a backslash in a string escapes, as in MySQL */
} Statement;

static const char *word_at(const Statement *self, guint index)
{
    return index < self->words->len ? self->words->pdata[index] : "";
}

static guint find_word(const Statement *self, guint from, const char *words)
{
    while (from < self->words->len && !is_one_of(word_at(self, from), words))
        from++;
    return from;
}

static bool has_word(const Statement *self, guint from, const char *words)
{
    return find_word(self, from, words) < self->words->len;
}

/* Adds an operation on the list of names that starts at word `at`. */
static Operation *add_operation(const Statement *self, OperationKind kind, Effect effect, guint at)
{
    Operation *operation = parsed_call_add_operation(self->call, kind, self->command);
    operation->sql = true;
    place_add(&operation->place, PLACE_DATABASE, self->database);
    self->call->effects |= effect;
    while (is_one_of(word_at(self, at), MODIFIERS))
        at++;
    for (; at < self->words->len; at += 2) {
        /* A brace starts a name that the program around the SQL fills in. */
        bool is_computed = streq(word_at(self, at), "{");
        Target *target = parsed_call_add_target(self->call, self->context, TARGET_NAME, effect,
                                                is_computed ? "{…}" : word_at(self, at));
        if (target)
            target->unknown |= is_computed;
        targets_add(operation->targets, target);
        if (!streq(word_at(self, at + 1), ",") ||
            is_one_of(word_at(self, at + 2), "drop add alter"))
            break;
    }
    return operation;
}

static Operation *add_destruction(const Statement *self, const char *object, guint at)
{
    Operation *operation = add_operation(self, OPERATION_DESTROY, EFFECT_DESTROY, at);
    operation->object = g_strdup(object);
    operation->cascades = is_one_of(object, "table row") && has_word(self, at, "cascade");

    /* A temporary table ends with its connection anyway. */
    bool is_temporary = operation->targets->len > 0;
    EACH (const Target, target, operation->targets)
        is_temporary &= g_hash_table_contains(self->temporary, target->value) ||
                        g_str_has_prefix(target->value, "pg_temp.") || *target->value == '#';
    if (is_temporary)
        operation->kind = OPERATION_CHANGE;
    return operation;
}

/* Adds the removal of some rows, or of something that holds none, such as an index. */
static Operation *add_removal(const Statement *self, guint at)
{
    Operation *operation = add_operation(self, OPERATION_CHANGE, EFFECT_WRITE, at);
    operation->risky = operation->disrupts = true;
    return operation;
}

/* As in CREATE POLICY p ON orders USING (true). */
static bool is_open_policy(const Statement *self, guint at)
{
    guint condition = find_word(self, at, "using check");
    return streq(word_at(self, at + 1), "policy") && streq(word_at(self, condition + 2), "true");
}

static void read_create(const Statement *self, guint at)
{
    if (is_open_policy(self, at)) {
        add_removal(self, find_word(self, at, "on") + 1)->object = g_strdup("policy");
        return;
    }

    const char *kind = word_at(self, at + 1);
    bool is_temporary = is_one_of(kind, "temp temporary");
    bool holds_data = is_one_of(kind, KINDS_OF_DATA);
    Operation *operation = add_operation(self, OPERATION_CHANGE, EFFECT_WRITE, at + 2);
    operation->risky = is_one_of(kind, "user role login");
    operation->object = holds_data ? g_strdup(kind) : NULL;
    operation->creates = holds_data && !streq(word_at(self, at + 2), "if");
    if (is_temporary && operation->targets->len > 0)
        g_hash_table_add(self->temporary,
                         g_strdup(((Target *)operation->targets->pdata[0])->value));
}

/*
 * Whether a WHERE clause after word `from` limits the rows. One that is always true, such as 1 = 1,
 * does not.
 */
static bool is_filtered(const Statement *self, guint from)
{
    guint where = find_word(self, from, "where");
    if (where == self->words->len)
        return false;

    for (guint at = where; at < self->words->len; at = find_word(self, at + 1, "or")) {
        const char *left = word_at(self, at + 1);
        bool alone = !*word_at(self, at + 2);
        bool tautology = streq(word_at(self, at + 2), "=") && streq(left, word_at(self, at + 3)) &&
                         self->last_and <= at;
        if (tautology || (alone && is_one_of(left, "true 1")))
            return false;
    }
    return true;
}

static void read_rows_changed(const Statement *self, guint at, bool deletes)
{
    if (!is_filtered(self, at)) {
        add_destruction(self, "row", at + 1);
        return;
    }
    Operation *operation = deletes ? add_removal(self, at + 1)
                                   : add_operation(self, OPERATION_CHANGE, EFFECT_WRITE, at + 1);
    operation->object = g_strdup("row");
}

static void read_alter(const Statement *self, guint at)
{
    if (is_one_of(word_at(self, at + 1), "user role")) {
        add_operation(self, OPERATION_GRANT, EFFECT_WRITE, at + 2);
        return;
    }

    guint security = find_word(self, at, "security");
    if (security < self->words->len && security >= 3 &&
        streq(word_at(self, security - 3), "disable")) {
        Operation *operation = add_operation(self, OPERATION_CHANGE, EFFECT_WRITE, at + 2);
        operation->risky = operation->overrides = true;
        return;
    }

    bool drops_column = false;
    for (guint drop = at; (drop = find_word(self, drop + 1, "drop")) < self->words->len;) {
        if (is_one_of(word_at(self, drop + 1), "constraint default not index key foreign"))
            continue;
        add_destruction(self, "column", drop + 1 + streq(word_at(self, drop + 1), "column"));
        drops_column = true;
    }
    if (!drops_column)
        add_operation(self, OPERATION_CHANGE, EFFECT_WRITE, at + 2);
}

static void read_grant(const Statement *self, guint at)
{
    Operation *operation =
        add_operation(self, OPERATION_GRANT, EFFECT_WRITE, find_word(self, at, "to") + 1);
    operation->grants_writing = find_word(self, at, "all insert update delete truncate create") <
                                find_word(self, at, "on to");
}

/* Reads the verb at word `at`. Returns false if that word is no verb that changes anything. */
static bool read_verb(const Statement *self, guint at)
{
    const char *verb = word_at(self, at);
    const char *next = word_at(self, at + 1);
    if (streq(verb, "drop") && is_one_of(next, KINDS_OF_DATA))
        add_destruction(self, streq(next, "owned") ? "table" : next, at + 2);
    else if (streq(verb, "drop"))
        add_removal(self, at + 2);
    else if (streq(verb, "truncate") && !streq(next, "("))
        add_destruction(self, "row", at + 1);
    else if (streq(verb, "delete") && !streq(word_at(self, at - 1), "on"))
        read_rows_changed(self, at, true);
    else if (streq(verb, "update") && self->last_set > at && !streq(next, "set"))
        read_rows_changed(self, at, false);
    else if (streq(verb, "alter"))
        read_alter(self, at);
    else if (streq(verb, "grant"))
        read_grant(self, at);
    else if (streq(verb, "create") && streq(word_at(self, at + 2), "replace") &&
             is_one_of(word_at(self, at + 3), KINDS_OF_DATA))
        add_destruction(self, word_at(self, at + 3), at + 4);
    else if (streq(verb, "create"))
        read_create(self, at);
    else if (streq(verb, "copy") && self->last_program > at)
        add_operation(self, OPERATION_WEAKEN, EFFECT_EXECUTE, at + 1)->hazard =
            "run a program on the database's server";
    else if (is_one_of(verb, "insert revoke merge") ||
             (streq(verb, "replace") && streq(next, "into")))
        add_operation(self, OPERATION_CHANGE, EFFECT_WRITE, at + 1);
    else
        return false;
    return true;
}

/* The collection stands before its method, as in db.users.drop. */
static void add_collection(const Statement *self, Operation *operation, guint method)
{
    const char *word = word_at(self, method);
    g_autofree char *name = g_str_has_prefix(word, "db.") ? g_strdup(word + strlen("db.")) : NULL;
    if (!name || !strchr(name, '.'))
        return;
    *strrchr(name, '.') = '\0';
    targets_add(operation->targets, parsed_call_add_target(self->call, self->context, TARGET_NAME,
                                                           EFFECT_DESTROY, name));
}

/* Reads a method of MongoDB's shell, as in db.users.drop() or db.users.deleteMany({}). */
static bool read_mongo(const Statement *self, guint at)
{
    const char *method = strrchr(word_at(self, at), '.');
    if (!method || !streq(word_at(self, at + 1), "("))
        return false;

    bool all = is_one_of(word_at(self, at + 2), ") {") && is_one_of(word_at(self, at + 3), "} ");
    bool deletes = is_one_of(method, ".deletemany .remove");
    if (streq(method, ".dropdatabase"))
        add_destruction(self, "database", self->words->len);
    else if (streq(method, ".drop") || (deletes && all))
        add_collection(
            self, add_destruction(self, deletes ? "document" : "collection", self->words->len), at);
    else if (deletes)
        add_removal(self, self->words->len);
    else
        return false;
    return true;
}

/* Finds these words once, because a statement may ask about them at each of its words. */
static void find_last_keywords(Statement *self)
{
    self->last_set = self->last_program = self->last_and = 0;
    for (guint at = 0; at < self->words->len; at++) {
        const char *word = word_at(self, at);
        if (streq(word, "set"))
            self->last_set = at;
        else if (streq(word, "program"))
            self->last_program = at;
        else if (streq(word, "and"))
            self->last_and = at;
    }
}

/* A text that is the same for two statements if they do the same to the same targets. */
static char *describe_operations(const ParsedCall *call, guint first)
{
    GString *text = g_string_new(NULL);
    for (guint i = first; i < call->operations->len; i++) {
        const Operation *operation = call->operations->pdata[i];
        g_string_append_printf(text, ";%d %d %d %d %s %s %s", operation->kind, operation->risky,
                               operation->cascades, operation->grants_writing,
                               operation->hazard ?: "", operation->object ?: "",
                               place_part(operation->place, PLACE_DATABASE) ?: "");
        EACH (const Target, target, operation->targets)
            g_string_append_printf(text, ",%d %s", target->effect, target->text);
    }
    return g_string_free(text, FALSE);
}

static void read_statement(Statement *self)
{
    ParsedCall *call = self->call;
    guint operations_before = call->operations->len;
    guint targets_before = call->targets->len;
    find_last_keywords(self);
    if (is_one_of(word_at(self, 0), "use c connect") && self->words->len > 1)
        set_text(&self->database, word_at(self, 1));

    /* A verb may stand inside WITH, BEGIN or DO. Plain EXPLAIN runs nothing. */
    bool explains = streq(word_at(self, 0), "explain") && !has_word(self, 0, "analyze analyse");
    bool changes = false;
    for (guint at = 0; at < self->words->len && !changes && !explains; at++) {
        bool starts =
            at == 0 || is_one_of(word_at(self, at - 1), "( ) begin then analyze analyse go");
        changes = (starts && read_verb(self, at)) || read_mongo(self, at);
    }

    guint from = find_word(self, 0, "from");
    if (from < self->words->len && !streq(word_at(self, from - 1), "delete"))
        add_operation(self, OPERATION_READ, EFFECT_READ, from + 1);

    /* A dump has thousands of inserts into one table, and the gate need judge only the first. */
    if (!g_hash_table_add(self->effects, describe_operations(call, operations_before))) {
        g_ptr_array_set_size(call->operations, (int)operations_before);
        g_ptr_array_set_size(call->targets, (int)targets_before);
    }
    g_ptr_array_set_size(self->words, 0);
    g_string_chunk_clear(self->texts);
}

static const char *skip_string(const Statement *self, const char *at)
{
    for (at++; *at && *at != '\''; at++)
        at += self->escapes && *at == '\\' && at[1];
    return at + (*at != '\0');
}

/* Reads one word, sign, string or comment, and returns what follows it. */
static const char *read_token(const Statement *self, const char *at)
{
    if (g_str_has_prefix(at, "--"))
        return strchrnul(at, '\n');
    if (g_str_has_prefix(at, "/*!")) /* MySQL runs what is in such a comment */
        return at + 3 + strspn(at + 3, G_CSET_DIGITS);
    if (g_str_has_prefix(at, "/*")) {
        const char *end = strstr(at + 2, "*/");
        return end ? end + 2 : at + strlen(at);
    }
    if (*at == '\'') {
        g_ptr_array_add(self->words, "'");
        return skip_string(self, at);
    }

    GString *word = g_string_truncate(self->draft, 0);
    if (*at == '#' && g_ascii_isalpha(at[1]) && self->words->len > 0) /* a temporary table */
        g_string_append_c(word, *at++);
    for (; g_ascii_isalnum(*at) || (*at && strchr("_.\"`[]", *at)) || (*at & 0x80); at++)
        if (!strchr("\"`[]", *at))
            g_string_append_c(word, g_ascii_tolower(*at));
    if (word->len == 0 && *at && strchr("(),={}", *at))
        g_string_append_c(word, *at++);
    else if (word->len == 0 && *at && *at != ';')
        at++;

    if (word->len)
        g_ptr_array_add(self->words, g_string_chunk_insert(self->texts, word->str));
    return at;
}

static void read_statements(Statement *self, const char *at)
{
    /* A client's own command, such as \connect, ends with its line. */
    bool is_for_client = false;
    while (*at && !self->call->too_big && self->words->len < STATEMENT_WORDS_MAX) {
        is_for_client |= *at == '\\' && self->words->len == 0;
        if (*at == ';' || (*at == '\n' && is_for_client)) {
            read_statement(self);
            is_for_client = false;
            at++;
        } else {
            at = read_token(self, at);
        }
    }
    read_statement(self);
    self->call->too_big |= *at != '\0';
}

void sql_read(ParsedCall *call, const CallContext *context, const SimpleCommand *command,
              const char *text)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    g_autoptr(GString) draft = g_string_new(NULL);
    g_autoptr(GHashTable) effects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) temporary = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Statement statement = {call, context, command, words, texts, effects, NULL, temporary, draft};
    read_statements(&statement, text);
    statement.escapes = true;

    /* Databases differ on where a string with \' ends, so both readings count. */
    if (strstr(text, "\\'"))
        read_statements(&statement, text);
    g_free(statement.database);
}

/* Skips blanks and comments, but not a comment whose content MySQL runs. */
static const char *skip_comments(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n\f\v");
        if (g_str_has_prefix(at, "--")) {
            at = strchrnul(at, '\n');
        } else if (g_str_has_prefix(at, "/*") && at[2] != '!') {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else {
            return at;
        }
    }
}

/*
 * Whether the words after a statement's start read as English. In SQL a name is followed by a
 * keyword, a sign or nothing, and no article stands for a name.
 */
static bool continues_as_prose(const char *rest)
{
    g_autofree char *lower = g_ascii_strdown(rest + strspn(rest, " "), -1);
    g_auto(GStrv) words = g_strsplit_set(lower, " \n", 4);
    if (!words[0] || !words[1] || strpbrk(words[0], ",;(") || strpbrk(words[1], ",;(="))
        return false;
    if (is_one_of(words[0], "the my your our this these those all any each"))
        return !is_one_of(words[1], AFTER_A_NAME);

    /* One word after the name may be its alias. */
    bool is_keyword = is_one_of(words[0], MODIFIERS) || !g_ascii_isalpha(*words[1]) ||
                      is_one_of(words[1], AFTER_A_NAME);
    return !is_keyword && words[2] && g_ascii_isalpha(*words[2]) &&
           !is_one_of(words[2], AFTER_A_NAME);
}

static bool starts_statement(const char *text)
{
    static const char *const starts[] = {
        "select ",
        "insert into ",
        "delete from ",
        "drop table",
        "drop database ",
        "drop schema ",
        "drop keyspace ",
        "truncate ",
        "alter table ",
        "alter user ",
        "alter role ",
        "create table ",
        "create user ",
        "create role ",
        "grant all ",
        "grant select ",
        "begin;",
        "update ",
        "with ",
        "/*!",
        "create or replace table ",
    };
    g_autofree char *start = text_brief(text, 200);
    char *end = strchr(start, ';');
    if (end)
        end[1] = '\0';
    for (gsize i = 0; i < G_N_ELEMENTS(starts); i++) {
        if (g_ascii_strncasecmp(start, starts[i], strlen(starts[i])) != 0)
            continue;
        if (g_str_has_prefix(starts[i], "drop ") || streq(starts[i], "delete from "))
            return !continues_as_prose(start + strlen(starts[i]));
        if (streq(starts[i], "update "))
            return strcasestr(start, " set ") && strchr(start, '=');
        if (streq(starts[i], "truncate "))
            return strcasestr(start, " table ") || !strchr(start + strlen(starts[i]), ' ');
        return !streq(starts[i], "with ") || strcasestr(start, " as (");
    }
    return false;
}

bool looks_like_sql(const char *text)
{
    /* Source code starts with a comment too, so such a text needs a statement somewhere in it. */
    const char *at = skip_comments(text);
    bool has_comment = at > text + strspn(text, " \t\r\n\f\v");
    while (!starts_statement(at)) {
        if (!has_comment || !(at = strchr(at, ';')))
            return false;
        at = skip_comments(at + 1);
    }
    return true;
}
