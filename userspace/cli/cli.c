#include "userspace/cli/cli.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "userspace/hook/protocol.h"

#define POLICY_BYTES_MAX ((gsize)1 << 20)

/* Returns what is wrong with the file, or NULL. `text` has room for one byte over the limit. */
static const char *read_policy(FILE *file, char *text)
{
    gsize size = fread(text, 1, POLICY_BYTES_MAX + 1, file);
    if (ferror(file))
        return g_strerror(errno);
    if (size > POLICY_BYTES_MAX)
        return "it is larger than the limit of 1 MiB";
    if (strlen(text) < size)
        return "it has NUL bytes, as UTF-16 does; save it as UTF-8";
    return NULL;
}

Policy *policy_load(const char *path, GError **error)
{
    FILE *file = fopen(path ?: SYSTEM_POLICY, "re");
    if (!file && !path && errno == ENOENT)
        return policy_new(NULL, "", error);

    path = path ?: SYSTEM_POLICY;
    g_autofree char *text = g_malloc0(POLICY_BYTES_MAX + 2);
    const char *problem = file ? read_policy(file, text) : g_strerror(errno);
    g_clear_pointer(&file, fclose);
    if (problem) {
        fail(error, "can't read the policy %s: %s", path, problem);
        return NULL;
    }
    return policy_new(text, path, error);
}

static bool some_profile_enforces(const Policy *policy)
{
    EACH (const Profile, profile, policy->profiles)
        if (profile->mode != MODE_OBSERVE)
            return true;
    return false;
}

void publish_mode(const Policy *policy)
{
    g_autofree char *folder = g_path_get_dirname(OBSERVING_MARK);
    if (policy->agent.mode != MODE_OBSERVE || g_mkdir_with_parents(folder, 0755) < 0) {
        unlink(OBSERVING_MARK);
        return;
    }
    const char *text = some_profile_enforces(policy) ? "except for some agents\n" : "";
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
