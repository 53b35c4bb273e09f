#include "userspace/record/redact.h"

#include <sys/random.h>

#include "correlator/base/credentials.h"
#include "correlator/base/normalise.h"
#include "userspace/record/password_options.h"

#define TOKEN_BYTES_MIN 20
#define REMEMBERED_MAX 65536
#define REMEMBERED_BYTES_MIN 8
#define WORD_PARTS_MAX 6
#define LABEL_BYTES_MAX 64
#define BLOB_BYTES_MIN 24
#define ENCODINGS_DEEP 2
#define ID_MEMBERS "event session id ts action cause source tool type provenance cwd agent " STAMP

struct Redactor {
    guint8 key[REDACTION_KEY_BYTES];
    guint64 scope;
    PasswordOptions *password_options; /* or NULL */
    GHashTable *remembered;            /* fingerprints of redacted values, each within its scope */
    GHashTable *scopes;                /* those that have any */
    GHashTable *numbers; /* a value's hash → its number, if marks are numbered; else NULL */
    GArray *fresh;       /* guint64: fingerprints not yet exported; NULL if none ever are */
    guint64 exported;
    bool remembers; /* the current one has */
};

/* How hard to look at a text. */
typedef struct {
    Exposure exposure;
    bool is_secret_setting; /* every word that may be random is taken */
    bool tries_parts;       /* a known value is found inside a word too, as in id-VALUE */
    int depth;              /* of encodings */
} Scrutiny;

/* One text being redacted. */
typedef struct {
    Redactor *redactor;
    Scrutiny scrutiny;
    GString *out; /* NULL until the first credential */
    const char *text, *copied;
    const char *clean_until;               /* of encoded credentials */
    const char *sure_until, *likely_until; /* see Sighting */

    /* The passwords of the command at hand, as Span, and the program that was last looked at. */
    GArray *passwords;
    const GPtrArray *program;
    const char *command_end;

    /* The unquoted value that the word at hand is part of. Many words share one, as in a:b:c. */
    const char *value_end;
    GPtrArray *known_tails; /* where those of its endings start that are remembered, last first */
} Pass;

static char *redact(Redactor *self, const char *text, Scrutiny scrutiny);

static Redactor *redactor_with_key(const guint8 *key)
{
    Redactor *self = g_new0(Redactor, 1);
    memcpy(self->key, key, sizeof self->key);
    self->remembered = g_hash_table_new(NULL, NULL);
    self->scopes = g_hash_table_new(NULL, NULL);
    redactor_set_scope(self, "");
    return self;
}

Redactor *redactor_new(void)
{
    guint8 key[REDACTION_KEY_BYTES];
    if (getrandom(key, sizeof key, 0) != sizeof key)
        g_error("the kernel gives no random bytes");
    return redactor_with_key(key);
}

static void derive(const guint8 *key, const char *purpose, guint8 derived[REDACTION_KEY_BYTES])
{
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, key, REDACTION_KEY_BYTES);
    gsize size = REDACTION_KEY_BYTES;
    g_hmac_update(hmac, (const guchar *)purpose, (gssize)strlen(purpose) + 1);
    g_hmac_get_digest(hmac, derived, &size);
}

Redactor *redactor_new_for_run(const guint8 *seed, const char *run, Micros started)
{
    g_autofree char *purpose = g_strdup_printf("%s %" G_GINT64_FORMAT, run, started);
    guint8 key[REDACTION_KEY_BYTES];
    derive(seed, purpose, key);

    Redactor *self = redactor_with_key(key);
    self->fresh = g_array_new(FALSE, FALSE, sizeof(guint64));
    return self;
}

void redactor_free(Redactor *self)
{
    g_hash_table_unref(self->remembered);
    g_hash_table_unref(self->scopes);
    g_clear_pointer(&self->fresh, g_array_unref);
    g_clear_pointer(&self->numbers, g_hash_table_unref);
    g_clear_pointer(&self->password_options, password_options_free);
    g_free(self);
}

