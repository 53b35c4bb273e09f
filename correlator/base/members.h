/*
 * Reads a JSON object into a struct, and writes it back, by a table of the struct's members. What
 * is read is a view: its texts and JSON values belong to the object.
 */
#pragma once

#include "correlator/base/json.h"

typedef enum {
    MEMBER_TEXT,   /* const char * */
    MEMBER_FLAG,   /* bool */
    MEMBER_INT64,  /* gint64 or guint64 */
    MEMBER_UINT32, /* guint32 */
    MEMBER_NUMBER, /* double */
    MEMBER_TIME,   /* Micros, as RFC 3339 */
    MEMBER_CHOICE, /* an enum, by its name; -1 if it is missing or unknown */
    MEMBER_JSON,   /* Json *: a list, or a value whose shape is the sender's */
} MemberType;

/* A table ends with a row of zeros. */
typedef struct {
    const char *name;
    MemberType type;
    size_t offset;
    const char *const *choices;
} Member;

/* For a member that has the same name in JSON. */
#define MEMBER(Struct, name, type)                                                                 \
    {                                                                                              \
#name, type, offsetof(Struct, name)                                                        \
    }

void members_read(const Member *table, Json *object, void *into);

/* Writes the struct's members into `object`, except those that are NULL, false or 0. */
void members_write(const Member *table, const void *from, Json *object);
