/* Which headings and keys a policy has, where each value lives, and how it is read and written. */
#pragma once

#include "correlator/base/base.h"

#define ABSENT G_MAXSIZE

typedef enum {
    VALUE_NUMBER,
    VALUE_FLAG,
    VALUE_CHOICE,
    VALUE_TEXT,
    /* From here on, lists. */
    VALUE_LIST,
    VALUE_PATHS,
    VALUE_HOSTS,
} ValueType;

typedef struct {
    const char *name;
    ValueType type;
    size_t offset;
    double least, most;
    const char *const *choices;
} PolicyKey;

typedef struct {
    const char *name;
    const PolicyKey *keys;
    size_t size;
    size_t unnamed; /* where a Policy holds [group], or ABSENT */
    size_t named;   /* where it holds the array of [group NAME], or ABSENT */
} PolicyGroup;

/* Ends with a group that has no name. */
extern const PolicyGroup policy_groups[];

const PolicyGroup *policy_group_find(const char *group, const char *name, GError **error);
const PolicyKey *policy_key_find(const PolicyGroup *group, const char *key, GError **error);

bool policy_value_read(const PolicyKey *key, const char *text, bool adds, void *place,
                       GError **error);
void policy_value_write(const PolicyKey *key, const void *place, GString *out);
