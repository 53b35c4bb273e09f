#include "correlator/base/members.h"

#include "correlator/base/timestamp.h"

static void read_member(const Member *member, Json *object, void *place)
{
    switch (member->type) {
    case MEMBER_TEXT:
        *(const char **)place = field_text(object, member->name);
        return;
    case MEMBER_FLAG:
        *(bool *)place = field_flag(object, member->name);
        return;
    case MEMBER_INT64:
        *(gint64 *)place = field_int(object, member->name);
        return;
    case MEMBER_UINT32:
        *(guint32 *)place = (guint32)field_int(object, member->name);
        return;
    case MEMBER_NUMBER:
        *(double *)place = field_number(object, member->name);
        return;
    case MEMBER_TIME:
        *(Micros *)place = field_time(object, member->name);
        return;
    case MEMBER_CHOICE:
        *(int *)place = name_index(member->choices, field_text(object, member->name));
        return;
    case MEMBER_JSON:
        *(Json **)place = field(object, member->name);
        return;
    }
}

void members_read(const Member *table, Json *object, void *into)
{
    for (const Member *member = table; member->name; member++)
        read_member(member, object, (char *)into + member->offset);
}

static void write_member(const Member *member, const void *place, Json *object)
{
    const char *name = member->name;
    MemberType type = member->type;
    if (type == MEMBER_TEXT && *(const char *const *)place)
        json_put_text(object, name, *(const char *const *)place);
    else if (type == MEMBER_FLAG && *(const bool *)place)
        json_put_flag(object, name, true);
    else if (type == MEMBER_INT64 && *(const gint64 *)place)
        json_put_int(object, name, *(const gint64 *)place);
    else if (type == MEMBER_UINT32 && *(const guint32 *)place)
        json_put_int(object, name, *(const guint32 *)place);
    else if (type == MEMBER_NUMBER && *(const double *)place != 0)
        json_put(object, name, json_object_new_double(*(const double *)place));
    else if (type == MEMBER_TIME && *(const Micros *)place)
        json_put_time(object, name, *(const Micros *)place);
    else if (type == MEMBER_CHOICE && *(const int *)place >= 0)
        json_put_text(object, name, member->choices[*(const int *)place]);
    else if (type == MEMBER_JSON && *(Json *const *)place)
        json_put(object, name, json_object_get(*(Json *const *)place));
}

void members_write(const Member *table, const void *from, Json *object)
{
    for (const Member *member = table; member->name; member++)
        write_member(member, (const char *)from + member->offset, object);
}
