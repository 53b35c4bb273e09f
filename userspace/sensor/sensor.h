/* Loads the kernel programs and tells them what to watch. All of this needs privilege. */
#pragma once

#include <sys/types.h>

#include "correlator/events/kernel_event.h"
#include "correlator/policy/policy.h"

#define SENSOR_RING_KIB 16384

typedef struct {
    const char *backend; /* "lsm", "tracepoint", or NULL for the better one that works */
    guint ring_kib;      /* a power of two */
    const char *folder;  /* in which to pin it, so that it outlives this process; or NULL */
    bool contain;        /* some tree will be strict, though the sensor is not pinned */
    const char *const *harness_names; /* see RECORD_STRANGER; NULL-terminated, or NULL */
} SensorSetup;

extern const char *const sensor_backends[];

typedef struct Sensor Sensor;

Sensor *sensor_new(const SensorSetup *setup, const Policy *policy, GError **error);
void sensor_free(Sensor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sensor, sensor_free)

/* For a child process that must not reach the memory that is shared with the kernel. */
void sensor_unmap(Sensor *self);

const char *sensor_backend(const Sensor *self);
gint64 sensor_instance(const Sensor *self);

/*
 * The programs on a pinned sensor's hottest hooks slow every process of the host, so they run only
 * while it is attached. Attach it before watching anything. Detaching takes two calls, a second
 * apart.
 */
bool sensor_attach(Sensor *self, GError **error);
bool sensor_is_attached(const Sensor *self);
void sensor_detach_when_idle(Sensor *self);

/* Removes the pins, so that the programs are unloaded when this process ends. */
void sensor_unpin(Sensor *self);

/* Teaches the kernel the paths of a policy's secrets, beside those that it knows. */
bool sensor_learn_policy(Sensor *self, const Policy *policy, GError **error);

/* Has the kernel take a file for a secret under any name. `kind` is its kind's bit, HINT_IS_KEY or
 * 0. */
bool sensor_learn_file(Sensor *self, FileId file, guint32 kind, GError **error);

/* Has the kernel look out for one more pattern of secrets. */
bool sensor_learn_path(Sensor *self, const char *pattern);

/* Whether the kernel's own table says that the file is tainted. */
bool sensor_has_taint(const Sensor *self, FileId file);

/* From now on, whatever executes in the cgroup belongs to `tree`, with all its descendants. */
bool sensor_watch_cgroup(Sensor *self, guint64 cgroup, guint tree, GError **error);
void sensor_forget_cgroup(Sensor *self, guint64 cgroup);

/* How often the kernel has skipped a program because it was already running on that CPU. */
guint64 sensor_skipped(const Sensor *self);

/* Begins to watch a running process. False if it has ended or is watched already. */
bool sensor_adopt(Sensor *self, pid_t pid, guint tree);

/* The tree that the process is watched in, or -1. */
int sensor_tree_of(const Sensor *self, pid_t pid);

/* Lets the lsm back end refuse reads, until it is next detached. That costs each open on the host.
 */
bool sensor_begin_refusing(Sensor *self, GError **error);

/* The rest is in enforcement.c. This is the bit that stands for a kind of secret in the kernel. */
guint32 sensor_secret_bit(const Policy *policy, const Secret *secret);

/* Whether some kinds of secret share a bit, so that the reader of one may read another. */
bool sensor_secrets_share_bits(const Policy *policy);

/*
 * Tells the kernel which kinds of secret a program may read. With no `rights` it is an interpreter,
 * which has the rights of its script.
 */
bool sensor_learn_reader(Sensor *self, guint tree, FileId file, const char *path, guint32 rights,
                         GError **error);

/* Attaches the programs that hold packets back, unless the cgroup has them. `is_own` says that it
 * was made for a tree, or that a tree began in it. */
bool sensor_guard_cgroup(Sensor *self, const char *cgroup, bool is_own, GError **error);

/* Gives the kernel an answer, with bits of `enum hold_answer_bit`. The ticket may be all 0. */
bool sensor_answer_hold(Sensor *self, pid_t pid, guint32 bits, const HoldTicket *hold);

/* False if the question about that place has had no answer. */
bool sensor_find_verdict(const Sensor *self, guint64 place, bool *passes);

/* The descriptor of the ring of held datagrams. */
int sensor_datagram_ring(const Sensor *self);

/* The rest is in pauses.c. This notes an answer, and says whether the process was stopped. */
bool sensor_end_pause(Sensor *self, pid_t pid);

typedef struct {
    pid_t pid;
    bool awaits_verdict; /* it is a command that has not been judged */
} Pause;

/* How long a process may wait for each kind of answer. */
typedef struct {
    Micros of_sockets, of_command;
} PauseLimits;

/* The Pause of each process that has waited longer, or has got its answer. Each is given once. */
GArray *sensor_take_pauses(Sensor *self, PauseLimits limits);

/* The time of g_get_monotonic_time() after which the kernel denies commands by itself. */
Micros sensor_answers_until(const Sensor *self);

/* Whether the commands of some living tree are held. */
bool sensor_holds_commands(const Sensor *self);
void sensor_stop_holding_commands(Sensor *self);

/* For a child process: closes every descriptor but those that settling a pause needs. */
void sensor_keep_only_pauses(const Sensor *self);
