/* A redactor's key, and its memory of the values that it has redacted. */
#include <sys/random.h>

#include "userspace/record/redact_private.h"

#define REMEMBERED_MAX 65536

static Redactor *redactor_with_key(const guint8 *key)
{
    Redactor *self = g_new0(Redactor, 1);
    memcpy(self->key, key, sizeof self->key);
    self->remembered = g_hash_table_new(NULL, NULL);
    self->anchors = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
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

Json *redactor_describe(const Redactor *self)
{
    Json *described = json_object_new_object();
    g_autofree char *key = g_base64_encode(self->key, sizeof self->key);
    json_put_text(described, "key", key);
    Json *fingerprints = json_put(described, "fingerprints", json_object_new_array());
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->remembered);
    for (void *fingerprint; g_hash_table_iter_next(&each, &fingerprint, NULL);)
        json_push(fingerprints, json_object_new_uint64(GPOINTER_TO_SIZE(fingerprint)));
    return described;
}

Redactor *redactor_new_like(Json *described)
{
    gsize size;
    g_autofree guint8 *key = g_base64_decode(field_text(described, "key") ?: "", &size);
    Redactor *self = size == REDACTION_KEY_BYTES ? redactor_with_key(key) : redactor_new();
    Json *fingerprints = field(described, "fingerprints");
    for (gsize i = 0; i < items_count(fingerprints); i++)
        redactor_learn(self, json_object_get_uint64(item_at(fingerprints, i)));
    return self;
}

void redactor_free(Redactor *self)
{
    g_hash_table_unref(self->remembered);
    g_hash_table_unref(self->scopes);
    g_hash_table_unref(self->anchors);
    g_free(self->anchor_bits);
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

static void add_anchor(Redactor *self, guint16 hash, guint16 length)
{
    self->anchor_bits = self->anchor_bits ?: g_malloc0((G_MAXUINT16 + 1) / 8);
    self->anchor_bits[hash / 8] |= 1 << hash % 8;
    if (!g_hash_table_contains(self->anchors, GUINT_TO_POINTER(hash)))
        g_hash_table_insert(self->anchors, GUINT_TO_POINTER(hash),
                            g_array_new(FALSE, FALSE, sizeof length));
    g_array_append_val(g_hash_table_lookup(self->anchors, GUINT_TO_POINTER(hash)), length);
}

static bool add_fingerprint(Redactor *self, guint64 value)
{
    g_hash_table_add(self->scopes, GSIZE_TO_POINTER(self->scope));
    self->remembers = true;
    bool is_new = g_hash_table_add(self->remembered, GSIZE_TO_POINTER(value));
    if (is_new && value >> 32 == ANCHOR_TAG)
        add_anchor(self, (guint16)(value >> 16), (guint16)value);
    return is_new;
}

void redactor_learn(Redactor *self, guint64 fingerprint)
{
    if (!redactor_is_full(self) && add_fingerprint(self, fingerprint) && self->fresh)
        g_array_append_val(self->fresh, fingerprint);
}

void redactor_remember(Redactor *self, const char *value, gsize length)
{
    if (length >= REMEMBERED_BYTES_MIN)
        redactor_learn(self, fingerprint_of(self->scope, value, length));
}

/*
 * A fingerprint is too weak a hash to be stored as it is, so each is XORed with a keyed mask of its
 * own.
 */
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

bool redactor_knows(const Redactor *self, const char *value, gsize length)
{
    return length >= KNOWN_VALUE_BYTES_MIN &&
           g_hash_table_contains(self->remembered,
                                 GSIZE_TO_POINTER(fingerprint_of(self->scope, value, length)));
}

Span redactor_find_anchored(const Redactor *self, const char *text, const char *end)
{
    for (const char *at = text; self->anchor_bits && end - at >= ANCHOR_BYTES; at++) {
        guint16 hash = anchor_hash(self->scope, at);
        if (!(self->anchor_bits[hash / 8] & 1 << hash % 8))
            continue;

        const GArray *lengths = g_hash_table_lookup(self->anchors, GUINT_TO_POINTER(hash));
        guint16 longest = 0;
        for (guint i = 0; i < lengths->len; i++) {
            guint16 length = g_array_index(lengths, guint16, i);
            if (length > longest && length <= end - at && redactor_knows(self, at, length))
                longest = length;
        }
        if (longest)
            return (Span){at, at + longest};
    }
    return (Span){0};
}

char *redactor_digits_for(Redactor *self, const char *value, gsize length)
{
    char *hash = redaction_hash(self->key, value, length);
    if (!self->numbers)
        return hash;

    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(self->numbers, hash))
                       ?: g_hash_table_size(self->numbers) + 1;
    g_hash_table_insert(self->numbers, hash, GUINT_TO_POINTER(number));
    return g_strdup_printf("%0*x", REDACTED_DIGITS, number);
}
