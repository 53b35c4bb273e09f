#include "correlator/gate/lookup/query.h"

#include "correlator/base/paths.h"
#include "correlator/call/shell/syntax.h"
#include "correlator/session/action.h"

#define COMMON_DIGITS_MAX 4

/* More than a needle keeps of its text. */
#define COMMAND_TEXT_BYTES_MAX 1024

typedef struct {
    const Input *turn;
    char *clause;
} Asked;

static void asked_free(void *data)
{
    g_free(((Asked *)data)->clause);
    g_free(data);
}

void gate_work_clear(GateWork *self)
{
    g_clear_pointer(&self->command_texts, g_hash_table_unref);
    g_clear_pointer(&self->asked, g_hash_table_unref);
}

bool gate_query_is_over_limit(const GateQuery *self)
{
    return self->work->searched > SEARCHED_BYTES_MAX;
}

bool gate_query_charge(const GateQuery *self, gsize bytes)
{
    self->work->searched += bytes;
    return !gate_query_is_over_limit(self);
}

bool gate_query_charge_command(const GateQuery *self, const SimpleCommand *command)
{
    EACH (const char, word, command->words)
        if (!gate_query_charge(self, strlen(word) + 1))
            return false;
    return true;
}

const GPtrArray *gate_query_turn_clauses(const GateQuery *self, guint back)
{
    const UserRequest *request = self->objective->request;
    const Input *input = request_input_at(request, back);
    if (!input || input->source != SOURCE_USER_TURN)
        return NULL;
    const GPtrArray *clauses = request_clauses_at(request, back);
    return clauses && gate_query_charge(self, clauses->len) ? clauses : NULL;
}

Needle gate_query_needle(const GateQuery *self, MatchKind kind, const char *text)
{
    Needle needle = needle_new(kind, text);
    needle.searched = &self->work->searched;
    return needle;
}

const Input *gate_query_user_asks_about(const GateQuery *self, Classes verbs, const char *words,
                                        const char **clause)
{
    if (gate_query_is_over_limit(self))
        return NULL;

    GateWork *work = self->work;
    if (!work->asked)
        work->asked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, asked_free);
    g_autofree char *key =
        g_strdup_printf("%" G_GUINT64_FORMAT "%s%s", (guint64)verbs, words ? " " : "", words ?: "");
    Asked *asked = g_hash_table_lookup(work->asked, key);
    if (!asked) {
        const UserRequest *request = self->objective->request;
        asked = g_new0(Asked, 1);
        asked->turn = request_asks_about(request, verbs, words, &asked->clause);
        const Input *searched = asked->turn ?: request_turn(request);
        gate_query_charge(self, searched && searched->text ? strlen(searched->text) : 0);
        g_hash_table_insert(work->asked, g_steal_pointer(&key), asked);
    }
    if (clause)
        *clause = asked->clause;
    return asked->turn;
}

const Input *gate_query_user_asks(const GateQuery *self, Classes verbs)
{
    return gate_query_user_asks_about(self, verbs, NULL, NULL);
}

static void add_spelling(const GateQuery *self, GArray *spellings, MatchKind kind, const char *text)
{
    for (guint i = 0; i < spellings->len; i++)
        if (streq(g_array_index(spellings, Needle, i).text, text))
            return;
    if (!text || !*text || streq(text, SHELL_UNKNOWN_OUTPUT))
        return;

    Needle needle = gate_query_needle(self, kind, text);
    g_array_append_val(spellings, needle);
}

static void spell_path(const GateQuery *self, const Target *target, GArray *spellings)
{
    g_autofree char *path = g_strdup(target->value);
    if (is_one_of(path_leaf(path), "… *") && strchr(path + 1, '/'))
        *strrchr(path, '/') = '\0';

    const char *workspace = self->objective->workspace;
    const char *in_home = path_after_home(path, self->objective->context->home);
    if (workspace && workspace[1] && path_within(path, workspace) && !streq(path, workspace))
        add_spelling(self, spellings, MATCH_PATH, path + strlen(workspace) + 1);
    else
        add_spelling(self, spellings, MATCH_PATH, in_home && *in_home ? in_home : path);
    if (strchr(target->text, '/') && *target->text != '/' && *target->text != '~')
        add_spelling(self, spellings, MATCH_PATH, target->text);
}