void redactor_number_marks(Redactor *self)
{
    self->numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void redactor_learn_programs(Redactor *self, const Policy *policy)
{
    g_clear_pointer(&self->password_options, password_options_free);
    self->password_options = password_options_new(policy);
}

const guint8 *redactor_key(const Redactor *self)
{
    return self->key;
}

void redactor_set_scope(Redactor *self, const char *scope)
{
    self->scope = fingerprint_seed(self->key, scope);
    self->remembers = g_hash_table_contains(self->scopes, GSIZE_TO_POINTER(self->scope));
}

bool redactor_is_full(const Redactor *self)
{
    return g_hash_table_size(self->remembered) >= REMEMBERED_MAX;
}

static bool add_fingerprint(Redactor *self, guint64 value)
{
    g_hash_table_add(self->scopes, GSIZE_TO_POINTER(self->scope));
    self->remembers = true;
    return g_hash_table_add(self->remembered, GSIZE_TO_POINTER(value));
}

void redactor_learn(Redactor *self, guint64 fingerprint)
{
    if (!redactor_is_full(self) && add_fingerprint(self, fingerprint) && self->fresh)
        g_array_append_val(self->fresh, fingerprint);
}

static void remember(Redactor *self, const char *value, gsize length)
{
    if (length >= REMEMBERED_BYTES_MIN)
        redactor_learn(self, fingerprint_of(self->scope, value, length));
}

/* A fingerprint is too weak a hash to be shown, so each is masked with a number used only once. */
static guint64 mask_at(const Redactor *self, guint64 position)
{
    g_autofree char *purpose = g_strdup_printf("mask %" G_GUINT64_FORMAT, position);
    guint64 derived[REDACTION_KEY_BYTES / sizeof(guint64)];
    derive(self->key, purpose, (guint8 *)derived);
    return derived[0];
}

Json *redactor_export_fresh(Redactor *self)
{
    if (!self->fresh || self->fresh->len == 0)
        return NULL;

    Json *exported = json_object_new_object();
    json_put_int(exported, "first", (gint64)self->exported);
    Json *masked = json_put(exported, "masked", json_object_new_array());
    for (guint i = 0; i < self->fresh->len; i++) {
        guint64 value = g_array_index(self->fresh, guint64, i) ^ mask_at(self, self->exported++);
        json_push(masked, json_object_new_uint64(value));
    }
    g_array_set_size(self->fresh, 0);
    return exported;
}

void redactor_import(Redactor *self, Json *exported)
{
    Json *masked = field(exported, "masked");
    self->exported = field_int(exported, "first");
    for (gsize i = 0; i < items_count(masked); i++)
        add_fingerprint(self, json_object_get_uint64(item_at(masked, i)) ^
                                  mask_at(self, self->exported++));
}

static bool is_remembered(const Redactor *self, const char *value, gsize length)
{
    return length >= KNOWN_VALUE_BYTES_MIN &&
           g_hash_table_contains(self->remembered,
                                 GSIZE_TO_POINTER(fingerprint_of(self->scope, value, length)));
}

static bool is_plain_word(const char *text, gsize length)
{
    for (gsize i = 0; i < length; i++)
        if (!g_ascii_islower(text[i]) && !(i == 0 && g_ascii_isupper(*text)))
            return false;
    return length < 2 * (gsize)REMEMBERED_BYTES_MIN;
}

/* A server's address alone, as in BASE_URL=http://localhost:5173. The sensor records it anyway. */
static bool is_bare_address(const char *text, gsize length)
{
    const char *scheme_end = memmem(text, length, "://", strlen("://"));
    const char *host = scheme_end ? scheme_end + strlen("://") : NULL;
    const char *end = text + length - (length > 0 && text[length - 1] == '/');
    while (host && host < end && strchr(G_CSET_a_2_z G_CSET_DIGITS ".-:", *host))
        host++;
    return host && host >= end;
}

static char *mark_for(Redactor *self, const char *value, gsize length)
{
    char *hash = redaction_hash(self->key, value, length);
    if (!self->numbers)
        return hash;

    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(self->numbers, hash))
                       ?: g_hash_table_size(self->numbers) + 1;
    g_hash_table_insert(self->numbers, hash, GUINT_TO_POINTER(number));
    return g_strdup_printf("%0*x", REDACTED_DIGITS, number);
}

