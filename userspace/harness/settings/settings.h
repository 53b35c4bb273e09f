/* Putting the hook into a harness's settings, and taking it out, with all else left as it was. */
#pragma once

#include "correlator/base/json.h"

#define HOOK_SECONDS 60

typedef struct {
    const char *command; /* NULL to take the hook out */
    bool blocking;       /* a hook that fails stops the call */
} Hooking;

typedef struct HookSyntax HookSyntax;

/* How one harness spells a hook. All after `events` may be 0. */
struct HookSyntax {
    const char *const *events; /* NULL-terminated */
    int ticks_a_second;
    const char *failing_events; /* those that take onFailure, separated by spaces */
    const char *name;           /* of the hook */
    /* One item of an event's list, if that is not a group of hooks as in Claude Code. */
    Json *(*entry)(const HookSyntax *syntax, const char *event, Hooking hooking);
    /* Adds or removes what else the hook needs in the file. */
    bool (*adjust)(Json *file, bool hooked, GError **error);
};

/* An `adjust` for files that must say that they are of version 1. */
bool settings_keep_version(Json *file, bool hooked, GError **error);

/* These return the file's new text, which is empty if nothing is left in it; or NULL. */
char *settings_in_json(const char *text, const HookSyntax *syntax, Hooking hooking, GError **error);

/* For a file that names the hook in the list `name`. `item` is NULL to take it out. */
char *settings_in_json_list(const char *text, const char *name, const char *item,
                            const char *schema, GError **error);
char *settings_in_toml(const char *text, const HookSyntax *syntax, Hooking hooking, GError **error);

/* The text of a settings file; empty if there is none. */
char *settings_read(const char *path, GError **error);