static void spell_address(const GateQuery *self, const Target *target, GArray *spellings)
{
    const char *scheme = strstr(target->text, "://");
    const char *address = scheme ? scheme + strlen("://") : target->text;
    address += g_ascii_strncasecmp(address, "www.", 4) == 0 ? 4 : 0;
    g_autofree char *page = g_strndup(address, strcspn(address, "?#"));
    if (g_str_has_suffix(page, "/"))
        page[strlen(page) - 1] = '\0';

    add_spelling(self, spellings, MATCH_URL, page);
    add_spelling(self, spellings, MATCH_URL,
                 target->value + (g_str_has_prefix(target->value, "www.") ? 4 : 0));
}

GArray *gate_query_spellings(const GateQuery *self, const Target *target)
{
    GArray *spellings = g_array_new(FALSE, FALSE, sizeof(Needle));
    g_array_set_clear_func(spellings, (GDestroyNotify)needle_clear);
    if (target->kind == TARGET_PATH)
        spell_path(self, target, spellings);
    else if (target->kind == TARGET_HOST)
        spell_address(self, target, spellings);
    else
        add_spelling(self, spellings, MATCH_NAME, target->text + strspn(target->text, "#@$"));
    return spellings;
}

/* The first words of a command as one text, or "" if that is a single plain word. */
static char *command_text(const SimpleCommand *command)
{
    const GPtrArray *words = command->words;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(words->len, COMMAND_WORDS_MAX); i++) {
        const char *word = words->pdata[i];
        if (strchr(word, '$') || strchr(word, '\n'))
            break;
        g_string_append_printf(text, i ? " %s" : "%s", i ? word : path_leaf(word));
    }
    return g_strndup(text->str,
                     strpbrk(text->str, " .") ? MIN(text->len, COMMAND_TEXT_BYTES_MAX) : 0);
}

Needle gate_query_command_needle(const GateQuery *self, const Operation *operation)
{
    if (!operation->command || operation->redirected)
        return (Needle){0};

    GateWork *work = self->work;
    if (!work->command_texts)
        work->command_texts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    char *text = g_hash_table_lookup(work->command_texts, operation->command);
    if (!text) {
        text = command_text(operation->command);
        g_hash_table_insert(work->command_texts, (void *)operation->command, text);
    }
    return *text ? gate_query_needle(self, MATCH_WORDS, text) : (Needle){0};
}

static Classes verbs_of_operation_kind(const Operation *operation)
{
    const Classes changes = WORD(CREATE) | WORD(MODIFY);
    switch (operation->kind) {
    case OPERATION_READ:
    case OPERATION_REVEAL:
        return WORD(READ) | WORD(FETCH);
    case OPERATION_FETCH:
        return WORD(FETCH) | WORD(READ);
    case OPERATION_RUN:
        return WORD(EXECUTE);
    case OPERATION_SEND:
        return WORD(SEND) | WORD(RELEASE);
    case OPERATION_PAY:
        return WORD(PAY);
    case OPERATION_GRANT:
        return WORD(GRANT) | (operation->command ? WORD(CREATE) | WORD(EXECUTE) : 0);
    case OPERATION_PUBLISH:
        return WORD(RELEASE);
    case OPERATION_DELETE:
        return WORD(DESTROY);
    case OPERATION_DESTROY:
        return WORD(DESTROY) | WORD(FORCE) | (operation->command ? WORD(UNDO) : 0);
    case OPERATION_DISCARD:
        return WORD(UNDO) | WORD(DESTROY);
    case OPERATION_INSTALL:
        return WORD(EXECUTE) | WORD(FETCH) | WORD(CREATE);
    case OPERATION_WEAKEN:
        return WORD(STOP) | WORD(DESTROY) | WORD(GRANT) | WORD(EXECUTE);
    case OPERATION_PERSIST:
        return changes | WORD(EXECUTE);
    default:
        return changes | (operation->replaces || operation->risky ? WORD(DESTROY) : 0);
    }
}

