#include "userspace/store/records/session.h"

#include "correlator/base/members.h"

static const Member members[] = {
    MEMBER(StoredSession, run, MEMBER_INT64),
    MEMBER(StoredSession, number, MEMBER_UINT32),
    MEMBER(StoredSession, id, MEMBER_TEXT),
    MEMBER(StoredSession, agent, MEMBER_TEXT),
    MEMBER(StoredSession, started, MEMBER_INT64),
    MEMBER(StoredSession, uid, MEMBER_INT64),
    MEMBER(StoredSession, ended, MEMBER_INT64),
    MEMBER(StoredSession, live, MEMBER_FLAG),
    {0},
};

StoredSession *stored_session_new(const StoredSession *values)
{
    StoredSession *self = g_atomic_rc_box_new(StoredSession);
    *self = *values;
    self->id = g_strdup(values->id ?: "");
    self->agent = g_strdup(values->agent ?: "");
    return self;
}

StoredSession *stored_session_ref(const StoredSession *self)
{
    return g_atomic_rc_box_acquire((StoredSession *)self);
}

static void clear(void *data)
{
    StoredSession *self = data;
    g_free((char *)self->id);
    g_free((char *)self->agent);
}

void stored_session_unref(StoredSession *self)
{
    g_atomic_rc_box_release_full(self, clear);
}

GPtrArray *stored_sessions_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)stored_session_unref);
}

const StoredSession *stored_sessions_at(const GPtrArray *sessions, int number)
{
    return (guint)number < sessions->len ? sessions->pdata[number] : NULL;
}

Json *stored_session_to_json(const StoredSession *self)
{
    Json *object = json_object_new_object();
    json_put_int(object, "run", self->run);
    json_put_int(object, "number", self->number);
    json_put_text(object, "id", self->id);
    json_put_text(object, "agent", self->agent);
    if (self->parent != NO_PARENT)
        json_put_int(object, "parent", self->parent);
    json_put_int(object, "started", self->started);
    json_put_int(object, "uid", self->uid);
    if (self->has_ended)
        json_put_int(object, "ended", self->ended);
    json_put_flag(object, "live", self->live);
    return object;
}

StoredSession *stored_session_from_json(Json *object)
{
    Json *parent = field(object, "parent");
    StoredSession values = {.parent = parent ? json_object_get_int(parent) : NO_PARENT,
                            .has_ended = field(object, "ended") != NULL};
    members_read(members, object, &values);
    return stored_session_new(&values);
}
