#include "userspace/store/records/event.h"

#include "correlator/base/members.h"
#include "correlator/base/timestamp.h"

static const Member members[] = {
    {"ts", MEMBER_INT64, offsetof(StoredEvent, time)},
    MEMBER(StoredEvent, pid, MEMBER_INT64),
    MEMBER(StoredEvent, parent, MEMBER_INT64),
    MEMBER(StoredEvent, kind, MEMBER_TEXT),
    MEMBER(StoredEvent, access, MEMBER_TEXT),
    MEMBER(StoredEvent, protocol, MEMBER_TEXT),
    MEMBER(StoredEvent, outcome, MEMBER_TEXT),
    MEMBER(StoredEvent, action, MEMBER_TEXT),
    MEMBER(StoredEvent, join, MEMBER_TEXT),
    MEMBER(StoredEvent, ambiguous, MEMBER_FLAG),
    {0},
};

StoredEvent stored_event_read(Json *line)
{
    StoredEvent self = {line};
    members_read(members, line, &self);
    return self;
}

Json *stored_event_to_json(const StoredEvent *self, const char *session)
{
    static const char *const other_times[] = {"started", "changed"};
    Json *line = self->json;
    json_put_time(line, "ts", self->time);
    json_put_text(line, "session", session);
    if (!self->action)
        json_put(line, "action", NULL);
    if (!field(line, "count"))
        json_put_int(line, "count", 1);
    for (gsize i = 0; i < G_N_ELEMENTS(other_times); i++)
        if (field(line, other_times[i]))
            json_put_time(line, other_times[i], field_int(line, other_times[i]));
    return line;
}