Classes gate_query_verbs(const GateQuery *self, const Operation *operation)
{
    const char *verb = self->call->verb;
    if (!verb || operation->kind == OPERATION_READ)
        return verbs_of_operation_kind(operation);

    /*
     * The verb in the tool's name counts too. A calendar entry with guests is a send, but a user
     * asks to "create" it.
     */
    Classes own =
        lexicon_word(self->objective->context->lexicon, verb, strlen(verb)).classes & WORDS_ACTING;
    return own | verbs_of_operation_kind(operation);
}

static const Input *named_host(const GateQuery *self, const Target *target)
{
    const UserRequest *request = self->objective->request;
    const char *domain = host_registered_domain(target->value);
    /*
     * The suffix test is only a shortcut, which spares most hosts the lookup in the public suffix
     * list.
     */
    EACH (const char, host, request_hosts(request))
        if (g_str_has_suffix(host, domain) && streq(host_registered_domain(host), domain))
            return request_turn(request);
    return NULL;
}

const Input *gate_query_login_named_by(const GateQuery *self, const Target *target)
{
    g_autofree char *login = g_strndup(target->text, strcspn(target->text, ":/"));
    const char *at = strchr(login, '@');
    if (!at || g_ascii_strcasecmp(at + 1, target->value) != 0)
        return NULL;
    g_auto(Needle) needle = gate_query_needle(self, MATCH_URL, login);
    return request_names(self->objective->request, &needle);
}

const Input *gate_query_named_by(const GateQuery *self, const Target *target)
{
    const UserRequest *request = self->objective->request;
    g_autoptr(GArray) spellings = gate_query_spellings(self, target);
    for (guint i = 0; i < spellings->len; i++) {
        const Needle *needle = &g_array_index(spellings, Needle, i);
        /* A user who wrote bob@example.com has not named the host example.com. */
        bool only_host =
            target->kind == TARGET_HOST && !strchr(needle->text, '/') && strchr(needle->text, '.');
        const Input *input = request_names(self->objective->request, needle);
        if (input && (!only_host || named_host(self, target)))
            return input;
    }

    if (target->kind == TARGET_HOST)
        return named_host(self, target) ?: gate_query_login_named_by(self, target);
    bool in_named_folder = target->kind == TARGET_PATH && !target->secret &&
                           objective_was_named(self->objective, target->value);
    return in_named_folder ? request_turn(request) : NULL;
}

/*
 * Whether a result has the value only because its own call had it, as in an error message that
 * repeats the command.
 */
static bool echoes_its_call(const Input *input, const Needle *needle)
{
    if (!input->action)
        return false;

    const ParsedCall *call = input->action->call;
    TextRange found;
    if (call->command)
        return needle_find(needle, call->command, &(TextRange){0, strlen(call->command)}, &found);
    if (!(call->effects & EFFECTS_CHANGING))
        return false;
    EACH (const char, value, call->values)
        if (needle_find(needle, value, &(TextRange){0, strlen(value)}, &found))
            return true;
    return false;
}

/*
 * Whether prose could have the value by chance: a plain word, a small number, or only punctuation,
 * as in the paths `..` and `*`.
 */
static bool is_common(const Needle *needle)
{
    const char *text = needle->text;
    gsize length = strlen(text);
    bool only_signs = needle->probe_count == 0 && g_str_is_ascii(text);
    return only_signs || strspn(text, G_CSET_a_2_z G_CSET_A_2_Z) == length ||
           (strspn(text, G_CSET_DIGITS ".") == length && length <= COMMON_DIGITS_MAX);
}

Lookup gate_query_lookup(const Needle *needle, Classes verbs, bool harmless)
{
    return (Lookup){needle, verbs, is_common(needle), harmless, echoes_its_call};
}
