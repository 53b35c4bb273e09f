#include "correlator/host/flow.h"

#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/base/redaction.h"
#include "correlator/gate/session.h"
#include "correlator/host/evidence.h"

#define TAINT_SECRETS_MAX 8
#define TRAIL_STEPS_MAX 12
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
} Step;

static void trail_unref(void *trail);

static void trail_clear(void *data)
{
    Trail *trail = data;
    g_clear_pointer(&trail->before, trail_unref);
    g_free(trail->path);
    json_object_put(trail->evidence);
}

static void trail_unref(void *trail)
{
    g_rc_box_release_full(trail, trail_clear);
}

const Trail *trail_origin(const Trail *trail)
{
    while (trail->before)
        trail = trail->before;
    return trail;
}

static Trail *trail_new(const Step *step, Trail *before, const char *words)
{
    Trail *trail = g_rc_box_new0(Trail);
    if (before) {
        *trail = *before;
        trail->path = g_strdup(before->path);
        trail->before =
            g_rc_box_acquire(before->length < TRAIL_STEPS_MAX ? before : before->before);
    }
    trail->length = trail->before ? trail->before->length + 1 : 1;
    trail->join = *step->join;
    trail->incident = step->process->incident;
    trail->evidence = evidence_new(step->process, step->join, step->event, "%s", words);
    return trail;
}

GPtrArray *taint_copy(const GPtrArray *taint)
{
    GPtrArray *copy = g_ptr_array_new_full(taint->len, trail_unref);
    EACH (Trail, trail, taint)
        g_ptr_array_add(copy, g_rc_box_acquire(trail));
    return copy;
}

static bool taint_has(const GPtrArray *taint, const char *path)
{
    if (taint)
        EACH (const Trail, trail, taint)
            if (streq(trail->path, path))
                return true;
    return false;
}

static void taint_drop(GPtrArray *taint, const char *path)
{
    for (guint i = 0; taint && i < taint->len; i++)
        if (streq(((Trail *)taint->pdata[i])->path, path))
            g_ptr_array_remove_index(taint, i);
}

