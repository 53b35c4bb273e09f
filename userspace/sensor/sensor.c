#include "userspace/sensor/sensor.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "userspace/sensor/hints.h"
#include "userspace/sensor/loader.h"

#define DRAIN_TIME (SECOND / 100)
#define RECORDS_A_LOOK 256 /* at the clock */

const char *const sensor_backends[] = {"lsm", "tracepoint", NULL};

Micros sensor_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

Sensor *sensor_new(const SensorSetup *setup, GError **error)
{
    g_autoptr(Sensor) self = g_new0(Sensor, 1);
    for (int i = 0; i < CALL_PROGRAMS; i++)
        self->call_links[i] = -1;
    self->programs = g_array_new(FALSE, FALSE, sizeof(int));
    if (!loader_load(self, setup, error) || !sensor_learn_policy(self, setup->policy, error))
        return NULL;
    self->decoder = decoder_new(setup->deliver, setup->data);
    self->ring = ring_map(sensor_fd(self), (gsize)setup->ring_kib << 10, error);
    return self->ring ? g_steal_pointer(&self) : NULL;
}

void sensor_free(Sensor *self)
{
    g_clear_pointer(&self->ring, ring_unmap);
    g_clear_pointer(&self->decoder, decoder_free);
    for (guint i = 0; i < self->programs->len; i++)
        close(g_array_index(self->programs, int, i));
    g_array_unref(self->programs);
    for (int i = 0; i < CALL_PROGRAMS; i++)
        if (self->call_links[i] >= 0)
            close(self->call_links[i]);
    sensor_bpf__destroy(self->bpf);
    g_free(self->pins);
    g_free(self);
}

const char *sensor_backend(const Sensor *self)
{
    return self->backend;
}

int sensor_fd(const Sensor *self)
{
    return bpf_map__fd(self->bpf->maps.ring);
}

typedef struct {
    Sensor *sensor;
    Micros deadline;
    guint taken;
    bool late;
} Drain;

/*
 * A run that floods the ring faster than it is read would keep it full, and every hook would wait
 * for all of it. Such a run has lost events already, so it is the oldest plain reads that go.
 */
static void take_or_shed(void *data, const void *bytes, gsize size)
{
    Drain *drain = data;
    const struct record *record = bytes;
    if (!drain->late && ++drain->taken % RECORDS_A_LOOK == 0)
        drain->late = sensor_clock() > drain->deadline;
    if (drain->late && record->kind == RECORD_OPEN &&
        record->flags == (RECORD_READS | RECORD_PLAIN) &&
        drain->sensor->bpf->bss->trees[record->tree % TREES_MAX].lost >
            drain->sensor->lost_before[record->tree % TREES_MAX])
        decoder_drop(drain->sensor->decoder, record);
    else
        decoder_take(drain->sensor->decoder, record, size);
}

bool sensor_drain(Sensor *self)
{
    return ring_drain(self->ring, take_or_shed, &(Drain){self, sensor_clock() + DRAIN_TIME});
}

void sensor_begin_tree(Sensor *self, guint tree)
{
    self->lost_before[tree] = self->bpf->bss->trees[tree].lost;
}

bool sensor_add_hint(const Sensor *self, struct secret_hint hint, guint32 value)
{
    hint_add_to_prefilter(&hint, self->bpf->bss->hint_prefilter);
    return bpf_map_update_elem(bpf_map__fd(self->bpf->maps.secret_hints), &hint, &value, BPF_ANY) ==
           0;
}

bool sensor_learn_policy(Sensor *self, const Policy *policy, GError **error)
{
    bool taken = sensor_add_hint(self, hint_for_program("env"), HINT_PRINTS_ENVIRONMENT) &&
                 sensor_add_hint(self, hint_for_program("printenv"), HINT_PRINTS_ENVIRONMENT);
    EACH (const char, program, policy->commands.archivers)
        taken &= sensor_add_hint(self, hint_for_program(program), HINT_TAINTS);
    EACH (const Secret, secret, policy->secrets) {
        EACH (const char, address, secret->addresses)
            taken &= sensor_add_hint(self, hint_for_address(address), HINT_TAINTS);
        EACH (const char, pattern, secret->paths) {
            guint depth;
            struct secret_hint hint = hint_for(pattern, &depth);
            self->bpf->bss->hint_folder_depth = MAX(self->bpf->bss->hint_folder_depth, depth);
            self->bpf->bss->hint_endings |= hint.kind == HINT_ENDING;
            /* The hint of a pattern with * matches innocent files too, so those seal by inode
             * alone. */
            bool seals =
                !secret->project && !streq(secret->name, "harness") && !strchr(pattern, '*');
            taken &= sensor_add_hint(self, hint,
                                     HINT_TAINTS | (seals ? sensor_secret_bit(policy, secret) : 0));
        }
    }
    self->bpf->bss->burst_calls = (__u32)policy->limits.system_calls;
    return taken ||
           fail(error, "the policy has more paths of secrets than the kernel's table takes");
}

void sensor_learn_file(Sensor *self, FileId file, guint32 seals)
{
    struct record_file_id key = {file.inode, file.device, 0};
    self->bpf->bss->secret_inodes[file.inode % PREFILTER_SLOTS] = 1;
    bpf_map_update_elem(bpf_map__fd(self->bpf->maps.secret_files), &key, &seals, BPF_ANY);
}

bool sensor_keep_taint(Sensor *self, FileId file)
{
    struct record_file_id key = {file.inode, file.device, file.generation};
    guint32 bit = pinned_taint_bit(&key);
    guint8 *byte = &self->bpf->bss->pinned_taints[bit / 8];
    if (*byte & 1 << bit % 8)
        return true;
    __atomic_or_fetch(byte, 1 << bit % 8, __ATOMIC_SEQ_CST);
    guint64 taint;
    return bpf_map_lookup_elem(bpf_map__fd(self->bpf->maps.taints), &key, &taint) == 0;
}

void sensor_forget_taints(Sensor *self)
{
    memset(self->bpf->bss->pinned_taints, 0, sizeof self->bpf->bss->pinned_taints);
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

void sensor_begin_epoch(Sensor *self, guint tree)
{
    __atomic_add_fetch(&self->bpf->bss->trees[tree].epoch, 1, __ATOMIC_RELEASE);
}

guint64 sensor_lost(const Sensor *self, guint tree)
{
    return __atomic_load_n(&self->bpf->bss->trees[tree].lost, __ATOMIC_RELAXED) +
           decoder_lost(self->decoder, tree);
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

bool sensor_adopt(Sensor *self, pid_t pid, guint tree)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    __u64 arguments[] = {folder, tree};
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof arguments);
    bool marked = bpf_prog_test_run_opts(self->adopt, &run) == 0 && run.retval == 0;
    close(folder);
    return marked;
}

gint64 sensor_instance(const Sensor *self)
{
    return (gint64)self->bpf->bss->instance;
}

Json *sensor_save(const Sensor *self)
{
    return decoder_save(self->decoder);
}

void sensor_restore(Sensor *self, Json *saved)
{
    decoder_restore(self->decoder, saved);
}
