#include "correlator/process/accounting.h"

#define IDLE_FORKS_SPAN (30 * SECOND)
#define FEW_PROCESSES 16

struct Accounting {
    GHashTable *accounts; /* an Action, or a Session → Usage */
    GPtrArray *changed;
};

Accounting *accounting_new(void)
{
    Accounting *self = g_new(Accounting, 1);
    *self = (Accounting){g_hash_table_new_full(NULL, NULL, NULL, g_free), g_ptr_array_new()};
    return self;
}

void accounting_free(Accounting *self)
{
    g_hash_table_unref(self->accounts);
    g_ptr_array_unref(self->changed);
    g_free(self);
}

static void mark_changed(Accounting *self, Usage *usage)
{
    if (!usage->changed)
        g_ptr_array_add(self->changed, usage);
    usage->changed = true;
}

/*
 * Puts the process on the account of its action, or of its session if it has none. A process moves
 * when it turns out to belong to an action.
 */
static void assign_account(Accounting *self, Process *process, const Session *session)
{
    const Action *action = process->join.action;
    void *key = action ? (void *)action : (void *)session;
    Usage *usage = g_hash_table_lookup(self->accounts, key);
    if (!usage) {
        g_hash_table_insert(self->accounts, key, usage = g_new(Usage, 1));
        *usage = (Usage){session, action};
    }
    if (process->usage == usage)
        return;
    if (process->usage) {
        process->usage->living--;
        process->usage->processes--;
        mark_changed(self, process->usage);
    }
    process->usage = usage;
    usage->living++;
    usage->processes++;
    mark_changed(self, usage);
}

static guint64 saturating_subtract(guint64 total, guint64 part)
{
    return total - MIN(total, part);
}

static void add_spending(Process *process, const KernelEvent *event)
{
    Spending now = {event->cpu, event->peak,
                    saturating_subtract(event->bytes, process->of_children.written),
                    saturating_subtract(event->stored, process->of_children.stored)};
    Spending *before = &process->spent;
    Spending *sum = &process->usage->spent;
    sum->cpu += MAX(now.cpu - before->cpu, 0);
    sum->peak = MAX(sum->peak, now.peak);
    sum->written += saturating_subtract(now.written, before->written);
    sum->stored += saturating_subtract(now.stored, before->stored);
    *before = now;
}

Usage *accounting_apply(Accounting *self, Process *process, const Session *session,
                        const KernelEvent *event)
{
    if (!process->usage || event->kind == KERNEL_EXEC)
        assign_account(self, process, session);
    Usage *usage = process->usage;
    if (event->kind == KERNEL_EXEC ||
        (event->kind == KERNEL_FORK && event->time > usage->idle_since + IDLE_FORKS_SPAN)) {
        usage->idle_forks = 0;
        usage->idle_since = event->time;
    }

    /*
     * A script's loop forks for each $(…), but waits for each child in turn. That is no fork storm.
     */
    bool is_one_by_one = process->image->shell && usage->living <= FEW_PROCESSES;
    usage->idle_forks += event->kind == KERNEL_FORK && !is_one_by_one;
    if (event->kind == KERNEL_EXIT || event->kind == KERNEL_USAGE) {
        add_spending(process, event);
        mark_changed(self, usage);
    }
    if (event->kind == KERNEL_EXIT)
        usage->living--;
    /* The kernel adds a child's bytes to those of the parent that reaps it. */
    if (event->kind == KERNEL_EXIT && process->parent && !process->skips_ancestors) {
        process->parent->of_children.written += event->bytes;
        process->parent->of_children.stored += event->stored;
    }
    return usage;
}

void accounting_flush(Accounting *self,
                      void (*emit)(void *data, const Session *session, Json *usage), void *data)
{
    EACH (Usage, usage, self->changed) {
        g_autoptr(Json) line = json_object_new_object();
        json_put_text(line, "action", usage->action ? usage->action->id : NULL);
        json_put_int(line, "cpu_ms", usage->spent.cpu / 1000);
        json_put_int(line, "peak_bytes", (gint64)usage->spent.peak);
        json_put_int(line, "written_bytes", (gint64)usage->spent.written);
        json_put_int(line, "processes", usage->processes);
        emit(data, usage->session, line);
        usage->changed = false;
    }
    g_ptr_array_set_size(self->changed, 0);
}

static void archive_account(Archive *archive, void **key, void **value)
{
    usage_archive(archive, (Usage **)value);
    const Usage *usage = *value;
    if (usage)
        *key = usage->action ? (void *)usage->action : (void *)usage->session;
}

void accounting_archive(Accounting *self, Archive *archive)
{
    archive_table(archive, self->accounts, archive_account);
}
