#include "correlator/protect/objection.h"

static void *objection_create(void)
{
    return g_rc_box_new0(Objection);
}

Objection *objection_new(ObjectionKind kind, const char *actor, char *act)
{
    Objection *self = objection_create();
    *self = (Objection){kind, g_strdup(actor), act, g_strdup("which the user did not ask for"),
                        .is_liftable = true};
    return self;
}

Objection *objection_ref(Objection *self)
{
    return g_rc_box_acquire(self);
}

static void objection_clear(void *data)
{
    Objection *self = data;
    g_free(self->actor);
    g_free(self->act);
    g_free(self->ground);
    g_free(self->discard);
    json_object_put(self->grants);
}

void objection_unref(Objection *self)
{
    g_rc_box_release_full(self, objection_clear);
}

void objection_archive(Archive *archive, Objection **objection)
{
    if (!archive_shared(archive, (void **)objection, objection_create, g_rc_box_acquire))
        return;

    Objection *self = *objection;
    ARCHIVE(archive, self->kind);
    archive_text(archive, &self->actor);
    archive_text(archive, &self->act);
    archive_text(archive, &self->ground);
    archive_text(archive, &self->discard);
    ARCHIVE(archive, self->is_liftable);
    ARCHIVE(archive, self->waits_for_send);
    archive_json(archive, &self->grants);
}
