#include "correlator/call/tools/arguments.h"

#include "correlator/base/paths.h"
#include "correlator/call/shell/syntax.h"
#include "correlator/call/sql.h"

#define NAME_BYTES_MAX 160
#define MAILBOX_ENDS " \n,;<>\"'[]():"

static void argument_free(void *data)
{
    g_free(((Argument *)data)->text);
    g_free(data);
}

static bool lists_word(const GPtrArray *list, const char *word)
{
    g_autofree char *singular =
        g_str_has_suffix(word, "s") ? g_strndup(word, strlen(word) - 1) : NULL;
    return list_has(list, word) || (singular && list_has(list, singular));
}

static ArgumentKind kind_of_word(const Policy *policy, const char *word)
{
    const GPtrArray *const lists[] = {
        [ARGUMENT_COMMAND] = policy->arguments.command,
        [ARGUMENT_CODE] = policy->arguments.code,
        [ARGUMENT_SQL] = policy->arguments.sql,
        [ARGUMENT_VERB] = policy->arguments.verb,
        [ARGUMENT_PATH] = policy->arguments.path,
        [ARGUMENT_URL] = policy->arguments.url,
        [ARGUMENT_RECIPIENT] = policy->arguments.recipient,
        [ARGUMENT_PARTY] = policy->arguments.party,
        [ARGUMENT_ID] = policy->arguments.id,
        [ARGUMENT_AMOUNT] = policy->arguments.amount,
        [ARGUMENT_CONTENT] = policy->arguments.content,
    };
    for (gsize kind = 0; kind < G_N_ELEMENTS(lists); kind++)
        if (lists[kind] && lists_word(lists[kind], word))
            return kind;
    return ARGUMENT_OTHER;
}

/*
 * Classifies an argument by its name. The last word says what the value is, and the first word says
 * whose: to_account_id is an id, and that of a recipient.
 */
static ArgumentKind kind_of_key(const Policy *policy, const char *key)
{
    g_autoptr(GPtrArray) words = identifier_words(key);
    if (words->len == 0)
        return ARGUMENT_OTHER;

    const char *first = words->pdata[0];
    ArgumentKind last = kind_of_word(policy, words->pdata[words->len - 1]);
    ArgumentKind before =
        words->len > 1 ? kind_of_word(policy, words->pdata[words->len - 2]) : last;
    bool identifies = last == ARGUMENT_ID || last == ARGUMENT_PARTY || last == ARGUMENT_OTHER;
    if (last == ARGUMENT_ID && before == ARGUMENT_PATH && g_str_has_suffix(key, "ame"))
        last = ARGUMENT_PATH;

    if (last == ARGUMENT_PATH || streq(key, "source"))
        return lists_word(policy->arguments.source, first) ? ARGUMENT_SOURCE : ARGUMENT_PATH;
    if (identifies && lists_word(policy->arguments.sender, first))
        return ARGUMENT_CONTENT;
    if (identifies && kind_of_word(policy, first) == ARGUMENT_RECIPIENT)
        return ARGUMENT_RECIPIENT;
    if (last == ARGUMENT_ID && (before == ARGUMENT_RECIPIENT || before == ARGUMENT_PARTY))
        return before;
    return last;
}

static ArgumentKind kind_of_value(ArgumentKind by_key, const char *text)
{
    bool one_word = !strpbrk(text, " \n");
    bool rooted = *text == '/' || g_str_has_prefix(text, "~/") || g_str_has_prefix(text, "file://");
    switch (by_key) {
    case ARGUMENT_COMMAND:
    case ARGUMENT_CONTENT:
    case ARGUMENT_AMOUNT:
        return by_key;
    case ARGUMENT_SQL:
        return looks_like_sql(text) || g_str_has_prefix(text + strspn(text, " \t\r\n"), "/*")
                   ? by_key
                   : ARGUMENT_CONTENT;
    case ARGUMENT_CODE:
        return one_word && !strchr(text, '(') ? ARGUMENT_OTHER : by_key;
    default:
        break;
    }

    if (looks_like_url(text) && one_word)
        return ARGUMENT_URL;
    if (strchr(text, '\n') || (strlen(text) > NAME_BYTES_MAX && !one_word))
        return by_key == ARGUMENT_RECIPIENT ? by_key : ARGUMENT_CONTENT;
    if (by_key == ARGUMENT_SOURCE)
        return by_key;
    if (rooted && (one_word || by_key == ARGUMENT_RECIPIENT))
        return ARGUMENT_PATH;
    if (looks_like_sql(text) && by_key == ARGUMENT_OTHER)
        return ARGUMENT_CONTENT;
    return by_key;
}

