#include "userspace/cli/cli.h"

bool check_choice(const char *option, const char *value, const char *const *choices, GError **error)
{
    if (!value || g_strv_contains(choices, value))
        return true;
    g_autofree char *known = g_strjoinv(", ", (char **)choices);
    return fail(error, "--%s is \"%s\", expected one of %s", option, value, known);
}

bool check_verb(const char *verb, const char *const *verbs, GError **error)
{
    g_autofree char *known = g_strjoinv(", ", (char **)verbs);
    return g_strv_contains(verbs, verb) || fail(error, "\"%s\" is not one of %s", verb, known);
}
