/* Which headings and keys a policy has, and where each value lives. */
#pragma once

#include "correlator/base/base.h"

#define ABSENT G_MAXSIZE

typedef enum {
    VALUE_NUMBER,
    VALUE_FLAG,
    VALUE_CHOICE,
    VALUE_TEXT,    /* free text */
    VALUE_WORD,    /* a URL, a name or a file */
    VALUE_COMMAND, /* a pattern for a simple command */
    VALUE_TOOL,    /* a pattern for a tool's name */
    VALUE_LIST,
    VALUE_PROGRAMS,
    VALUE_TOOLS,
    VALUE_OPTIONS,
    VALUE_PHRASES, /* a list whose items only commas separate */
    VALUE_PATHS,
    VALUE_PLACES, /* paths, of which each may be a folder */
    VALUE_HOSTS,
} ValueType;

bool value_is_text(ValueType type);
bool value_is_list(ValueType type);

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
