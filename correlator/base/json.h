/* Reading and writing the members of JSON objects. Readers accept a NULL object. */
#pragma once

#include <json-c/json.h>

#include "correlator/base/base.h"

#define JSON_DEPTH_MAX 64

typedef json_object Json;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Json, json_object_put)

/* json_object_put() as a GDestroyNotify, for GLib's containers. */
void object_free(void *value);

/* Parses text that holds exactly one JSON object. For untrusted text, see json_limit.h. */
Json *object_parse(const char *text, gsize length, GError **error);

/*
 * Copies a string member out of a line without parsing the line. The line must be one that
 * Sidelight wrote, with no nested object. Returns NULL if the member is missing or has an escape.
 */
char *member_peek(const char *line, gsize length, const char *name);

/* The value on one line. The text lives until the value changes or is freed. */
const char *object_text(Json *value);

Json *field(Json *object, const char *name);

/* A string or a number as text; NULL for anything else. */
const char *field_text(Json *object, const char *name);

gint64 field_int(Json *object, const char *name);
double field_number(Json *object, const char *name);
bool field_flag(Json *object, const char *name);

/* The length of an array, or 0 for any other value. */
gsize items_count(Json *array);
Json *item_at(Json *array, gsize index);

/* Appends to `list` the strings of a value that is one string or an array of them. */
void json_texts(Json *value, GPtrArray *list);

/* A new array of the strings in `list`. */
Json *json_new_texts(const GPtrArray *list);

/* These take over `value` and return it. A NULL text or value is written as null. */
Json *json_put(Json *object, const char *name, Json *value);
Json *json_push(Json *array, Json *value);

void json_put_text(Json *object, const char *name, const char *text);
void json_put_int(Json *object, const char *name, gint64 number);
void json_put_flag(Json *object, const char *name, bool flag);
void json_put_texts(Json *object, const char *name, const GPtrArray *list);

/* A score from 0 to 1, with at most two decimals. */
typedef struct {
    char digits[sizeof "0.25"];
} ScoreText;
ScoreText score_text(double score);
void json_put_score(Json *object, const char *name, double score);

/* Copies a member, if `from` has it. */
void json_put_copy(Json *object, const char *name, Json *from, const char *from_name);

/* A new object with those members whose names are among the space-separated `names`. */
Json *json_select(Json *object, const char *names);

/* The member of that name, which is added, empty, if there is none. */
Json *json_ensure_object(Json *object, const char *name);
Json *json_ensure_array(Json *object, const char *name);
