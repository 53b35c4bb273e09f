#include "userspace/sensor/protection.h"

#include <errno.h>
#include <fcntl.h>

#include "userspace/sensor/sensor_private.h"

#define PINNED_JUDGE "/run/sidelight/bpf/program_tracepoint_judge"
#define BATCH_MARKS 4096

bool sensor_update_marks(Sensor *self, guint tree, const struct mark_entry *entries, guint count,
                         GError **error)
{
    int table = bpf_map__fd(self->bpf->maps.marks);
    for (guint i = 0; i < count; i++) {
        struct mark mark = entries[i].mark;
        mark.tree = tree;
        if (mark.flags & MARK_WITHDRAWN)
            bpf_map_delete_elem(table, &entries[i].key);
        else if (bpf_map_update_elem(table, &entries[i].key, &mark, BPF_ANY) < 0)
            return fail(error, "the kernel takes no more marks: %s", g_strerror(errno));
    }
    return true;
}

static void drop_marks(Sensor *self, guint tree, bool only_openings)
{
    int table = bpf_map__fd(self->bpf->maps.marks);
    g_autofree __u64 *keys = g_new(__u64, BATCH_MARKS);
    g_autofree struct mark *marks = g_new(struct mark, BATCH_MARKS);
    __u64 position = 0;
    for (int status = 0; status == 0;) {
        __u32 count = BATCH_MARKS;
        status = bpf_map_lookup_batch(table, &position, &position, keys, marks, &count, NULL);
        for (guint i = 0; (status == 0 || status == -ENOENT) && i < count; i++)
            if (marks[i].tree == tree && (marks[i].until || !only_openings))
                bpf_map_delete_elem(table, &keys[i]);
    }
}

void sensor_drop_openings(Sensor *self, guint tree)
{
    drop_marks(self, tree, true);
}

void sensor_reset_protection(Sensor *self, guint tree)
{
    struct tree_protection *state = &self->bpf->bss->trees[tree].protection;
    bool had_marks = state->seed != 0;
    *state = (struct tree_protection){0};
    if (had_marks && self->pins)
        drop_marks(self, tree, false);
}

int sensor_open_judge(const Sensor *self)
{
    if (!self)
        return MAX(bpf_obj_get(PINNED_JUDGE), -1);
    return self->judge < 0 ? -1 : fcntl(self->judge, F_DUPFD_CLOEXEC, 0);
}

int sensor_ask_judge(int judge, const struct file_question *question)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = question, .ctx_size_in = sizeof *question);
    return bpf_prog_test_run_opts(judge, &run) < 0 ? VERDICT_STRANGER : (int)run.retval;
}
