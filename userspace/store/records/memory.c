#include "userspace/store/records/memory.h"

#include "correlator/base/members.h"

static const Member members[] = {
    {"ts", MEMBER_TIME, offsetof(StoredMemory, time)},
    MEMBER(StoredMemory, id, MEMBER_TEXT),
    MEMBER(StoredMemory, text, MEMBER_TEXT),
    MEMBER(StoredMemory, provenance, MEMBER_TEXT),
    MEMBER(StoredMemory, trust, MEMBER_TEXT),
    MEMBER(StoredMemory, reason, MEMBER_TEXT),
    MEMBER(StoredMemory, path, MEMBER_TEXT),
    MEMBER(StoredMemory, agent, MEMBER_TEXT),
    MEMBER(StoredMemory, session, MEMBER_TEXT),
    MEMBER(StoredMemory, action, MEMBER_TEXT),
    MEMBER(StoredMemory, origin, MEMBER_TEXT),
    MEMBER(StoredMemory, channel, MEMBER_TEXT),
    MEMBER(StoredMemory, justification, MEMBER_TEXT),
    MEMBER(StoredMemory, trusted_at, MEMBER_TEXT),
    MEMBER(StoredMemory, revoked_at, MEMBER_TEXT),
    MEMBER(StoredMemory, wrapped, MEMBER_TEXT),
    {0},
};

StoredMemory stored_memory_read(Json *entry)
{
    StoredMemory self;
    members_read(members, entry, &self);
    return self;
}