static const char *replace(Pass *pass, Span span)
{
    Redactor *self = pass->redactor;
    g_autofree char *hash = mark_for(self, span.start, span.end - span.start);
    pass->out = pass->out ?: g_string_new(NULL);
    g_string_append_len(pass->out, pass->copied, span.start - pass->copied);
    g_string_append_printf(pass->out, REDACTED_PREFIX "%.*s]", REDACTED_DIGITS, hash);
    /* A key's lines are remembered one by one, since that is how they may come back. */
    for (const char *line = span.start; line < span.end; line++) {
        const char *end = memchr(line, '\n', span.end - line) ?: span.end;
        if (!is_plain_word(line, end - line) && !is_bare_address(line, end - line) && *line != '-')
            remember(self, line, end - line);
        line = end;
    }
    return pass->copied = span.end;
}

/* Base64 or hex, perhaps over several lines, that holds a credential. */
static Span encoded_at(Pass *pass, const char *text)
{
    gsize line = text_base64_span(text);
    pass->clean_until = text + line;
    if (line < BLOB_BYTES_MIN || pass->scrutiny.depth >= ENCODINGS_DEEP)
        return (Span){0};
    g_autoptr(GString) joined = g_string_new_len(text, (gssize)line);
    const char *end = text + line;
    for (gsize next = line; next == line && line % 4 == 0 && *end == '\n';
         end += next + (next > 0)) {
        next = text_base64_span(end + 1);
        g_string_append_len(joined, end + 1, (gssize)next);
    }
    pass->clean_until = end;
    g_autofree char *decoded = text_decode(joined->str, joined->len);
    g_autofree char *redacted =
        decoded ? redact(pass->redactor, decoded, (Scrutiny){.depth = pass->scrutiny.depth + 1})
                : NULL;
    return redacted ? (Span){text, end + strspn(end, "=")} : (Span){0};
}

static bool may_start_value(const char *text, const char *at)
{
    return at == text || strchr(" \n\t\x1f\"'=:@", at[-1]);
}

static void find_known_tails(Pass *pass, const char *text, const char *word)
{
    const Redactor *self = pass->redactor;
    guint64 hash = self->scope;
    for (const char *at = pass->value_end; at-- > word;) {
        hash = fingerprint_add(hash, *at);
        if (pass->value_end - at < KNOWN_VALUE_BYTES_MIN || !may_start_value(text, at) ||
            !g_hash_table_contains(self->remembered, GSIZE_TO_POINTER(hash)))
            continue;
        pass->known_tails = pass->known_tails ?: g_ptr_array_new();
        g_ptr_array_add(pass->known_tails, (char *)at);
    }
}

/* Looks at each value once, however many words it has. */
static void enter_value(Pass *pass, const char *text, const char *word)
{
    if (word < pass->value_end)
        return;
    pass->value_end = word + credential_value_length(word, G_MAXSIZE);
    if (pass->redactor->remembers)
        find_known_tails(pass, text, word);
}

/* The value of NAME=value, where `sign` is the =. That of a whole line may have spaces. */
static Span setting_at(const char *sign, bool is_whole_line)
{
    const char *value = sign + 1 + (is_whole_line ? strspn(sign + 1, " \t") : 0);
    bool quoted = *value == '"' || *value == '\'';
    value += quoted;
    if (*value == '=' || g_str_has_prefix(value, REDACTED_PREFIX))
        return (Span){0};
    const char *stops = is_whole_line ? "\r\n" : " \r\n";
    gsize size = strcspn(value, quoted ? "\"'\n" : stops);
    return size >= 2 ? (Span){value, value + size} : (Span){0};
}

/* Only a line's number, or `export`, may stand before it. */
static bool starts_line(const char *text, const char *word)
{
    const gsize export = strlen("export ");
    if ((gsize)(word - text) >= export && g_str_has_prefix(word - export, "export "))
        word -= export;
    for (int i = 0; i < 16 && word > text && strchr(" \t+" G_CSET_DIGITS, word[-1]); i++)
        word--;
    return word == text || word[-1] == '\n' || (guchar)word[-1] > 127;
}

