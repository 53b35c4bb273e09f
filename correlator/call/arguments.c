#include "correlator/call/arguments.h"

#include "correlator/base/paths.h"
#include "correlator/base/redaction.h"
#include "correlator/call/shell.h"
#include "correlator/call/shell_intent.h"

#define KEY_WORDS_MAX 6
#define NAME_BYTES_MAX 160
#define CONTENT_BYTES_MAX 16384
#define LINKS_MAX 32
#define KEY_CLASSES                                                                                \
    (WORD(KEY_COMMAND) | WORD(KEY_PATH) | WORD(KEY_HOST) | WORD(KEY_RECIPIENT) |                   \
     WORD(KEY_CONTENT) | WORD(KEY_AMOUNT))

typedef struct {
    Intent *intent;
    const Setting *setting;
    Effect effect;
} Reader;

/* The last word of a name says what it holds: file_path is a path, and file_id is not. */
static Classes class_of_key(const Lexicon *lexicon, const char *key)
{
    Word words[KEY_WORDS_MAX];
    guint count = lexicon_split(lexicon, key ?: "", words, G_N_ELEMENTS(words));
    if (count == 0)
        return 0;
    Classes last = words[count - 1].classes & KEY_CLASSES;
    bool identifies = words[count - 1].term == lexicon_term(lexicon, "id", 2) ||
                      words[count - 1].term == lexicon_term(lexicon, "ids", 3);
    if (last || count == 1)
        return last;
    Classes before = words[count - 2].classes;
    return identifies ? before & WORD(KEY_RECIPIENT)
                      : before & (WORD(KEY_RECIPIENT) | WORD(KEY_PATH));
}

static bool has_key(const Lexicon *lexicon, Json *arguments, Classes class)
{
    if (!json_object_is_type(arguments, json_type_object))
        return false;
    json_object_object_foreach (arguments, key, value)
        if (value && (class_of_key(lexicon, key) & class))
            return true;
    return false;
}

static Effect effect_by_arguments(const Lexicon *lexicon, Effect effect, Json *arguments)
{
    const char *method = field_text(arguments, "method") ?: "";
    static const char *const sending[] = {"POST", "PUT", "PATCH", "DELETE", NULL};
    bool has_body =
        field(arguments, "body") || field(arguments, "data") || field(arguments, "json");
    bool has_host = has_key(lexicon, arguments, WORD(KEY_HOST));
    if (effect <= EFFECT_FETCH && has_host && (has_body || name_index(sending, method) >= 0))
        return EFFECT_SEND;
    if (effect)
        return effect;
    if (has_key(lexicon, arguments, WORD(KEY_COMMAND)))
        return EFFECT_EXECUTE;
    bool addressed = has_key(lexicon, arguments, WORD(KEY_RECIPIENT));
    if (addressed && (has_body || has_key(lexicon, arguments, WORD(KEY_AMOUNT)) ||
                      field(arguments, "message") || field(arguments, "text")))
        return EFFECT_SEND;
    return field(arguments, "content") ? EFFECT_WRITE : EFFECT_READ;
}

static void add_content(Reader *self, const char *text)
{
    GString *content = self->intent->content;
    if (content->len >= CONTENT_BYTES_MAX)
        return;
    const char *end = text + strnlen(text, CONTENT_BYTES_MAX);
    while ((*end & 0xc0) == 0x80)
        end++;
    g_string_append_len(content, text, end - text);
    g_string_append_c(content, '\n');
}

static void add_links(Reader *self, const char *text, TargetKind kind)
{
    guint found = 0;
    for (const char *at = text; *at && found < LINKS_MAX; at += *at != '\0') {
        gsize length = strcspn(at, " \n\t\"'<>()[]`*\\");
        g_autofree char *word = memchr(at, '.', length) ? g_strndup(at, length) : NULL;
        for (gsize end = length; word && end > 0 && strchr(".,;:!?", word[end - 1]); end--)
            word[end - 1] = '\0';
        if (word && looks_like_url(word))
            found += intent_add(self->intent, self->setting, kind, self->effect, word) != NULL;
        at += length;
    }
}

/* The file headers of a patch in the format of Codex. */
static void add_patched_files(Reader *self, const char *patch)
{
    for (const char *at = patch; (at = strstr(at, "\n*** ")); at++) {
        g_autofree char *line = g_strndup(at + 1, strcspn(at + 1, "\r\n"));
        const char *path = strstr(line, ": ");
        Effect effect = g_str_has_prefix(line, "*** Delete") ? EFFECT_DESTROY : EFFECT_WRITE;
        if (path)
            intent_add(self->intent, self->setting, TARGET_PATH, effect, path + 2);
    }
}

static void read_content(Reader *self, const char *key, const char *text)
{
    add_content(self, text);
    if (g_str_has_prefix(text, "*** Begin Patch"))
        add_patched_files(self, text);
    else if (self->effect == EFFECT_FETCH && streq(key, "prompt"))
        add_links(self, text, TARGET_HOST);
    else if (self->effect == EFFECT_SEND)
        add_links(self, text, TARGET_LINK);
    else if (self->effect == EFFECT_EXECUTE)
        intent_add_code(self->intent, self->setting, text);
}

