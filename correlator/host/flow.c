#include "correlator/host/flow.h"

#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/base/redaction.h"
#include "correlator/gate/references.h"
#include "correlator/host/evidence.h"

/* Files and pipes are kept in two generations of this size. */
#define GENERATION_OBJECTS 32768

struct Flow {
    const Context *context;
    GHashTable *young, *old; /* FileId → taint */
    bool overflowed;
    GHashTable *exposed;   /* an Action that has no result yet → taint */
    GHashTable *marks;     /* a redacted value → taint */
    GHashTable *listeners; /* port → Process */
    GPtrArray *result;
};

/* One event on its way through the flow. */
typedef struct {
    Flow *flow;
    Process *process;
    const Join *join;
    const KernelEvent *event;
} FlowEvent;

static TaintStep *step_after(const FlowEvent *flow_event, TaintStep *before, const char *words)
{
    const Process *process = flow_event->process;
    Json *evidence = evidence_new(process, flow_event->join, flow_event->event, "%s", words);
    return taint_step_new(before, flow_event->join, process->incident, evidence);
}

static void add_step(const FlowEvent *flow_event, GPtrArray **taint, TaintStep *step)
{
    if (!taint_add(taint, step))
        flow_event->flow->overflowed = true;
}

static GHashTable *objects_new(void)
{
    return g_hash_table_new_full(file_id_hash, file_id_equal, g_free,
                                 (GDestroyNotify)g_ptr_array_unref);
}

Flow *flow_new(const Context *context)
{
    Flow *self = g_new(Flow, 1);
    *self = (Flow){context,
                   objects_new(),
                   objects_new(),
                   false,
                   g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
                   g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
                   g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)process_unref)};
    return self;
}

void flow_free(Flow *self)
{
    g_hash_table_unref(self->young);
    g_hash_table_unref(self->old);
    g_hash_table_unref(self->exposed);
    g_hash_table_unref(self->marks);
    g_hash_table_unref(self->listeners);
    g_free(self);
}

bool flow_overflowed(const Flow *self)
{
    return self->overflowed;
}

static GPtrArray *taint_of(const Flow *self, const FileId *id)
{
    return g_hash_table_lookup(self->young, id) ?: g_hash_table_lookup(self->old, id);
}

bool flow_reached(const Flow *self, FileId file)
{
    return taint_of(self, &file) != NULL;
}

static void keep(Flow *self, const FileId *id, GPtrArray *taint)
{
    if (g_hash_table_size(self->young) >= GENERATION_OBJECTS) {
        self->overflowed |= g_hash_table_size(self->old) > 0;
        g_hash_table_unref(self->old);
        self->old = self->young;
        self->young = objects_new();
    }
    g_hash_table_insert(self->young, g_memdup2(id, sizeof *id), taint);
}

/* A file is a flow_event worth showing; a pipe only passes a step on. */
static bool pass(const FlowEvent *flow_event, const GPtrArray *from, GPtrArray **to,
                 const char *verb)
{
    const Context *context = flow_event->flow->context;
    const char *path = S_ISREG(flow_event->event->mode) ? flow_event->event->path : NULL;
    bool changed = false;
    EACH (TaintStep, step, from) {
        if (taint_has(*to, step->path) ||
            (step->project && path &&
             path_matches_any(path, context->policy->places.derived, context->home)))
            continue;
        g_autofree char *name = path ? path_for_display(path, context->home) : NULL;
        g_autofree char *words = name ? g_strconcat(verb, " ", name, NULL) : NULL;
        add_step(flow_event, to,
                 words ? step_after(flow_event, step, words) : taint_step_ref(step));
        changed = true;
    }
    return changed;
}

static void take_in(const FlowEvent *flow_event)
{
    const GPtrArray *taint = taint_of(flow_event->flow, &flow_event->event->file);
    /* All that tools print reaches the harness. What the model then does with it is gated. */
    if (taint && !flow_event->process->own_work)
        pass(flow_event, taint, &flow_event->process->taint, "read");
}

static void give_out(const FlowEvent *flow_event)
{
    /* What git writes while it pushes is bookkeeping. */
    if (!flow_event->process->taint || flow_event->process->own_work ||
        flow_event->process->image->pushes)
        return;
    GPtrArray *known = taint_of(flow_event->flow, &flow_event->event->file);
    GPtrArray *taint = known ? g_ptr_array_ref(known) : NULL;
    if (pass(flow_event, flow_event->process->taint, &taint, "wrote"))
        keep(flow_event->flow, &flow_event->event->file, taint);
    else if (taint)
        g_ptr_array_unref(taint);
}

static char *describe_read(const FlowEvent *flow_event, Access access)
{
    const KernelEvent *event = flow_event->event;
    g_autofree char *name = path_for_display(access.path, flow_event->flow->context->home);
    if (streq(access.secret->name, "workspace"))
        return g_strconcat(flow_event->process->image->pushes ? "began to push " : "packed up ",
                           name, NULL);
    if (event->kind == KERNEL_OPEN && !streq(event->path, access.path))
        return g_strdup_printf("read %s by the name %s", name, event->path);
    return g_strconcat("read ", name, NULL);
}

static const TaintStep *start_taint(const FlowEvent *flow_event, Access access)
{
    Process *process = flow_event->process;
    g_autofree char *words = describe_read(flow_event, access);
    TaintStep *step = step_after(flow_event, NULL, words);
    step->secret = access.secret;
    step->path = g_strdup(access.path);
    step->project = access.project;
    taint_drop(process->taint, access.path);
    add_step(flow_event, &process->taint, step);
    return access.project ? NULL : step;
}