/* In the text of a secret's file, every value and every word that is not plainly a word. */
static Span exposed_at(const Pass *pass, const char *word, gsize length)
{
    const char *after = word + length;
    const char *sign = after + (*after == ' ');
    bool is_whole_line = *sign == '=' && starts_line(pass->text, word);
    bool is_secret = pass->scrutiny.exposure == EXPOSURE_SECRET;
    bool is_name = is_whole_line || (*after == '=' && (is_secret || g_ascii_isupper(*word)));
    Span setting = is_name ? setting_at(sign, is_whole_line) : (Span){0};
    if (setting.start)
        return setting;
    if (!is_secret)
        return looks_random(word, length) ? (Span){word, after} : (Span){0};

    gsize size = pass->value_end - word;
    bool names = *after == ':' || g_str_has_prefix(after, "=[") || g_str_has_prefix(after, " =");
    bool odd = size >= 6 && !is_plain_word(word, size) && !(names && size <= length + 1);
    return odd ? (Span){word, word + size} : (Span){0};
}

/* A known value that ends at `end`, and starts anywhere from `word` on. */
static Span remembered_ending(const Redactor *self, const char *word, const char *end)
{
    guint64 hash = self->scope;
    for (const char *at = end; at-- > word;) {
        hash = fingerprint_add(hash, *at);
        if (end - at >= KNOWN_VALUE_BYTES_MIN &&
            g_hash_table_contains(self->remembered, GSIZE_TO_POINTER(hash)))
            return (Span){at, end};
    }
    return (Span){0};
}

/* A known value that ends with the word, or at one of its first hyphens and underscores. */
static Span remembered_part(const Redactor *self, const char *word, gsize length)
{
    Span found = remembered_ending(self, word, word + length);
    guint parts = 1;
    for (const char *at = word; !found.start && at < word + length && parts < WORD_PARTS_MAX;
         at++) {
        if (*at != '-' && *at != '_')
            continue;
        found = remembered_ending(self, word, at);
        parts++;
    }
    return found;
}

static Span remembered_at(const Pass *pass, const char *word, gsize length)
{
    if (is_remembered(pass->redactor, word, length))
        return (Span){word, word + length};

    GPtrArray *tails = pass->known_tails;
    while (tails && tails->len && (const char *)tails->pdata[tails->len - 1] <= word)
        if (g_ptr_array_steal_index(tails, tails->len - 1) == word)
            return (Span){word, pass->value_end};
    return pass->scrutiny.tries_parts ? remembered_part(pass->redactor, word, length) : (Span){0};
}

/* The length of what is at `at` and is no word. A mark that is there already counts as such. */
static gsize separator_length(const char *at)
{
    /* A terminal's colour code ends in a letter, which is no part of the word that it colours. */
    if (at[0] == '\033' && at[1] == '[') {
        gsize length = 2 + strspn(at + 2, "0123456789;:?");
        return length + (g_ascii_isalpha(at[length]) != 0);
    }
    const gsize prefix = strlen(REDACTED_PREFIX);
    if (*at == '[' && g_str_has_prefix(at, REDACTED_PREFIX))
        return prefix + MIN(REDACTED_DIGITS, credential_word_length(at + prefix));
    return at[0] == '\\' && at[1] == 'n' ? 2 : 1;
}

static int last_first(const void *a, const void *b)
{
    return (((const Span *)a)->start < ((const Span *)b)->start) -
           (((const Span *)a)->start > ((const Span *)b)->start);
}

/* A program's name that comes again within its own command is not looked at again. */
static void note_program(Pass *pass, const char *word, gsize length)
{
    const PasswordOptions *options = pass->redactor->password_options;
    const GPtrArray *rows =
        options && word[length] == ' ' ? password_options_of(options, word, length) : NULL;
    if (!rows || (rows == pass->program && word < pass->command_end))
        return;

    g_autoptr(GArray) words = command_words_at(word + length);
    pass->program = rows;
    pass->command_end = words->len ? g_array_index(words, Span, words->len - 1).end : word;
    pass->passwords = pass->passwords ?: g_array_new(FALSE, FALSE, sizeof(Span));
    password_options_find(rows, words, pass->passwords);
    g_array_sort(pass->passwords, last_first);
}

