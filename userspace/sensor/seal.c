/* The user-space side of bpf/contain.bpf.h. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "userspace/sensor/hints.h"
#include "userspace/sensor/sensor_private.h"

#define FIRST_BIT 2
#define BITS (32 - FIRST_BIT)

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

bool sensor_learn_reader(Sensor *self, FileId file, const char *path, guint32 rights,
                         GError **error)
{
    struct record_file_id key = {file.inode, file.device, 0};
    __u32 value = rights ?: READS_BY_SCRIPT;
    struct secret_hint script = hint_for_program(path);
    script.kind = HINT_SCRIPT;

    bool learnt =
        bpf_map_update_elem(bpf_map__fd(self->bpf->maps.readers), &key, &value, BPF_ANY) == 0;
    if (learnt && rights && strlen(path) < HINT_BYTES - 1)
        learnt = sensor_add_hint(self, script, rights);
    return learnt || fail(error, "the kernel can't note %s as a secret's reader: %s", path,
                          g_strerror(errno));
}

/* Not by links: these stay for as long as the cgroup does, even if this process is killed. */
bool sensor_contain(Sensor *self, const char *cgroup, Micros since, GError **error)
{
    int folder = open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int status = 0;
    self->bpf->bss->contained_since = since * 1000;
    struct bpf_program *program;
    bpf_object__for_each_program (program, self->bpf->obj)
        if (!status && g_str_has_prefix(bpf_program__name(program), "contain_"))
            status = bpf_prog_attach(bpf_program__fd(program), folder,
                                     bpf_program__expected_attach_type(program), BPF_F_ALLOW_MULTI);
    close(folder);
    return !status ||
           fail(error,
                "can't contain the cgroup %s: %s; it takes CAP_NET_ADMIN and CONFIG_CGROUP_BPF",
                cgroup, g_strerror(-status));
}

bool sensor_allow_destination(Sensor *self, const char *address, GError **error)
{
    struct destination destination = {{0, 0, htonl(0xffff)}};
    if (!inet_pton(AF_INET, address, &destination.address[3]) &&
        !inet_pton(AF_INET6, address, destination.address))
        return fail(error, "%s is no address", address);

    __u8 allowed = 1;
    int table = bpf_map__fd(self->bpf->maps.allowed_destinations);
    if (bpf_map_update_elem(table, &destination, &allowed, BPF_ANY) < 0)
        return fail(error, "the kernel can't note %s as allowed: %s", address, g_strerror(errno));
    return true;
}
