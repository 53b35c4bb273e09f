/* The user-space side of bpf/guard.bpf.h and bpf/secrets.bpf.h. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "userspace/sensor/hints.h"
#include "userspace/sensor/sensor_private.h"

#define FIRST_BIT 3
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

static bool attach_to(Sensor *self, int folder, const char *cgroup, bool is_own, GError **error)
{
    if (self->packet_programs[0] < 0)
        return fail(error, "the kernel refuses programs for cgroups; they take CAP_NET_ADMIN "
                           "and CONFIG_CGROUP_BPF");

    /* The programs for connect() come last, and are loaded only if some run may be contained. */
    for (int i = 0; i < PACKET_PROGRAMS && self->packet_programs[i] >= 0; i++) {
        int program = self->packet_programs[i];
        enum bpf_attach_type place = packet_programs[i].place;

        /*
         * Without a link they last as long as the cgroup, even if this process dies. But nothing
         * would ever take those of a `run` off a cgroup that is not its own.
         */
        int status = self->pins || is_own
                         ? bpf_prog_attach(program, folder, place, BPF_F_ALLOW_MULTI)
                         : bpf_link_create(program, folder, place, NULL);
        if (status > 0)
            g_array_append_val(self->links, status);
        if (status < 0)
            return fail(error, "can't attach to the cgroup %s: %s", cgroup, g_strerror(-status));
    }
    return true;
}

bool sensor_guard_cgroup(Sensor *self, const char *cgroup, bool is_own, GError **error)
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
    if (added == 0 && !(done = attach_to(self, folder, cgroup, is_own, error)))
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
    bool is_for_place = hold->kind != HOLD_STREAM || (bits & HOLD_LASTS);
    struct hold_answer answer = {
        folder,        bits,         ticket->key, is_for_place ? ticket->place : 0,
        ticket->stamp, hold->serial, hold->socket};
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &answer, .ctx_size_in = sizeof answer);
    int status = bpf_prog_test_run_opts(self->answer, &run);
    if (folder >= 0)
        close(folder);
    return status == 0;
}

bool sensor_find_verdict(const Sensor *self, guint64 place, bool *passes)
{
    guint64 verdict;
    if (bpf_map_lookup_elem(table(self->bpf->maps.verdicts), &place, &verdict) < 0)
        return false;
    *passes = verdict == VERDICT_PASSES;
    return verdict <= VERDICT_PASSES;
}

int sensor_datagram_ring(const Sensor *self)
{
    return table(self->bpf->maps.datagram_ring);
}
