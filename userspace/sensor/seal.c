/* The user-space side of bpf/contain.bpf.h. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "userspace/sensor/hints.h"
#include "userspace/sensor/loader.h"

#define FIRST_BIT 2

guint32 sensor_secret_bit(const Policy *policy, const Secret *secret)
{
    guint index = 0;
    g_ptr_array_find(policy->secrets, secret, &index);
    return 1U << (FIRST_BIT + index % (32 - FIRST_BIT));
}

void sensor_learn_reader(Sensor *self, FileId file, const char *path, guint32 rights)
{
    struct record_file_id key = {file.inode, file.device, 0};
    __u32 value = rights ?: READS_BY_SCRIPT;
    bpf_map_update_elem(bpf_map__fd(self->bpf->maps.readers), &key, &value, BPF_ANY);
    struct secret_hint script = hint_for_program(path);
    script.kind = HINT_SCRIPT;
    if (rights && strlen(path) < HINT_BYTES - 1)
        sensor_add_hint(self, script, rights);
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

void sensor_spare_harness(Sensor *self, pid_t pid)
{
    self->bpf->bss->harness_pid = pid;
}

void sensor_allow_destination(Sensor *self, const char *address)
{
    struct destination destination = {{0, 0, htonl(0xffff)}};
    __u8 open = 1;
    if (inet_pton(AF_INET, address, &destination.address[3]) ||
        inet_pton(AF_INET6, address, destination.address))
        bpf_map_update_elem(bpf_map__fd(self->bpf->maps.allowed_destinations), &destination, &open,
                            BPF_ANY);
}

void sensor_seal(Sensor *self)
{
    self->bpf->bss->sealed = self->bpf->rodata->containing;
}

bool sensor_is_sealed(const Sensor *self)
{
    return __atomic_load_n(&self->bpf->bss->sealed, __ATOMIC_ACQUIRE);
}
