#include "userspace/monitor/containment.h"

#include <unistd.h>

#include "correlator/base/paths.h"
#include "userspace/probe/user_files.h"

#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/usr/sbin:/usr/lib/git-core:/usr/libexec/git-core"

typedef struct {
    Sensor *sensor;
    const Policy *policy;
    const Containment *run;
} Search;

static guint32 rights_of(const Policy *policy, const char *path, const char *home)
{
    guint32 rights = 0;
    EACH (const Secret, secret, policy->secrets)
        if (path_matches_any(path, secret->readers, home) ||
            path_matches_any(path, secret->loaders, home))
            rights |= sensor_secret_bit(policy, secret);
    return rights;
}

static bool interprets(const Policy *policy, const char *path)
{
    return program_is(policy, TRAIT_INTERPRETER, path_leaf(path));
}

/* A program in the workspace gets no rights, because it may have come with a cloned repository. */
static bool teach_program(const Search *self, const char *path, GError **error)
{
    const Containment *run = self->run;
    g_autofree char *real = user_files_real_path(self->run->files, path);
    if (!real || (path_within(real, run->cwd) && !path_within(run->home, run->cwd)))
        return true;
    guint32 rights = rights_of(self->policy, real, run->home);
    if (!rights && !interprets(self->policy, real))
        return true;

    int handle = user_files_find(self->run->files, real, true);
    if (handle < 0)
        return true;
    FileId file = user_files_identify(self->run->files, handle);
    close(handle);
    return sensor_learn_reader(self->sensor, run->tree, file, path,
                               interprets(self->policy, real) ? 0 : rights, error);
}

static bool teach_folder(const Search *self, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) programs = user_files_list(self->run->files, folder);
    EACH (const char, program, programs) {
        bool may_read = rights_of(self->policy, program, NULL) || interprets(self->policy, program);
        if (may_read && !teach_program(self, program, error))
            return false;
    }
    return true;
}

static bool teach_readers(const Search *self, GError **error)
{
    g_autofree char *path = g_strconcat(SYSTEM_PATH ":", self->run->search_path, NULL);
    g_auto(GStrv) folders = g_strsplit(path, ":", -1);
    for (char **folder = folders; *folder; folder++)
        if (!teach_folder(self, *folder, error))
            return false;

    EACH (const Secret, secret, self->policy->secrets)
        EACH (const char, reader, secret->readers)
            if (*reader == '/' && !teach_program(self, reader, error))
                return false;
    return true;
}

bool containment_begin(Sensor *sensor, const Policy *policy, const Containment *run, GError **error)
{
    return teach_readers(&(Search){sensor, policy, run}, error);
}

bool serve_learn_readers(MonitorState *state, const MonitorRequest *request, GString *reply,
                         GError **error)
{
    const Owner *owner = state->owner;
    Containment run = {request->workspace.owner.tree, &owner->files, owner->home,
                       request->workspace.path, procfs_variable(owner->environment, "PATH")};
    return containment_begin(state->sensor, state->policy, &run, error);
}
