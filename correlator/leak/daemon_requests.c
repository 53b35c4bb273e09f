#include "correlator/leak/daemon_requests.h"

#include "correlator/process/role.h"

/* The subcommands of docker, podman, systemctl, virsh, lxc and incus that only show something. */
#define QUERIES                                                                                    \
    "ps ls list images info version inspect logs top stats port events history diff df status "    \
    "show cat dominfo domstate help"
/* These come before a subcommand, as in `docker container ls`. */
#define GROUPS                                                                                     \
    "container image volume network system context compose buildx builder config service node "    \
    "stack pod plugin"
/* The options that may come before the subcommand, with a value and without. */
#define VALUED_OPTIONS                                                                             \
    "-H --host -c --context --connect -f --file -p --project-name --profile --env-file "           \
    "--project-directory --log-level -t --type --state"
#define FLAGS "--user --system --no-pager --no-legend --all -a --failed -q --quiet --debug -D"

static bool is_query(const char *word)
{
    return is_one_of(word, QUERIES) || g_str_has_prefix(word, "list-") ||
           g_str_has_prefix(word, "is-");
}

bool daemon_request_only_reads(const Observation *seen)
{
    const Image *image = seen->process->image;
    const Policy *policy = seen->context->policy;
    if (image->cut || !(image_has_trait(image, policy, TRAIT_CONTAINER_CLIENT) ||
                        image_has_trait(image, policy, TRAIT_DAEMON_CLIENT)))
        return false;

    /* virsh takes several commands on one line. */
    for (char **word = image->argv; *word; word++)
        if (strchr(*word, ';'))
            return false;

    /* An option that is not known may hide the subcommand, so it counts as work. */
    g_autoptr(GPtrArray) words = role_command(image);
    g_ptr_array_add(words, NULL);
    for (char **word = (char **)words->pdata + 1; *word; word++) {
        bool has_own_value = g_str_has_prefix(*word, "--") && strchr(*word, '=');
        if (is_one_of(*word, VALUED_OPTIONS) && word[1])
            word++;
        else if (!has_own_value && !is_one_of(*word, FLAGS) && !is_one_of(*word, GROUPS))
            return is_query(*word);
    }

    /* With no subcommand, systemctl lists its units, and `docker compose config` prints its file.
     */
    return streq(image->name, "systemctl") || streq(words->pdata[words->len - 2], "config");
}