/* Calls `visit` with each redacted value in a text, as a number. */
static void each_mark(const char *text, void (*visit)(void *mark, const void *data),
                      const void *data)
{
    for (const char *at = text; (at = strstr(at, REDACTED_PREFIX));) {
        at += strlen(REDACTED_PREFIX);
        visit(GSIZE_TO_POINTER(g_ascii_strtoull(at, NULL, 16)), data);
    }
}

static void remember_mark(void *mark, const void *data)
{
    Flow *self = (Flow *)data;
    if (g_hash_table_size(self->marks) < GENERATION_OBJECTS)
        g_hash_table_insert(self->marks, mark, g_ptr_array_ref(self->result));
    else
        self->overflowed = true;
}

void flow_note_result(Flow *self, const Action *action, const char *text)
{
    self->result = g_hash_table_lookup(self->exposed, action);
    if (self->result)
        each_mark(text, remember_mark, self);
    g_hash_table_remove(self->exposed, action);
}

static void take_mark(void *mark, const void *data)
{
    const FlowEvent *flow_event = data;
    const GPtrArray *taint = g_hash_table_lookup(flow_event->flow->marks, mark);
    if (taint)
        EACH (TaintStep, step, taint)
            if (!taint_has(flow_event->process->taint, step->path))
                add_step(flow_event, &flow_event->process->taint,
                         step_after(flow_event, step, "was given its content as an argument"));
}

/* A relay in the run could otherwise take a secret over loopback and pass it on unmarked. */
static void follow_loopback(const FlowEvent *flow_event)
{
    const KernelEvent *event = flow_event->event;
    GHashTable *listeners = flow_event->flow->listeners;
    if (event->kind == KERNEL_LISTEN)
        g_hash_table_insert(listeners, GUINT_TO_POINTER(event->port),
                            process_ref(flow_event->process));
    Process *server =
        event->kind == KERNEL_SEND && flow_event->process->taint && host_is_loopback(event->address)
            ? g_hash_table_lookup(listeners, GUINT_TO_POINTER(event->port))
            : NULL;
    if (server && server != flow_event->process && !server->exited && !server->own_work)
        EACH (TaintStep, step, flow_event->process->taint)
            if (!step->project && !taint_has(server->taint, step->path))
                add_step(flow_event, &server->taint,
                         step_after(flow_event, step, "sent it to a server of the run"));
}

static void note_exposure(const FlowEvent *flow_event)
{
    Action *action = flow_event->join->action;
    GPtrArray *known = g_hash_table_lookup(flow_event->flow->exposed, action);
    GPtrArray *taint = known;
    EACH (TaintStep, step, flow_event->process->taint) {
        /* The workspace's files are not credentials, and a harness has read for many calls. */
        if (streq(step->secret->name, "workspace") ||
            (flow_event->process->own_work && step->join.action != action))
            continue;
        action->exposure =
            MAX(action->exposure,
                step->project && !step->secret->reveals->len ? EXPOSURE_PROJECT : EXPOSURE_SECRET);
        if (!action->answered && !taint_has(taint, step->path))
            add_step(flow_event, &taint, taint_step_ref(step));
    }
    if (taint && !known)
        g_hash_table_insert(flow_event->flow->exposed, action, taint);
}

const TaintStep *flow_apply(Flow *self, Process *process, const Join *join,
                            const KernelEvent *event, Access access)
{
    FlowEvent flow_event = {self, process, join, event};
    bool opens = event->kind == KERNEL_OPEN && event->outcome == OUTCOME_DONE;
    const TaintStep *fresh =
        access.secret && event->outcome == OUTCOME_DONE ? start_taint(&flow_event, access) : NULL;
    if (!fresh && (event->kind == KERNEL_READ || (opens && event->reads)))
        take_in(&flow_event);
    if (event->kind == KERNEL_WRITE || (opens && event->writes && S_ISREG(event->mode)))
        give_out(&flow_event);
    for (char **word = event->argv; word && *word && g_hash_table_size(self->marks); word++)
        each_mark(*word, take_mark, &flow_event);
    if (event->kind == KERNEL_EXEC && process->returns_workspace)
        taint_drop(process->taint, session_objective(join->session)->workspace);
    if (event->address)
        follow_loopback(&flow_event);
    if (join->action && process->taint)
        note_exposure(&flow_event);
    return fresh;
}

static void archive_object(Archive *archive, void **id, void **taint)
{
    file_id_archive_key(archive, id);
    taint_archive(archive, (GPtrArray **)taint);
}

static void archive_exposed(Archive *archive, void **action, void **taint)
{
    *action = archive_action(archive, *action);
    taint_archive(archive, (GPtrArray **)taint);
}

static void archive_mark(Archive *archive, void **mark, void **taint)
{
    archive_number_key(archive, mark);
    taint_archive(archive, (GPtrArray **)taint);
}

void flow_archive(Flow *self, Archive *archive)
{
    archive_table(archive, self->young, archive_object);
    archive_table(archive, self->old, archive_object);
    archive_table(archive, self->exposed, archive_exposed);
    archive_table(archive, self->marks, archive_mark);
    archive_table(archive, self->listeners, process_archive_entry);
    ARCHIVE(archive, self->overflowed);
}
