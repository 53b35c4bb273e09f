#include "userspace/harness/harnesses.h"

/* The only list of them. Each row is the `const Harness harness_NAME` in the file NAME.c. */
#define HARNESSES(X)                                                                               \
    X(claude_code)                                                                                 \
    X(codex)                                                                                       \
    X(gemini_cli)                                                                                  \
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
