#include "userspace/cli/mode_marks.h"

#include <sys/stat.h>

#include "userspace/harness/harnesses.h"

static bool all_agents_observe(const Policy *policy, const char *harness)
{
    g_autofree char *prefix = g_strconcat(harness, ":", NULL);
    EACH (const Profile, profile, policy->profiles)
        if (profile->mode != MODE_OBSERVE &&
            (*profile->name == '*' || g_str_has_prefix(profile->name, prefix)))
            return false;
    return policy_profile(policy, prefix)->mode == MODE_OBSERVE;
}

/* NULL if there is to be no mark. */
static char *text_of_mark(const Policy *policy)
{
    if (policy->agent.mode == MODE_OBSERVE)
        return g_strdup(streq(policy_mode_name(policy), "mixed") ? MARK_OF_MOST : "");

    g_autoptr(GString) names = g_string_new(NULL);
    for (const Harness *const *harness = harnesses; *harness; harness++)
        if (all_agents_observe(policy, (*harness)->name))
            g_string_append_printf(names, " %s ", (*harness)->name);
    return names->len ? g_strdup(names->str) : NULL;
}

static void write_mark(const char *path, const char *text)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (text && g_mkdir_with_parents(folder, 0755) == 0 &&
        g_file_set_contents(path, text, -1, NULL))
        chmod(path, 0644);
    else
        unlink(path);
}

void publish_mode(const Policy *policy)
{
    g_autofree char *text = text_of_mark(policy);
    write_mark(OBSERVING_MARK, text);
    write_mark(OBSERVING_MARK_BY_SOCKET, text);
    if (mkfifo(UNHEARD_MARK, 0600) < 0)
        return;
    utimensat(AT_FDCWD, UNHEARD_MARK, (struct timespec[2]){0}, 0);
    chmod(UNHEARD_MARK, 0622);
}
