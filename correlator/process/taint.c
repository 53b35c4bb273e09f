#include "correlator/process/taint.h"

#include "correlator/session/archive_references.h"

#define SECRETS_MAX 256
/* When a secret has taken more steps than this, the first ones and the latest are kept. */
#define STEPS_MAX 12

static void step_clear(void *data)
{
    TaintStep *step = data;
    g_clear_pointer(&step->before, taint_step_unref);
    g_free(step->path);
    json_object_put(step->evidence);
}

void taint_step_unref(TaintStep *self)
{
    g_rc_box_release_full(self, step_clear);
}

TaintStep *taint_step_as(const TaintStep *self, TaintLevel level)
{
    TaintStep *copy = g_rc_box_new(TaintStep);
    *copy = *self;
    copy->before = self->before ? taint_step_ref(self->before) : NULL;
    copy->path = g_strdup(self->path);
    copy->level = level;
    json_object_get(copy->evidence);
    return copy;
}

TaintStep *taint_step_ref(TaintStep *self)
{
    return g_rc_box_acquire(self);
}

TaintStep *taint_step_new(TaintStep *before, const Join *join, guint64 incident, Json *evidence)
{
    TaintStep *self = g_rc_box_new0(TaintStep);
    if (before) {
        *self = *before;
        self->path = g_strdup(before->path);
        self->before = taint_step_ref(before->length < STEPS_MAX ? before : before->before);
    }
    self->length = self->before ? self->before->length + 1 : 1;
    self->join = *join;
    self->incident = incident;
    self->evidence = evidence;
    return self;
}

const TaintStep *taint_step_origin(const TaintStep *self)
{
    while (self->before)
        self = self->before;
    return self;
}

static void *taint_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)taint_step_unref);
}

GPtrArray *taint_copy(const GPtrArray *taint)
{
    GPtrArray *copy = g_ptr_array_new_full(taint->len, (GDestroyNotify)taint_step_unref);
    EACH (TaintStep, step, taint)
        g_ptr_array_add(copy, taint_step_ref(step));
    return copy;
}

TaintLevel taint_level_of(const GPtrArray *taint, const char *path)
{
    if (!taint)
        return TAINT_NONE;
    EACH (const TaintStep, step, taint)
        if (streq(step->path, path))
            return step->level;
    return TAINT_NONE;
}

void taint_drop(GPtrArray *taint, const char *path)
{
    for (guint i = 0; taint && i < taint->len; i++)
        if (streq(((TaintStep *)taint->pdata[i])->path, path))
            g_ptr_array_remove_index(taint, i);
}

/*
 * The step to drop from a full taint. A project's own secret is dropped first, so that a flood of
 * decoy .env files can't push out a private key.
 */
static guint least_grave(const GPtrArray *taint)
{
    for (guint i = taint->len; i-- > 0;)
        if (((const TaintStep *)taint->pdata[i])->project)
            return i;
    return taint->len - 2; /* the one before the latest */
}

bool taint_add(GPtrArray **taint, TaintStep *step)
{
    taint_drop(*taint, step->path);
    if (!*taint)
        *taint = taint_new();
    g_ptr_array_add(*taint, step);
    if ((*taint)->len <= SECRETS_MAX)
        return true;

    g_ptr_array_remove_index(*taint, least_grave(*taint));
    return false;
}

static void *step_create(void)
{
    return g_rc_box_new0(TaintStep);
}

static void archive_step(Archive *archive, void **place)
{
    if (!archive_shared(archive, place, step_create, g_rc_box_acquire))
        return;

    TaintStep *step = *place;
    archive_step(archive, (void **)&step->before);
    ARCHIVE(archive, step->length);
    step->secret = archive_secret(archive, step->secret);
    archive_text(archive, &step->path);
    ARCHIVE(archive, step->project);
    ARCHIVE(archive, step->is_cloud_key);
    ARCHIVE(archive, step->is_encoded);
    ARCHIVE(archive, step->was_stored);
    ARCHIVE(archive, step->is_inherited);
    ARCHIVE(archive, step->is_echoed);
    ARCHIVE(archive, step->level);
    join_archive(archive, &step->join);
    ARCHIVE(archive, step->incident);
    archive_json(archive, &step->evidence);
}

void taint_step_archive(Archive *archive, TaintStep **step)
{
    archive_step(archive, (void **)step);
}

static void *taint_ref(void *taint)
{
    return g_ptr_array_ref(taint);
}

void taint_archive(Archive *archive, GPtrArray **taint)
{
    if (archive_shared(archive, (void **)taint, taint_new, taint_ref))
        archive_array(archive, *taint, archive_step);
}
