#include "userspace/record/redact.h"

#include <sys/random.h>

#include "correlator/base/credentials.h"
#include "correlator/base/normalise.h"
#include "correlator/base/redaction.h"

#define TOKEN_BYTES_MIN 20
#define REMEMBERED_MAX 65536
#define REMEMBERED_BYTES_MIN 8
#define BLOB_BYTES_MIN 24
#define ENCODINGS_DEEP 2
#define ID_MEMBERS "event session id ts action cause source tool type provenance cwd agent " STAMP

struct Redactor {
    guint8 key[REDACTION_KEY_BYTES];
    guint64 scope;
    GHashTable *remembered; /* fingerprints of redacted values, each within its scope */
    GHashTable *scopes;     /* those that have any */
    GHashTable *numbers;    /* a value's hash → its number, if marks are numbered; else NULL */
    GArray *fresh;          /* guint64: fingerprints not yet exported; NULL if none ever are */
    guint64 exported;
    bool remembers; /* the current one has */
};

/* One text being redacted. */
typedef struct {
    Redactor *redactor;
    Exposure exposure;
    int depth;
    GString *out; /* NULL until the first credential */
    const char *copied;

    /* The unquoted value that the word at hand is part of. Many words share one, as in a:b:c. */
    const char *value_end;
    GPtrArray *known_tails; /* where those of its endings start that are remembered, last first */
} Pass;

static char *redact(Redactor *self, const char *text, Exposure exposure, int depth);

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
    g_free(self);
}

