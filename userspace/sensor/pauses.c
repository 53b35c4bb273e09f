/* The user-space side of bpf/pause.bpf.h. */
#include <unistd.h>

#include "bpf/command.h"
#include "userspace/launch/descriptors.h"
#include "userspace/sensor/sensor_private.h"

static int table(const Sensor *self)
{
    return bpf_map__fd(self->bpf->maps.paused);
}

bool sensor_end_pause(Sensor *self, pid_t pid)
{
    __u32 key = pid;
    return bpf_map_update_elem(table(self), &key, &(struct pause){0}, BPF_EXIST) == 0;
}

GArray *sensor_take_pauses(Sensor *self, PauseLimits limits)
{
    GArray *due = g_array_new(FALSE, FALSE, sizeof(Pause));
    __u32 pid;
    for (int status = bpf_map_get_next_key(table(self), NULL, &pid); status == 0;
         status = bpf_map_get_next_key(table(self), &pid, &pid)) {
        struct pause pause;
        if (bpf_map_lookup_elem(table(self), &pid, &pause) < 0)
            continue;
        Micros waited = g_get_monotonic_time() - (Micros)(pause.since / 1000);
        if (waited >= (pause.is_command ? limits.of_command : limits.of_sockets))
            g_array_append_vals(due, &(Pause){(pid_t)pid, pause.is_command}, 1);
    }
    for (guint i = 0; i < due->len; i++)
        bpf_map_delete_elem(table(self), &g_array_index(due, Pause, i).pid);
    return due;
}

Micros sensor_answers_until(const Sensor *self)
{
    return (Micros)(__atomic_load_n(&self->bpf->bss->answers_until, __ATOMIC_RELAXED) / 1000);
}

bool sensor_holds_commands(const Sensor *self)
{
    for (guint i = 0; i < TREES_MAX; i++) {
        const volatile struct tree_state *tree = &self->bpf->bss->trees[i];
        if (tree->holds_commands && tree->alive)
            return true;
    }
    return false;
}

void sensor_stop_holding_commands(Sensor *self)
{
    for (guint i = 0; i < TREES_MAX; i++)
        __atomic_store_n(&self->bpf->bss->trees[i].holds_commands, false, __ATOMIC_SEQ_CST);
}

void sensor_keep_only_pauses(const Sensor *self)
{
    const int kept[] = {table(self), self->find_tree};
    descriptors_close_all_but(kept, G_N_ELEMENTS(kept));
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
}