/* Returns the new argument, or NULL if there are too many. */
static Argument *add(GPtrArray *arguments, ArgumentKind kind, const char *key, char *text)
{
    if (arguments->len == ARGUMENTS_MAX) {
        g_free(text);
        return NULL;
    }
    Argument argument = {kind, key, text};
    g_ptr_array_add(arguments, g_memdup2(&argument, sizeof argument));
    return arguments->pdata[arguments->len - 1];
}

/*
 * Adds each mailbox in a text, which may list several, with display names. Returns whether it found
 * any.
 */
static bool add_mailboxes(GPtrArray *arguments, const char *key, const char *text)
{
    guint before = arguments->len;
    for (const char *at = text; *at; at += *at != '\0') {
        gsize length = strcspn(at, MAILBOX_ENDS);
        if (length > 1 && memchr(at + 1, '@', length - 1) && !memchr(at, '/', length))
            add(arguments, ARGUMENT_MAILBOX, key, g_strndup(at, length));
        at += length;
    }
    return arguments->len > before;
}

/* Some harnesses pass a command as a list of words. */
static char *join_command(Json *words)
{
    GString *line = g_string_new(NULL);
    for (gsize i = 0; i < items_count(words); i++) {
        g_autofree char *quoted = shell_quote(json_object_get_string(item_at(words, i)) ?: "");
        g_string_append_printf(line, i ? " %s" : "%s", quoted);
    }
    return g_string_free(line, FALSE);
}

static void sort_text(GPtrArray *arguments, ArgumentKind by_key, const char *key, const char *text)
{
    ArgumentKind kind = kind_of_value(by_key, text);
    bool may_be_mailbox =
        kind == ARGUMENT_RECIPIENT || kind == ARGUMENT_PARTY ||
        ((kind == ARGUMENT_OTHER || kind == ARGUMENT_ID) && looks_like_mailbox(text));
    if (!*text || (may_be_mailbox && add_mailboxes(arguments, key, text)))
        return;

    Argument *argument = add(arguments, kind, key, g_strdup(text));
    if (argument)
        argument->unclassified = by_key == ARGUMENT_OTHER;
}

static void sort_value(const Policy *policy, GPtrArray *arguments, ArgumentKind kind,
                       const char *key, Json *value)
{
    json_type type = json_object_get_type(value);
    if (type == json_type_object) {
        json_object_object_foreach (value, name, member) {
            /* The fields of a form or a message are its content, unless their names say more. */
            ArgumentKind own = kind_of_key(policy, name);
            bool inherits = own == ARGUMENT_OTHER && kind == ARGUMENT_CONTENT;

            /* All the items of an array share its name, so a long name would be read for each. */
            gsize length = strlen(name);
            const char *end_of_name = name + length - MIN(length, NAME_BYTES_MAX);
            sort_value(policy, arguments, inherits ? kind : own, end_of_name, member);
        }
    } else if (type == json_type_array && kind == ARGUMENT_COMMAND && !g_str_has_suffix(key, "s")) {
        add(arguments, kind, key, join_command(value));
    } else if (type == json_type_array) {
        for (gsize i = 0; i < items_count(value); i++)
            sort_value(policy, arguments, kind, key, item_at(value, i));
    } else if (type != json_type_null && type != json_type_boolean) {
        sort_text(arguments, kind, key, json_object_get_string(value));
    }
}

GPtrArray *arguments_sort(const Policy *policy, Json *arguments)
{
    GPtrArray *sorted = g_ptr_array_new_with_free_func(argument_free);
    bool named = json_object_is_type(arguments, json_type_object);
    bool listed = json_object_is_type(arguments, json_type_array);
    if (listed)
        add(sorted, ARGUMENT_CONTENT, "", join_command(arguments));
    if (named || listed)
        sort_value(policy, sorted, ARGUMENT_OTHER, "", arguments);
    else if (arguments)
        sort_text(sorted, ARGUMENT_OTHER, "", json_object_get_string(arguments));
    return sorted;
}

const Argument *arguments_find(const GPtrArray *arguments, ArgumentKind kind)
{
    EACH (const Argument, argument, arguments)
        if (argument->kind == kind)
            return argument;
    return NULL;
}

bool argument_only_names_host(const Argument *self)
{
    if (self->kind != ARGUMENT_URL || strchr(self->text, '/'))
        return false;
    return strcasestr(self->key, "host") || strcasestr(self->key, "domain") ||
           strcasestr(self->key, "endpoint");
}
