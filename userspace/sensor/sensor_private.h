/* The sensor's insides, for the files of this folder. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "bpf/batch.h"
#include "sensor.skel.h"
#include "userspace/sensor/sensor.h"

/* The last of them is attached only for a strict tree. */
#define BUSIEST_PROGRAMS 4
#define PACKET_PROGRAMS 5

static const struct {
    const char *name;
    enum bpf_attach_type place;
} packet_programs[PACKET_PROGRAMS] = {
    {"packets_out", BPF_CGROUP_INET_EGRESS},         {"packets_option", BPF_CGROUP_SETSOCKOPT},
    {"packets_socket", BPF_CGROUP_INET_SOCK_CREATE}, {"packets_connect4", BPF_CGROUP_INET4_CONNECT},
    {"packets_connect6", BPF_CGROUP_INET6_CONNECT},
};

struct Sensor {
    struct sensor_bpf *bpf;
    struct sensor_bpf *twin; /* or NULL: see twin.h */
    const char *backend;
    gsize ring_bytes;
    bool releases_in_background;
    char *pins;                           /* the folder that holds them, or NULL */
    GArray *programs;                     /* descriptors */
    GArray *links;                        /* likewise, of those on other people's cgroups */
    int adopt, find_tree, answer;         /* some of the programs */
    int judge;                            /* likewise, or -1 */
    int packet_programs[PACKET_PROGRAMS]; /* likewise, or -1 */
    int busy_links[BUSIEST_PROGRAMS];     /* of a pinned sensor that is attached; else -1 */
};

/* The names of the back end's programs that all work on the host would run most often. */
static inline const char *const *busiest_programs(const Sensor *self)
{
    static const char *const of_lsm[] = {"lsm_open", "lsm_write", "lsm_protect_open",
                                         "lsm_refuse_open", NULL};
    static const char *const of_tracepoint[] = {"tracepoint_enter", "tracepoint_exit", "", "",
                                                NULL};
    return streq(self->backend, "lsm") ? of_lsm : of_tracepoint;
}

/* loader.c: leaves the programs of the best back end attached, new ones or a predecessor's. */
bool loader_load(Sensor *self, const SensorSetup *setup, GError **error);

/* pins.c */
bool pins_prepare(Sensor *self, const char *folder, GError **error);
bool pins_make(const Sensor *self, GError **error);

/* For a sensor that is opened but not loaded. False unless the pins are of that build. */
bool pins_reuse(Sensor *self, guint64 build);

/* Notes a cgroup that has the guard's programs, so that they can be taken off it again. */
void pins_note_cgroup(const Sensor *self, guint64 id, const char *cgroup);
void pins_forget_removed_cgroups(const Sensor *self);

/* sensor.c */
void sensor_keep_program(Sensor *self, const char *name, int fd);
bool sensor_add_hint(const Sensor *self, struct secret_hint hint, guint32 value);

/* command_hints.c */
bool sensor_learn_commands(Sensor *self, const Policy *policy, GError **error);
