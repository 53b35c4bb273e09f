/* Putting the hook into a harness's settings, and taking it out, with all else left as it was. */
#pragma once

#include "correlator/base/json.h"

#define HOOK_SECONDS 60

typedef struct {
    const char *command; /* NULL to take the hook out */
    bool blocking;       /* a hook that fails stops the call */
} Hooking;

/* How one harness spells a hook. */
typedef struct {
    const char *events; /* parted by spaces */
    int ticks_a_second;
    const char *failing_event; /* the one that takes onFailure, or NULL */
} HookSyntax;

/* These return the file's new text, which is empty if nothing is left in it; or NULL. */
char *settings_in_json(const char *text, const HookSyntax *syntax, Hooking hooking, GError **error);
char *settings_in_toml(const char *text, const HookSyntax *syntax, Hooking hooking, GError **error);

/* The text of a settings file; empty if there is none. */
char *settings_read(const char *path, GError **error);
