#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "userspace/sensor/btrfs_layout.h"
#include "userspace/sensor/hints.h"
#include "userspace/sensor/release.h"
#include "userspace/sensor/sensor_private.h"

const char *const sensor_backends[] = {"lsm", "tracepoint", NULL};

Sensor *sensor_new(const SensorSetup *setup, const Policy *policy, GError **error)
{
    g_autoptr(Sensor) self = g_new0(Sensor, 1);
    for (int i = 0; i < BUSIEST_PROGRAMS; i++)
        self->busy_links[i] = -1;
    self->judge = -1;
    self->programs = g_array_new(FALSE, FALSE, sizeof(int));
    self->links = g_array_new(FALSE, FALSE, sizeof(int));
    self->ring_bytes = (gsize)setup->ring_kib << 10;
    for (int i = 0; i < PACKET_PROGRAMS; i++)
        self->packet_programs[i] = -1;
    if (!loader_load(self, setup, error) || !sensor_learn_policy(self, policy, error))
        return NULL;
    btrfs_find_layout(&self->bpf->bss->btrfs);
    return g_steal_pointer(&self);
}

void sensor_keep_program(Sensor *self, const char *name, int fd)
{
    g_array_append_val(self->programs, fd);
    if (streq(name, "process_adopt"))
        self->adopt = fd;
    else if (streq(name, "process_find_tree"))
        self->find_tree = fd;
    else if (streq(name, "guard_answer"))
        self->answer = fd;
    else if (streq(name, "tracepoint_judge"))
        self->judge = fd;
    for (int i = 0; i < PACKET_PROGRAMS; i++)
        if (streq(name, packet_programs[i].name))
            self->packet_programs[i] = fd;
}

void sensor_unmap(Sensor *self)
{
    munmap(self->bpf->bss, sizeof *self->bpf->bss);
}

void sensor_free(Sensor *self)
{
    for (guint i = 0; i < self->programs->len; i++)
        close(g_array_index(self->programs, int, i));
    g_array_unref(self->programs);
    for (guint i = 0; i < self->links->len; i++)
        close(g_array_index(self->links, int, i));
    g_array_unref(self->links);
    for (int i = 0; i < BUSIEST_PROGRAMS; i++)
        if (self->busy_links[i] >= 0)
            close(self->busy_links[i]);
    if (self->releases_in_background)
        release_in_background(self->bpf->skeleton);
    sensor_bpf__destroy(self->twin);
    sensor_bpf__destroy(self->bpf);
    g_free(self->pins);
    g_free(self);
}

const char *sensor_backend(const Sensor *self)
{
    return self->backend;
}

gint64 sensor_instance(const Sensor *self)
{
    return (gint64)self->bpf->bss->instance;
}

bool sensor_add_hint(const Sensor *self, struct secret_hint hint, guint32 value)
{
    hint_add_to_prefilter(&hint, self->bpf->bss->hint_prefilter);
    return bpf_map_update_elem(bpf_map__fd(self->bpf->maps.secret_hints), &hint, &value, BPF_ANY) ==
           0;
}

static bool add_path_hint(Sensor *self, const char *pattern, guint32 value)
{
    guint depth;
    struct secret_hint hint = hint_for(pattern, &depth);
    self->bpf->bss->hint_folder_depth = MAX(self->bpf->bss->hint_folder_depth, depth);
    self->bpf->bss->hint_endings |= hint.kind == HINT_ENDING;
    return sensor_add_hint(self, hint, value);
}

bool sensor_learn_path(Sensor *self, const char *pattern)
{
    return add_path_hint(self, pattern, HINT_TAINTS);
}

static bool add_program_hints(Sensor *self, const GPtrArray *programs, guint32 value)
{
    bool taken = true;
    EACH (const char, program, programs)
        taken &= sensor_add_hint(self, hint_for_program(program), value);
    return taken;
}

/*
 * Gives the kernel the hints for programs. The order matters, because a later hint for a program
 * replaces an earlier one.
 */
