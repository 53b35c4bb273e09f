#include "userspace/cli/cli.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "userspace/client/client.h"
#include "userspace/hook/protocol.h"

#define POLICY_BYTES_MAX ((gsize)1 << 20)

Policy *policy_load(const char *path, GError **error)
{
    FILE *file = fopen(path ?: SYSTEM_POLICY, "re");
    if (!file && !path && errno == ENOENT)
        return policy_new(NULL, "", error);
    path = path ?: SYSTEM_POLICY;
    g_autofree char *text = g_malloc0(POLICY_BYTES_MAX + 2);
    gsize size = file ? fread(text, 1, POLICY_BYTES_MAX + 1, file) : 0;
    const char *problem = !file || ferror(file)     ? g_strerror(errno)
                          : size > POLICY_BYTES_MAX ? "it is larger than the limit of 1 MiB"
                          : strlen(text) < size
                              ? "it has NUL bytes, as UTF-16 does; save it as UTF-8"
                              : NULL;
    if (file)
        fclose(file);
    if (!problem)
        return policy_new(text, path, error);
    fail(error, "can't read the policy %s: %s", path, problem);
    return NULL;
}

Policy *call_policy(const Call *call, GError **error)
{
    return policy_load(call->policy, error);
}

void publish_mode(const Policy *policy)
{
    g_autofree char *folder = g_path_get_dirname(OBSERVING_MARK);
    if (policy->agent.mode == MODE_OBSERVE && g_mkdir_with_parents(folder, 0755) == 0)
        g_file_set_contents(OBSERVING_MARK, "", 0, NULL);
    else
        unlink(OBSERVING_MARK);
}

Store *call_store(const Call *call, bool writable, GError **error)
{
    /* The system's store is root's. Others see their part of it through the daemon. */
    if (!call->store && !writable && geteuid() != 0 && access(client_socket(), F_OK) == 0)
        return store_open_remote(client_socket(), error);
    return store_open(call->store ?: SYSTEM_STORE, writable, error);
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
