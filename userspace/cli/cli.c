#include "userspace/cli/cli.h"

#include <unistd.h>

#include "userspace/hook/protocol.h"

void publish_mode(const Policy *policy)
{
    g_autofree char *folder = g_path_get_dirname(OBSERVING_MARK);
    if (policy->agent.mode != MODE_OBSERVE || g_mkdir_with_parents(folder, 0755) < 0) {
        unlink(OBSERVING_MARK);
        return;
    }
    const char *text = streq(policy_mode_name(policy), "mixed") ? "except for some agents\n" : "";
    g_file_set_contents(OBSERVING_MARK, text, -1, NULL);
}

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