static bool learn_programs(Sensor *self, const Policy *policy)
{
    const GPtrArray *senders[] = {policy->commands.with_trait[TRAIT_HTTP_CLIENT],
                                  policy->commands.with_trait[TRAIT_CONNECTOR],
                                  policy->commands.with_trait[TRAIT_RESOLVER],
                                  policy->commands.with_trait[TRAIT_PUBLISHER],
                                  policy->commands.with_trait[TRAIT_MULTIPLEXER]};
    bool taken = sensor_add_hint(self, hint_for_program("git-remote-*"), HINT_ASKS) &&
                 sensor_add_hint(self, hint_for_program("busybox"), HINT_ASKS) &&
                 sensor_add_hint(self, hint_for_program("git"), HINT_IS_GIT);
    for (gsize i = 0; i < G_N_ELEMENTS(senders); i++)
        taken &= add_program_hints(self, senders[i], HINT_ASKS);
    return taken &&
           add_program_hints(self, policy->commands.with_trait[TRAIT_ARCHIVER], HINT_TAINTS) &&
           add_program_hints(self, policy->commands.with_trait[TRAIT_ENVIRONMENT_PRINTER],
                             HINT_PRINTS_ENVIRONMENT);
}

bool sensor_learn_policy(Sensor *self, const Policy *policy, GError **error)
{
    if (!sensor_learn_commands(self, policy, error))
        return false;

    bool taken = learn_programs(self, policy);
    EACH (const char, pattern, policy->places.resolvers)
        taken &= add_path_hint(self, pattern, HINT_RESOLVES);
    EACH (const Secret, secret, policy->secrets) {
        EACH (const char, address, secret->addresses)
            taken &= sensor_add_hint(self, hint_for_address(address), HINT_TAINTS);
        EACH (const char, pattern, secret->paths) {
            /* The hint of a pattern with * matches innocent files too, so those are refused by
             * inode alone. */
            bool has_readers =
                !secret->project && !streq(secret->name, "harness") && !strchr(pattern, '*');
            taken &= add_path_hint(self, pattern,
                                   HINT_TAINTS | (secret->project ? 0 : HINT_IS_KEY) |
                                       (has_readers ? sensor_secret_bit(policy, secret) : 0));
        }
    }
    self->bpf->bss->burst_calls = (__u32)policy->limits.system_calls;
    return taken ||
           fail(error, "the policy has more paths of secrets than the kernel's table takes");
}

bool sensor_learn_file(Sensor *self, FileId file, guint32 kind, GError **error)
{
    int table = bpf_map__fd(self->bpf->maps.secret_files);
    struct record_file_id key = {file.inode, file.device, 0};
    guint32 known;
    btrfs_find_layout(&self->bpf->bss->btrfs); /* its module may have been loaded since */
    if (bpf_map_lookup_elem(table, &key, &known) < 0)
        self->bpf->bss->secret_files_learnt++;

    self->bpf->bss->secret_inodes[file.inode % PREFILTER_SLOTS] = 1;
    if (bpf_map_update_elem(table, &key, &kind, BPF_ANY) < 0)
        return fail(error, "the kernel can't note a secret file: %s", g_strerror(errno));
    return true;
}

bool sensor_has_taint(const Sensor *self, FileId file)
{
    struct record_file_id key = {file.inode, file.device, file.generation};
    struct object_taint taint;
    return bpf_map_lookup_elem(bpf_map__fd(self->bpf->maps.taints), &key, &taint) == 0;
}

bool sensor_watch_cgroup(Sensor *self, guint64 cgroup, guint tree, GError **error)
{
    __u32 value = tree;
    return bpf_map_update_elem(bpf_map__fd(self->bpf->maps.cgroups), &cgroup, &value,
                               BPF_NOEXIST) == 0 ||
           fail(error, "can't watch that cgroup: %s",
                errno == EEXIST ? "it is watched already" : g_strerror(errno));
}

void sensor_forget_cgroup(Sensor *self, guint64 cgroup)
{
    bpf_map_delete_elem(bpf_map__fd(self->bpf->maps.cgroups), &cgroup);
}

guint64 sensor_skipped(const Sensor *self)
{
    guint64 skipped = 0;
    for (guint i = 0; i < self->programs->len; i++) {
        struct bpf_prog_info info = {0};
        __u32 size = sizeof info;
        if (!bpf_obj_get_info_by_fd(g_array_index(self->programs, int, i), &info, &size))
            skipped += info.recursion_misses;
    }
    return skipped;
}

/* Runs a program on a process. Returns its result, or -1 if the process has ended. */
static int run_on_process(int program, pid_t pid, guint tree)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;

    __u64 arguments[] = {folder, tree};
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof arguments);
    int status = bpf_prog_test_run_opts(program, &run);
    close(folder);
    return status < 0 ? -1 : (int)run.retval;
}

bool sensor_adopt(Sensor *self, pid_t pid, guint tree)
{
    return run_on_process(self->adopt, pid, tree) == 0;
}

int sensor_tree_of(const Sensor *self, pid_t pid)
{
    return MAX(run_on_process(self->find_tree, pid, 0) - 1, -1);
}
