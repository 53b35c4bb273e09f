#include "correlator/host/flow.h"

#include <sys/stat.h>

#include "correlator/findings/evidence.h"
#include "correlator/session/session.h"
#include "correlator/text/paths.h"

#define TAINT_SECRETS_MAX 8
#define TRAIL_STEPS_MAX 12
/* Files and pipes are kept in two generations of this size. */
#define GENERATION_OBJECTS 32768

struct Flow {
    const Context *context;
    GHashTable *young, *old; /* FileId → taint */
    bool overflowed;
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

static Trail *trail_new(const Step *step, Trail *before, const char *verb)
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
    g_autofree char *path = path_for_display(step->event->path, step->flow->context->home);
    trail->evidence = evidence_new(step->process, step->join, step->event, "%s %s", verb, path);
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
            if (same(trail->path, path))
                return true;
    return false;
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

static guint file_hash(const void *key)
{
    const FileId *id = key;
    return (guint)(id->inode * 0x9e3779b1) ^ id->device ^ id->generation;
}

static gboolean file_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(FileId)) == 0;
}

static GHashTable *objects_new(void)
{
    return g_hash_table_new_full(file_hash, file_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
}

Flow *flow_new(const Context *context)
{
    Flow *self = g_new(Flow, 1);
    *self = (Flow){context, objects_new(), objects_new(), false};
    return self;
}

void flow_free(Flow *self)
{
    g_hash_table_unref(self->young);
    g_hash_table_unref(self->old);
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
        taint_add(to, path ? trail_new(step, trail, verb) : g_rc_box_acquire(trail));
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
    if (!step->process->taint || step->process->own_work)
        return;
    GPtrArray *known = taint_of(step->flow, &step->event->file);
    GPtrArray *taint = known ? g_ptr_array_ref(known) : NULL;
    if (pass(step, step->process->taint, &taint, "wrote"))
        keep(step->flow, &step->event->file, taint);
    else if (taint)
        g_ptr_array_unref(taint);
}

static const Trail *read_secret(const Step *step)
{
    const Context *context = step->flow->context;
    const KernelEvent *event = step->event;
    Process *process = step->process;
    const Secret *secret =
        event->plain ? NULL : policy_secret_at(context->policy, event->path, context->home);
    if (!secret || image_may_read(process->image, context, secret, event->path) ||
        (process->own_work && same(secret->name, "harness")))
        return NULL;
    Trail *trail = trail_new(step, NULL, "read");
    trail->secret = secret;
    trail->path = g_strdup(event->path);
    trail->project = objective_owns_secret(step->join->session->objective, secret, event->path);
    for (guint i = 0; process->taint && i < process->taint->len; i++)
        if (same(((Trail *)process->taint->pdata[i])->path, event->path))
            g_ptr_array_remove_index(process->taint, i);
    bool project = trail->project;
    taint_add(&process->taint, trail);
    return project ? NULL : trail;
}

const Trail *flow_apply(Flow *self, Process *process, const Join *join, const KernelEvent *event)
{
    Step step = {self, process, join, event};
    bool opens = event->kind == KERNEL_OPEN && event->outcome == OUTCOME_DONE;
    const Trail *fresh = opens && event->reads ? read_secret(&step) : NULL;
    if (!fresh && (event->kind == KERNEL_READ || (opens && event->reads)))
        take_in(&step);
    if (event->kind == KERNEL_WRITE || (opens && event->writes && S_ISREG(event->mode)))
        give_out(&step);
    if (join->action && process->taint && !process->own_work)
        EACH (const Trail, trail, process->taint)
            join->action->exposure =
                MAX(join->action->exposure, trail->project ? EXPOSURE_PROJECT : EXPOSURE_SECRET);
    return fresh;
}