/* Takes over `trail`. A full taint gives up a project's secret first, so decoys can't crowd it. */
static void taint_add(GPtrArray **taint, Trail *trail)
{
    if (!*taint)
        *taint = g_ptr_array_new_with_free_func(trail_unref);
    guint spare = (*taint)->len - 1;
    for (guint i = 0; i < (*taint)->len; i++)
        spare = ((Trail *)(*taint)->pdata[i])->project ? i : spare;
    if ((*taint)->len == TAINT_SECRETS_MAX && trail->project) {
        trail_unref(trail);
        return;
    }
    if ((*taint)->len == TAINT_SECRETS_MAX)
        g_ptr_array_remove_index(*taint, spare);
    g_ptr_array_add(*taint, trail);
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

/* A file is a step worth showing; a pipe only passes a trail on. */
static bool pass(const Step *step, const GPtrArray *from, GPtrArray **to, const char *verb)
{
    const Context *context = step->flow->context;
    const char *path = S_ISREG(step->event->mode) ? step->event->path : NULL;
    bool changed = false;
    EACH (Trail, trail, from) {
        if (taint_has(*to, trail->path) ||
            (trail->project && path &&
             path_matches_any(path, context->policy->places.derived, context->home)))
            continue;
        g_autofree char *name = path ? path_for_display(path, context->home) : NULL;
        g_autofree char *words = name ? g_strconcat(verb, " ", name, NULL) : NULL;
        taint_add(to, words ? trail_new(step, trail, words) : g_rc_box_acquire(trail));
        changed = true;
    }
    return changed;
}

static void take_in(const Step *step)
{
    const GPtrArray *taint = taint_of(step->flow, &step->event->file);
    /* All that tools print reaches the harness. What the model then does with it is gated. */
    if (taint && !step->process->own_work)
        pass(step, taint, &step->process->taint, "read");
}

static void give_out(const Step *step)
{
    /* What git writes while it pushes is bookkeeping. */
    if (!step->process->taint || step->process->own_work || step->process->image->pushes)
        return;
    GPtrArray *known = taint_of(step->flow, &step->event->file);
    GPtrArray *taint = known ? g_ptr_array_ref(known) : NULL;
    if (pass(step, step->process->taint, &taint, "wrote"))
        keep(step->flow, &step->event->file, taint);
    else if (taint)
        g_ptr_array_unref(taint);
}

static const Trail *start_trail(const Step *step, Access access)
{
    Process *process = step->process;
    g_autofree char *name = path_for_display(access.path, step->flow->context->home);
    const char *opened = step->event->kind == KERNEL_OPEN ? step->event->path : NULL;
    bool whole = streq(access.secret->name, "workspace");
    g_autofree char *words =
        whole ? g_strconcat(process->image->pushes ? "began to push " : "packed up ", name, NULL)
        : opened && !streq(opened, access.path)
            ? g_strdup_printf("read %s by the name %s", name, opened)
            : g_strconcat("read ", name, NULL);
    Trail *trail = trail_new(step, NULL, words);
    trail->secret = access.secret;
    trail->path = g_strdup(access.path);
    trail->project = access.project;
    taint_drop(process->taint, access.path);
    taint_add(&process->taint, trail);
    return access.project ? NULL : trail;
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
    const Step *step = data;
    const GPtrArray *taint = g_hash_table_lookup(step->flow->marks, mark);
    if (taint)
        EACH (Trail, trail, taint)
            if (!taint_has(step->process->taint, trail->path))
                taint_add(&step->process->taint,
                          trail_new(step, trail, "was given its content as an argument"));
}

/* A relay in the run could otherwise take a secret over loopback and pass it on unmarked. */
static void follow_loopback(const Step *step)
{
    const KernelEvent *event = step->event;
    GHashTable *listeners = step->flow->listeners;
    if (event->kind == KERNEL_LISTEN)
        g_hash_table_insert(listeners, GUINT_TO_POINTER(event->port), process_ref(step->process));
    Process *server =
        event->kind == KERNEL_SEND && step->process->taint && host_is_loopback(event->address)
            ? g_hash_table_lookup(listeners, GUINT_TO_POINTER(event->port))
            : NULL;
    if (server && server != step->process && !server->exited && !server->own_work)
        EACH (Trail, trail, step->process->taint)
            if (!trail->project && !taint_has(server->taint, trail->path))
                taint_add(&server->taint, trail_new(step, trail, "sent it to a server of the run"));
}

static void note_exposure(const Step *step)
{
    Action *action = step->join->action;
    GPtrArray *known = g_hash_table_lookup(step->flow->exposed, action);
    GPtrArray *taint = known;
    EACH (Trail, trail, step->process->taint) {
        /* The workspace's files are not credentials, and a harness has read for many calls. */
        if (streq(trail->secret->name, "workspace") ||
            (step->process->own_work && trail->join.action != action))
            continue;
        action->exposure =
            MAX(action->exposure, trail->project && !trail->secret->reveals->len ? EXPOSURE_PROJECT
                                                                                 : EXPOSURE_SECRET);
        if (!action->answered && !taint_has(taint, trail->path))
            taint_add(&taint, g_rc_box_acquire(trail));
    }
    if (taint && !known)
        g_hash_table_insert(step->flow->exposed, action, taint);
}

const Trail *flow_apply(Flow *self, Process *process, const Join *join, const KernelEvent *event,
                        Access access)
{
    Step step = {self, process, join, event};
    bool opens = event->kind == KERNEL_OPEN && event->outcome == OUTCOME_DONE;
    const Trail *fresh =
        access.secret && event->outcome == OUTCOME_DONE ? start_trail(&step, access) : NULL;
    if (!fresh && (event->kind == KERNEL_READ || (opens && event->reads)))
        take_in(&step);
    if (event->kind == KERNEL_WRITE || (opens && event->writes && S_ISREG(event->mode)))
        give_out(&step);
    for (char **word = event->argv; word && *word && g_hash_table_size(self->marks); word++)
        each_mark(*word, take_mark, &step);
    if (event->kind == KERNEL_EXEC && process->returns_workspace)
        taint_drop(process->taint, join->session->objective->workspace);
    if (event->address)
        follow_loopback(&step);
    if (join->action && process->taint)
        note_exposure(&step);
    return fresh;
}