/* The password of the command at hand that starts before `end`. */
static Span password_before(const Pass *pass, const char *end)
{
    while (pass->passwords && pass->passwords->len) {
        Span next = g_array_index(pass->passwords, Span, pass->passwords->len - 1);
        if (next.start >= end)
            break;
        g_array_set_size(pass->passwords, pass->passwords->len - 1);
        if (next.start >= pass->copied)
            return next;
    }
    return (Span){0};
}

static bool is_suspect(const Pass *pass, const char *word, gsize length)
{
    if (word < pass->sure_until || pass->scrutiny.is_secret_setting)
        return may_be_random(word, length) && word[length] != '=';
    return word < pass->likely_until && looks_random(word, length);
}

static Span sensitive_at(Pass *pass, const char *word, gsize length)
{
    Span span = password_before(pass, word + length);
    if (span.start)
        return span;
    note_program(pass, word, length);

    Sighting sighting = credential_at(word, length, word > pass->text ? word[-1] : '\0');
    bool suspect = is_suspect(pass, word, length);
    pass->sure_until = MAX(pass->sure_until, sighting.sure_until ?: word);
    pass->likely_until = MAX(pass->likely_until, sighting.likely_until ?: word);
    span = sighting.value;
    if (!span.start && pass->redactor->remembers)
        span = remembered_at(pass, word, length);
    if (!span.start && word >= pass->clean_until &&
        (length >= BLOB_BYTES_MIN || word[length] == '+' || word[length] == '/'))
        span = encoded_at(pass, word);
    if (!span.start && pass->scrutiny.exposure)
        span = exposed_at(pass, word, length);
    return !span.start && suspect ? (Span){word, word + length} : span;
}

static char *redact(Redactor *self, const char *text, Scrutiny scrutiny)
{
    Pass pass = {self, scrutiny, NULL, text, text, text, text, text, .value_end = text};
    for (const char *at = text; *at;) {
        gsize length = credential_word_length(at);
        if (length == 0) {
            at += separator_length(at);
            continue;
        }
        if (self->remembers || scrutiny.exposure)
            enter_value(&pass, text, at);
        Span span = sensitive_at(&pass, at, length);
        at = span.start ? replace(&pass, span) : at + length;
    }
    g_clear_pointer(&pass.known_tails, g_ptr_array_unref);
    g_clear_pointer(&pass.passwords, g_array_unref);
    return pass.out ? g_string_free(g_string_append(pass.out, pass.copied), FALSE) : NULL;
}

char *redact_text(Redactor *self, const char *text, Exposure exposure)
{
    return redact(self, text, (Scrutiny){exposure});
}

char *redact_host(Redactor *self, const char *host)
{
    return redact(self, host, (Scrutiny){.tries_parts = true});
}

char *redact_path(Redactor *self, const char *path)
{
    gsize name_length = 0;
    for (const char *at = path; *at; at++)
        if ((name_length = *at == '/' ? 0 : name_length + 1) == TOKEN_BYTES_MIN)
            return redact(self, path, (Scrutiny){0});
    return NULL;
}

/* `text` with a mark in the place of `span`. */
static char *mark_span(Redactor *self, const char *text, Span span)
{
    Pass pass = {self, .text = text, .copied = text};
    replace(&pass, span);
    return g_string_free(g_string_append(pass.out, pass.copied), FALSE);
}

/* `is_named` says that what stands beside it calls it a credential. */
static void redact_string(Redactor *self, Json *value, bool is_named, Scrutiny scrutiny)
{
    gsize length = json_object_get_string_len(value);
    const char *text = json_object_get_string(value);
    /* A NUL would hide all that follows it from every reader of C strings. */
    if (strlen(text) < length) {
        g_autofree char *whole = g_memdup2(text, length + 1);
        for (gsize i = 0; i < length; i++)
            whole[i] = (char)(whole[i] ?: ' ');
        json_object_set_string(value, whole);
        text = json_object_get_string(value);
    }

    g_autofree char *redacted = redact(self, text, scrutiny);
    if (!redacted && is_named && *text && !strchr(text, '\n') &&
        !g_str_has_prefix(text, REDACTED_PREFIX))
        redacted = mark_span(self, text, (Span){text, text + length});
    if (redacted)
        json_object_set_string(value, redacted);
}

