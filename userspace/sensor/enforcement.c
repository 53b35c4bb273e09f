/* The user-space side of bpf/guard.bpf.h and bpf/secrets.bpf.h. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "userspace/sensor/hints.h"
#include "userspace/sensor/sensor_private.h"

#define FIRST_BIT 2
#define BITS (32 - FIRST_BIT)

static int table(const struct bpf_map *map)
{
    return bpf_map__fd(map);
}

guint32 sensor_secret_bit(const Policy *policy, const Secret *secret)
{
    guint index = 0;
    g_ptr_array_find(policy->secrets, secret, &index);
    return 1U << (FIRST_BIT + index % BITS);
}

bool sensor_secrets_share_bits(const Policy *policy)
{
    return policy->secrets->len > BITS;
}

bool sensor_learn_reader(Sensor *self, guint tree, FileId file, const char *path, guint32 rights,
                         GError **error)
{
    struct record_file_id key = {file.inode, file.device, tree};
    __u32 value = rights ?: READS_BY_SCRIPT;
    struct secret_hint script = hint_for_program(path);
    script.kind = HINT_SCRIPT;

    bool learnt = bpf_map_update_elem(table(self->bpf->maps.readers), &key, &value, BPF_ANY) == 0;
    if (learnt && rights && strlen(path) < HINT_BYTES - 1)
        learnt = sensor_add_hint(self, script, rights);
    return learnt || fail(error, "the kernel can't note %s as a secret's reader: %s", path,
                          g_strerror(errno));
}

static bool attach_to(const Sensor *self, int folder, const char *cgroup, GError **error)
{
    if (self->packet_programs[0] < 0)
        return fail(error, "the kernel refuses programs for cgroups; they take CAP_NET_ADMIN "
                           "and CONFIG_CGROUP_BPF");

    /* The programs for connect() come last, and are loaded only if some run may be contained. */
    for (int i = 0; i < PACKET_PROGRAMS && self->packet_programs[i] >= 0; i++) {
        /*
         * Attached without links, so that they last as long as the cgroup, even if this process
         * dies.
         */
        int status = bpf_prog_attach(self->packet_programs[i], folder, packet_programs[i].place,
                                     BPF_F_ALLOW_MULTI);
        if (status)
            return fail(error, "can't attach to the cgroup %s: %s", cgroup, g_strerror(-status));
    }
    return true;
}

bool sensor_guard_cgroup(Sensor *self, const char *cgroup, GError **error)
{
    int folder = open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (folder < 0 || fstat(folder, &status) < 0)
        return fail(error, "can't open the cgroup %s: %s", cgroup, g_strerror(errno));

    /* Two helpers may get here at once. The one that adds the entry attaches the programs. */
    int guarded = table(self->bpf->maps.guarded_cgroups);
    __u64 id = status.st_ino;
    __u8 yes = true;
    int added = bpf_map_update_elem(guarded, &id, &yes, BPF_NOEXIST);
    if (added == -E2BIG) {
        pins_forget_removed_cgroups(self);
        added = bpf_map_update_elem(guarded, &id, &yes, BPF_NOEXIST);
    }

    bool done = added == -EEXIST;
    if (added == 0 && !(done = attach_to(self, folder, cgroup, error)))
        bpf_map_delete_elem(guarded, &id);
    else if (added == 0)
        pins_note_cgroup(self, id, cgroup);
    else if (!done)
        fail(error, "the kernel can't note the cgroup %s: %s", cgroup, g_strerror(-added));
    close(folder);
    return done;
}

bool sensor_answer_hold(Sensor *self, pid_t pid, guint32 bits, const HoldTicket *hold)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const struct hold_ticket *ticket = &hold->ticket;
    struct hold_answer answer = {folder, bits, hold->kind == HOLD_STREAM ? ticket->key : 0,
                                 ticket->place, ticket->stamp};
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &answer, .ctx_size_in = sizeof answer);
    int status = bpf_prog_test_run_opts(self->answer, &run);
    if (folder >= 0)
        close(folder);
    return status == 0;
}

bool sensor_take_datagram(Sensor *self, guint64 key, struct held_datagram *datagram)
{
    int held = table(self->bpf->maps.held_datagrams);
    return bpf_map_lookup_elem(held, &key, datagram) == 0 && bpf_map_delete_elem(held, &key) == 0;
}
