#include "correlator/base/redaction.h"

char *redaction_hash(const guint8 *key, const char *value, gsize length)
{
    return g_compute_hmac_for_data(G_CHECKSUM_SHA256, key, REDACTION_KEY_BYTES,
                                   (const guchar *)value, length);
}

guint64 redaction_mark(const guint8 *key, const char *value)
{
    g_autofree char *hash = redaction_hash(key, value, strlen(value));
    hash[REDACTED_DIGITS] = '\0';
    return g_ascii_strtoull(hash, NULL, 16);
}

guint64 fingerprint_seed(const guint8 *key, const char *scope)
{
    guint64 seed;
    memcpy(&seed, key, sizeof seed);
    return fingerprint_of(seed, scope, strlen(scope));
}

guint64 redaction_next_mark(const char **text)
{
    for (const char *at; (at = strstr(*text, REDACTED_PREFIX));) {
        *text = at + strlen(REDACTED_PREFIX);
        guint64 mark = g_ascii_strtoull(*text, NULL, 16);
        if (mark)
            return mark;
    }
    return 0;
}