/* As in {"name": "DB_PASSWORD", …} or {"selector": "#password", …}. */
static bool has_label_of_credential(Json *object)
{
    json_object_object_foreach (object, name, member) {
        const char *label = is_one_of(name, "value Value text") ? NULL : field_text(object, name);
        if (!member || !label || strnlen(label, LABEL_BYTES_MAX) == LABEL_BYTES_MAX)
            continue;
        for (gsize length; *label; label += MAX(length, 1))
            if (is_credential_name(label, length = credential_word_length(label)))
                return true;
    }
    return false;
}

static void redact_value(Redactor *self, Json *value, bool is_named, Scrutiny scrutiny);

static void redact_members(Redactor *self, Json *object, Scrutiny scrutiny)
{
    json_object_object_foreach (object, name, member) {
        bool is_named = is_credential_name(name, strlen(name)) ||
                        (is_one_of(name, "value Value text") && has_label_of_credential(object));
        const char *digits =
            json_object_is_type(member, json_type_int) ? json_object_get_string(member) : "";
        if (is_named && strlen(digits) >= 4)
            member = json_put(object, name, json_object_new_string(digits));
        redact_value(self, member, is_named, scrutiny);
    }
}

static void redact_value(Redactor *self, Json *value, bool is_named, Scrutiny scrutiny)
{
    if (json_object_is_type(value, json_type_string))
        redact_string(self, value, is_named, scrutiny);
    else if (json_object_is_type(value, json_type_object))
        redact_members(self, value, scrutiny);
    for (gsize i = 0; i < items_count(value); i++)
        redact_value(self, item_at(value, i), is_named, scrutiny);
}

void redact_line(Redactor *self, Json *line, Exposure exposure)
{
    json_object_object_foreach (line, name, member)
        if (!is_one_of(name, ID_MEMBERS))
            redact_value(self, member, is_credential_name(name, strlen(name)),
                         (Scrutiny){exposure});
}

void redact_settings(Redactor *self, Json *value, bool is_command)
{
    Scrutiny scrutiny = {is_command ? EXPOSURE_NONE : EXPOSURE_PROJECT, .is_secret_setting = true};
    redact_value(self, value, false, scrutiny);
}

/* Wrappers such as sudo may stand before the program. */
static void redact_password_options(Redactor *self, char **argv)
{
    for (char **program = argv; self->password_options && *program; program++) {
        const char *name = strrchr(*program, '/') ? strrchr(*program, '/') + 1 : *program;
        const GPtrArray *rows = password_options_of(self->password_options, name, strlen(name));
        if (!rows)
            continue;

        g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(Span));
        g_autoptr(GArray) passwords = g_array_new(FALSE, FALSE, sizeof(Span));
        for (char **word = program + 1; *word && words->len < LABEL_BYTES_MAX; word++)
            g_array_append_val(words, ((Span){*word, *word + strlen(*word)}));
        password_options_find(rows, words, passwords);

        for (guint i = 0; i < words->len; i++) {
            g_autofree char *marked = NULL;
            for (guint j = 0; j < passwords->len && !marked; j++)
                if (g_array_index(passwords, Span, j).end == g_array_index(words, Span, i).end)
                    marked = mark_span(self, program[i + 1], g_array_index(passwords, Span, j));
            if (marked)
                set_text(&program[i + 1], marked);
        }
    }
}

void redact_argv(Redactor *self, char **argv)
{
    const char separator[] = {WORD_BREAK, '\0'};
    redact_password_options(self, argv);
    for (char **word = argv; *word; word++) {
        /* An option or a name, and its value, are two words. */
        const char *before = word > argv && !strpbrk(word[-1], " =\n\x1f") ? word[-1] : "";
        bool is_pair = *before == '-' || is_credential_name(before, strlen(before));
        g_autofree char *pair = is_pair ? g_strconcat(before, separator, *word, NULL) : NULL;
        g_autofree char *redacted = redact(self, pair ?: *word, (Scrutiny){.tries_parts = true});
        const char *parting = redacted && pair ? strchr(redacted, WORD_BREAK) : NULL;
        if (redacted)
            set_text(word, parting ? parting + 1 : redacted);
    }
}