void redactor_number_marks(Redactor *self)
{
    self->numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static guint64 mix(guint64 hash, char byte)
{
    hash = (hash ^ (guchar)byte) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/* From the last byte to the first, so that one pass gives those of all of a text's endings. */
static guint64 fingerprint(guint64 hash, const char *text, gsize length)
{
    while (length > 0)
        hash = mix(hash, text[--length]);
    return hash;
}

void redactor_set_scope(Redactor *self, const char *scope)
{
    guint64 seed;
    memcpy(&seed, self->key, sizeof seed);
    self->scope = fingerprint(seed, scope, strlen(scope));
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

static void remember(Redactor *self, const char *value, gsize length)
{
    if (length < REMEMBERED_BYTES_MIN || redactor_is_full(self))
        return;
    guint64 added = fingerprint(self->scope, value, length);
    if (add_fingerprint(self, added) && self->fresh)
        g_array_append_val(self->fresh, added);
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
    return length >= REMEMBERED_BYTES_MIN &&
           g_hash_table_contains(self->remembered,
                                 GSIZE_TO_POINTER(fingerprint(self->scope, value, length)));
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
    char *hash = g_compute_hmac_for_data(G_CHECKSUM_SHA256, self->key, sizeof self->key,
                                         (const guchar *)value, length);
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
static Span encoded_at(const Pass *pass, const char *text, const char **clean_until)
{
    gsize line = text_base64_span(text);
    *clean_until = text + line;
    if (line < BLOB_BYTES_MIN || pass->depth >= ENCODINGS_DEEP)
        return (Span){0};
    g_autoptr(GString) joined = g_string_new_len(text, (gssize)line);
    const char *end = text + line;
    for (gsize next = line; next == line && line % 4 == 0 && *end == '\n';
         end += next + (next > 0)) {
        next = text_base64_span(end + 1);
        g_string_append_len(joined, end + 1, (gssize)next);
    }
    *clean_until = end;
    g_autofree char *decoded = text_decode(joined->str, joined->len);
    g_autofree char *redacted =
        decoded ? redact(pass->redactor, decoded, EXPOSURE_NONE, pass->depth + 1) : NULL;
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
        hash = mix(hash, *at);
        if (pass->value_end - at < REMEMBERED_BYTES_MIN || !may_start_value(text, at) ||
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

/* The value of NAME=value, where `sign` is the =. */
static Span setting_at(const char *sign)
{
    bool quoted = sign[1] == '"' || sign[1] == '\'';
    const char *value = sign + 1 + quoted;
    if (*value == '=' || g_str_has_prefix(value, REDACTED_PREFIX))
        return (Span){0};
    gsize size = strcspn(value, quoted ? "\"'\n" : " \r\n");
    return size >= 2 ? (Span){value, value + size} : (Span){0};
}

/* In the text of a secret's file, every value and every word that is not plainly a word. */
static Span exposed_at(const Pass *pass, const char *word, gsize length)
{
    const char *after = word + length;
    bool is_name = *after == '=' && (pass->exposure == EXPOSURE_SECRET || g_ascii_isupper(*word));
    Span setting = is_name ? setting_at(after) : (Span){0};
    if (setting.start || pass->exposure != EXPOSURE_SECRET)
        return setting;

    gsize size = pass->value_end - word;
    bool names = *after == ':' || g_str_has_prefix(after, "=[") || g_str_has_prefix(after, " =");
    bool odd = size >= 6 && !is_plain_word(word, size) && !(names && size <= length + 1);
    return odd ? (Span){word, word + size} : (Span){0};
}

static Span remembered_at(const Pass *pass, const char *word, gsize length)
{
    if (is_remembered(pass->redactor, word, length))
        return (Span){word, word + length};

    GPtrArray *tails = pass->known_tails;
    while (tails && tails->len && (const char *)tails->pdata[tails->len - 1] <= word)
        if (g_ptr_array_steal_index(tails, tails->len - 1) == word)
            return (Span){word, pass->value_end};
    return (Span){0};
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

static char *redact(Redactor *self, const char *text, Exposure exposure, int depth)
{
    Pass pass = {self, exposure, depth, NULL, text};
    const char *clean_until = text;
    for (const char *at = text; *at;) {
        gsize length = credential_word_length(at);
        if (length == 0) {
            at += separator_length(at);
            continue;
        }
        if (self->remembers || exposure)
            enter_value(&pass, text, at);

        Span span = credential_at(at, length);
        if (!span.start && self->remembers)
            span = remembered_at(&pass, at, length);
        if (!span.start && at >= clean_until &&
            (length >= BLOB_BYTES_MIN || at[length] == '+' || at[length] == '/'))
            span = encoded_at(&pass, at, &clean_until);
        if (!span.start && exposure)
            span = exposed_at(&pass, at, length);
        at = span.start ? replace(&pass, span) : at + length;
    }
    g_clear_pointer(&pass.known_tails, g_ptr_array_unref);
    return pass.out ? g_string_free(g_string_append(pass.out, pass.copied), FALSE) : NULL;
}

char *redact_text(Redactor *self, const char *text, Exposure exposure)
{
    return redact(self, text, exposure, 0);
}

char *redact_path(Redactor *self, const char *path)
{
    gsize name_length = 0;
    for (const char *at = path; *at; at++)
        if ((name_length = *at == '/' ? 0 : name_length + 1) == TOKEN_BYTES_MIN)
            return redact(self, path, EXPOSURE_NONE, 0);
    return NULL;
}

static void redact_string(Redactor *self, const char *key, Json *value, Exposure exposure)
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
    Pass pass = {self, exposure, 0, NULL, text};
    bool named = key && *text && !strchr(text, '\n') && is_credential_name(key, strlen(key)) &&
                 !g_str_has_prefix(text, REDACTED_PREFIX);
    g_autofree char *redacted = redact_text(self, text, exposure);
    if (named && !redacted) {
        replace(&pass, (Span){text, text + length});
        redacted = g_string_free(pass.out, FALSE);
    }
    if (redacted)
        json_object_set_string(value, redacted);
}

static void redact_value(Redactor *self, const char *key, Json *value, Exposure exposure)
{
    if (json_object_is_type(value, json_type_string)) {
        redact_string(self, key, value, exposure);
    } else if (json_object_is_type(value, json_type_object)) {
        json_object_object_foreach (value, name, member)
            redact_value(self, name, member, exposure);
    }
    for (gsize i = 0; i < items_count(value); i++)
        redact_value(self, key, item_at(value, i), exposure);
}

void redact_line(Redactor *self, Json *line, Exposure exposure)
{
    json_object_object_foreach (line, name, member)
        if (!is_one_of(name, ID_MEMBERS))
            redact_value(self, name, member, exposure);
}

void redact_argv(Redactor *self, char **argv)
{
    const char separator[] = {WORD_BREAK, '\0'};
    for (char **word = argv; *word; word++) {
        /* An option and its value are two words. */
        bool follows_option = word > argv && *word[-1] == '-' && !strpbrk(word[-1], " =\n\x1f");
        g_autofree char *pair =
            follows_option ? g_strconcat(word[-1], separator, *word, NULL) : NULL;
        g_autofree char *redacted = redact_text(self, pair ?: *word, EXPOSURE_NONE);
        const char *parting = redacted && pair ? strchr(redacted, WORD_BREAK) : NULL;
        if (redacted)
            set_text(word, parting ? parting + 1 : redacted);
    }
}
