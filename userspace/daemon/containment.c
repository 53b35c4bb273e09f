#include "userspace/daemon/containment.h"

#include "correlator/base/paths.h"
#include "userspace/probe/host_snapshot.h"

#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/usr/sbin:/usr/lib/git-core:/usr/libexec/git-core"

static void teach_program(const Daemon *daemon, const Context *context, const char *path)
{
    const Policy *policy = daemon->policy;
    g_autofree char *real = realpath(path, NULL);
    guint32 rights = 0;
    EACH (const Secret, secret, policy->secrets)
        if (real && (path_matches_any(real, secret->readers, context->home) ||
                     path_matches_any(real, secret->loaders, context->home)))
            rights |= sensor_secret_bit(policy, secret);
    bool interprets = real && policy_lists(policy->commands.interpreters, path_leaf(real));
    g_autoptr(Json) file = (rights || interprets) && !(path_within(real, context->cwd) &&
                                                       !path_within(context->home, context->cwd))
                               ? survey_file(real)
                               : NULL;
    if (file)
        sensor_learn_reader(daemon->sensor, file_id_read(file), path, interprets ? 0 : rights);
}

static bool could_be_reader(const Policy *policy, const char *path)
{
    EACH (const Secret, secret, policy->secrets)
        if (path_matches_any(path, secret->readers, NULL) ||
            path_matches_any(path, secret->loaders, NULL))
            return true;
    return policy_lists(policy->commands.interpreters, path_leaf(path));
}

bool containment_begin(Daemon *daemon, const Watch *watch, char **environment, GError **error)
{
    const Correlator *correlator = recorder_correlator(watch->recorder);
    const Context *context = correlator_context(correlator);
    g_autofree char *path =
        g_strconcat(SYSTEM_PATH ":", g_environ_getenv(environment, "PATH"), NULL);
    g_auto(GStrv) folders = g_strsplit(path, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autoptr(GDir) entries = **folder == '/' ? g_dir_open(*folder, 0, NULL) : NULL;
        for (const char *name; entries && (name = g_dir_read_name(entries));) {
            g_autofree char *program = g_build_filename(*folder, name, NULL);
            if (could_be_reader(daemon->policy, program))
                teach_program(daemon, context, program);
        }
    }
    EACH (const Secret, secret, daemon->policy->secrets)
        EACH (const char, reader, secret->readers)
            if (*reader == '/')
                teach_program(daemon, context, reader);
    containment_update(daemon, watch, correlator_sessions(correlator)->pdata[0], 0);
    return sensor_contain(daemon->sensor, watch->cgroup_path, context->started, error);
}

void containment_update(Daemon *daemon, const Watch *watch, const Session *session, pid_t caller)
{
    const Host *host = correlator_host(recorder_correlator(watch->recorder));
    const Process *process = host_process(host, caller);
    const Process *harness =
        !process || process->harness ? process : process_harness_above(process);
    if (session->parent || sensor_is_sealed(daemon->sensor))
        return;
    if (harness)
        sensor_spare_harness(daemon->sensor, harness->pid);
    g_autoptr(GPtrArray) addresses = host_expected_addresses(host, session);
    EACH (const char, address, addresses)
        sensor_allow_destination(daemon->sensor, address);
}
