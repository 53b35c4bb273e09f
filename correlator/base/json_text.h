/*
 * Appends the members of a JSON object to a text, each after a comma. This is for the lines that
 * are written by the thousand, where json-c would allocate for each member.
 */
#pragma once

#include "correlator/base/base.h"

/* Writes null for NULL. */
void json_write_string(GString *out, const char *text);

G_ALWAYS_INLINE static inline void json_write_name(GString *out, const char *name)
{
    append_bytes(out, ",\"", 2);
    append_bytes(out, name, strlen(name));
    append_bytes(out, "\":", 2);
}

G_ALWAYS_INLINE static inline void json_write_text(GString *out, const char *name, const char *text)
{
    json_write_name(out, name);
    json_write_string(out, text);
}

void json_write_texts(GString *out, const char *name, char *const *texts, gsize count);

/* As json_put_score(). */
void json_write_score(GString *out, const char *name, double score);
