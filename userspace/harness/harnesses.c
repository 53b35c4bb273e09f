#include "userspace/harness/harnesses.h"

#include "correlator/base/paths.h"

/* The only list of them. Each row is the `const Harness harness_NAME` in the file NAME.c. */
#define HARNESSES(X)                                                                               \
    X(claude_code)                                                                                 \
    X(codex)                                                                                       \
    X(gemini_cli)                                                                                  \
    X(opencode)                                                                                    \
    X(copilot_cli)                                                                                 \
    X(cursor)                                                                                      \
    X(native)

#define AS_DECLARATION(name) extern const Harness harness_##name;
HARNESSES(AS_DECLARATION)

#define AS_ADDRESS(name) &harness_##name,
const Harness *const harnesses[] = {HARNESSES(AS_ADDRESS) NULL};

const Harness *harness_named(const char *name)
{
    for (const Harness *const *harness = harnesses; *harness; harness++)
        if (streq((*harness)->name, name))
            return *harness;
    return NULL;
}

const Harness *harness_of_program(const char *path)
{
    g_autofree char *name = g_strndup(path_leaf(path), strcspn(path_leaf(path), "."));
    for (const Harness *const *harness = harnesses; *harness; harness++)
        if (streq((*harness)->program, name))
            return *harness;
    return NULL;
}

bool harness_is_set_up(const Harness *self, GError **error)
{
    g_autofree char *text = settings_read(self->settings_path, error);
    g_autofree char *without = text ? self->settings(text, (Hooking){0}, error) : NULL;
    return without && !streq(text, without);
}

bool harness_only_observes(const Harness *self)
{
    g_autofree char *text = settings_read(self->plugin_path ?: self->settings_path, NULL);
    return text && strstr(text, "--observe");
}