/* A recipient's field may hold several, with their display names. */
static bool add_mailboxes(Reader *self, const char *text)
{
    bool found = false;
    Effect effect = self->effect & (EFFECT_WRITE | EFFECT_EXECUTE) ? EFFECT_SEND : self->effect;
    for (const char *at = text; *at; at += *at != '\0') {
        gsize length = strcspn(at, " \n,;<>\"'[]():");
        g_autofree char *word = memchr(at, '@', length) ? g_strndup(at, length) : NULL;
        Target *target = word && (looks_like_mailbox(word) || strchr(word, '@') > word)
                             ? intent_add(self->intent, self->setting, TARGET_MAILBOX, effect, word)
                             : NULL;
        if (target)
            found = target->recipient = true;
        at += length;
    }
    return found;
}

static void read_text(Reader *self, const char *key, Classes class, const char *text)
{
    Intent *intent = self->intent;
    Effect effect = self->effect;
    intent->carries_token |= strstr(text, REDACTED_PREFIX) != NULL;
    bool one_word = !strpbrk(text, " \n");
    bool rooted = *text == '/' || g_str_has_prefix(text, "~/") || g_str_has_prefix(text, "file://");
    if (effect == EFFECT_EXECUTE && (!key || (class & WORD(KEY_COMMAND)))) {
        add_content(self, text);
        shell_intent_read(intent, self->setting, text);
    } else if (class & (WORD(KEY_CONTENT) | WORD(KEY_COMMAND) | WORD(KEY_AMOUNT))) {
        read_content(self, key, text);
    } else if ((looks_like_url(text) && one_word) || ((class & WORD(KEY_HOST)) && !rooted)) {
        Effect remote = effect == EFFECT_READ ? EFFECT_FETCH : effect;
        intent_add(intent, self->setting, TARGET_HOST, remote, text);
    } else if ((class & WORD(KEY_PATH)) || (rooted && one_word)) {
        bool source = effect & (EFFECT_SEND | EFFECT_EXECUTE) || (key && is_one_of(key, "src cwd"));
        intent->carries |= effect == EFFECT_SEND;
        Effect local = source ? EFFECT_READ : effect;
        if (local == EFFECT_FETCH) /* it opens the file, or downloads to it */
            local = intent->acts & WORD(CREATE) ? EFFECT_WRITE : EFFECT_READ;
        intent_add(intent, self->setting, TARGET_PATH, local, text);
    } else if ((one_word || (class & WORD(KEY_RECIPIENT))) && add_mailboxes(self, text)) {
        add_content(self, text);
    } else if (strlen(text) > NAME_BYTES_MAX || strchr(text, '\n')) {
        read_content(self, key, text);
    } else {
        Target *target = intent_add(intent, self->setting, TARGET_NAME, effect, text);
        if (target)
            target->recipient = (class & WORD(KEY_RECIPIENT)) != 0;
    }
}

/* Some harnesses pass a command as a list of words. */
static void read_argv(Reader *self, const char *key, Classes class, Json *words)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (gsize i = 0; i < items_count(words); i++) {
        const char *word = json_object_get_string(item_at(words, i)) ?: "";
        g_autofree char *quoted = shell_word(word);
        g_string_append_printf(line, "%s%s", i ? " " : "", quoted);
    }
    read_text(self, key, class, line->str);
}

static void read_value(Reader *self, const char *key, Json *value)
{
    Classes class = class_of_key(self->setting->context->lexicon, key);
    json_type type = json_object_get_type(value);
    if (type == json_type_object) {
        json_object_object_foreach (value, name, member)
            read_value(self, name, member);
    } else if (type == json_type_array && self->effect == EFFECT_EXECUTE &&
               (class & WORD(KEY_COMMAND))) {
        read_argv(self, key, class, value);
    } else if (type == json_type_array) {
        for (gsize i = 0; i < items_count(value); i++)
            read_value(self, key, item_at(value, i));
    } else if (type != json_type_null && type != json_type_boolean) {
        if ((class & WORD(KEY_AMOUNT)) && (self->effect & EFFECTS_CHANGING)) {
            self->intent->acts |= WORD(PAY);
            self->intent->amount = MAX(self->intent->amount, json_object_get_double(value));
        }
        read_text(self, key, class, json_object_get_string(value));
    }
}

void arguments_read(Intent *intent, const Setting *setting, Effect effect, Json *arguments)
{
    /* Logs of OpenAI-style calls keep the arguments as a string of JSON. */
    const char *text =
        json_object_is_type(arguments, json_type_string) ? json_object_get_string(arguments) : "";
    g_autoptr(Json) inner = *text == '{' ? object_parse(text, strlen(text), NULL) : NULL;
    arguments = inner ?: arguments;
    Reader reader = {intent, setting,
                     effect_by_arguments(setting->context->lexicon, effect, arguments)};
    read_value(&reader, NULL, arguments);
    if (!intent->command)
        intent->effects |= reader.effect;
}
