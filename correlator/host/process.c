#include "correlator/host/process.h"

#include "correlator/host/flow.h"

const char *const join_names[] = {"none", "time", "lineage", NULL};

struct Processes {
    GHashTable *living; /* pid → Process */
    guint64 made;
};

/* The count lives beside the process so that a long chain is freed in a loop, not by recursion. */
typedef struct {
    Process process;
    guint references;
} Counted;

Process *process_ref(Process *self)
{
    ((Counted *)self)->references++;
    return self;
}

void process_unref(Process *self)
{
    while (self && --((Counted *)self)->references == 0) {
        Process *parent = self->parent;
        image_unref(self->image);
        g_clear_pointer(&self->held, g_ptr_array_unref);
        g_clear_pointer(&self->taint, g_ptr_array_unref);
        g_free(self);
        self = parent;
    }
}

Process *process_harness_above(const Process *self)
{
    Process *above = self->parent;
    while (above && !above->harness)
        above = above->parent;
    return above;
}

Processes *processes_new(void)
{
    Processes *self = g_new0(Processes, 1);
    self->living = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)process_unref);
    return self;
}

void processes_free(Processes *self)
{
    g_hash_table_unref(self->living);
    g_free(self);
}

Process *processes_find(const Processes *self, guint32 pid)
{
    return g_hash_table_lookup(self->living, GUINT_TO_POINTER(pid));
}

/* A process that forks and exits in a loop would otherwise keep all its ancestors in memory. */
static void forget_ended_ancestors(Process *process)
{
    while (process->parent && process->parent->exited && !process->parent->harness) {
        Process *ended = process->parent;
        process->parent = ended->parent ? process_ref(ended->parent) : NULL;
        process->distant = true;
        process_unref(ended);
    }
}

static Process *add(Processes *self, const KernelEvent *event, Process *parent)
{
    Process *process = process_ref(g_malloc0(sizeof(Counted)));
    process->pid = event->pid;
    process->incident = process->serial = ++self->made;
    process->started = event->started ?: event->time;
    process->image = parent ? image_ref(parent->image) : image_unknown();
    if (parent) {
        forget_ended_ancestors(parent);
        process->parent = process_ref(parent);
        process->join = parent->join;
        process->for_life = parent->for_life;
        if (!parent->harness && parent->parent)
            process->incident = parent->incident;
        if (parent->taint && !parent->own_work)
            process->taint = taint_copy(parent->taint);
    }
    Process *namesake = processes_find(self, event->pid);
    if (namesake) /* its exit was lost */
        namesake->exited = true;
    g_hash_table_insert(self->living, GUINT_TO_POINTER(event->pid), process);
    return process;
}

Process *processes_apply(Processes *self, const Context *context, const KernelEvent *event)
{
    if (event->kind == KERNEL_FORK)
        return add(self, event, processes_find(self, event->number));
    Process *process = processes_find(self, event->pid) ?: add(self, event, NULL);
    if (event->kind == KERNEL_EXEC) {
        image_unref(process->image);
        process->image = image_new(context, event);
        process->harness = false;
        process->own_work =
            !process->join.action && image_is_known_harness(process->image, context);
        if (process->execs++ == 0)
            process->began_as_lone_shell = process->image->lone_shell;
    } else if (event->kind == KERNEL_OPEN) {
        bool entered = process->image->entered;
        image_note_open(process->image, context, event);
        if (entered != process->image->entered)
            process->own_work |=
                !process->join.action && image_is_known_harness(process->image, context);
    }
    return process;
}

void processes_remove(Processes *self, Process *process)
{
    process->exited = true;
    g_clear_pointer(&process->taint, g_ptr_array_unref);
    g_hash_table_remove(self->living, GUINT_TO_POINTER(process->pid));
}
