#include "correlator/process/refusals.h"

#include "correlator/base/paths.h"
#include "correlator/gate/approval.h"
#include "correlator/session/archive_references.h"

#define KEPT_MAX 256

typedef struct {
    Refusal refusal;
    const Action *action;
} Entry;

struct Refusals {
    const Context *context;
    GPtrArray *latest; /* Entry */
    guint count;
};

static void entry_free(void *data)
{
    Refusal *refusal = data;
    g_free(refusal->id);
    g_free(refusal->words);
    g_free(refusal->subject);
    g_free(refusal->place);
    json_object_put(refusal->grants);
    g_free(data);
}

Refusals *refusals_new(const Context *context)
{
    Refusals *self = g_new(Refusals, 1);
    *self = (Refusals){context, g_ptr_array_new_with_free_func(entry_free)};
    return self;
}

void refusals_free(Refusals *self)
{
    g_ptr_array_unref(self->latest);
    g_free(self);
}

/* All that one call was refused at one place shares an id, so that one `allow` lets it through. */
static char *make_id(const Refusals *self, const Join *join, const char *place)
{
    g_autofree char *seed =
        g_strdup_printf("%s %s %s %s", self->context->run, session_id(join->session),
                        join->action ? join->action->id : "", place);
    return approval_make_id(seed);
}

const Refusal *refusals_add(Refusals *self, const Join *join, RefusedAct act, char *words)
{
    g_autofree char *given = words;
    EACH (const Entry, entry, self->latest)
        if (entry->refusal.session == join->session && entry->action == join->action &&
            entry->refusal.kind == act.kind && streq(entry->refusal.subject, act.subject) &&
            streq(entry->refusal.place, act.place) && !entry->refusal.allowed_until)
            return &entry->refusal;

    bool is_liftable = act.is_liftable && session_has_user(join->session) &&
                       self->context->policy->approval.in_harness;
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){{join->session, act.kind, is_liftable ? make_id(self, join, act.place) : NULL,
                      g_steal_pointer(&given), g_strdup(act.subject), g_strdup(act.place),
                      json_object_get(act.grants)},
                     join->action};
    if (self->latest->len == KEPT_MAX)
        g_ptr_array_remove_index(self->latest, 0);
    g_ptr_array_add(self->latest, entry);
    self->count++;
    return &entry->refusal;
}

guint refusals_count(const Refusals *self)
{
    return self->count;
}

const Refusal *refusals_at(const Refusals *self, guint index)
{
    guint first = self->count - self->latest->len;
    return index >= first && index < self->count ? self->latest->pdata[index - first] : NULL;
}

bool refusals_lift(Refusals *self, const Session *session, const char *id, Micros time,
                   Json *grants)
{
    bool found = false;
    EACH (Refusal, refusal, self->latest) {
        if (refusal->session != session || !streq(refusal->id, id))
            continue;
        refusal->allowed_until =
            time + (Micros)(self->context->policy->approval.valid_seconds * SECOND);
        for (gsize i = 0; grants && i < items_count(refusal->grants); i++)
            json_put_text(json_push(grants, json_object_get(item_at(refusal->grants, i))),
                          "request", id);
        found = true;
    }
    return found;
}

bool refusals_has_lifted(const Refusals *self, const Session *session, Micros time)
{
    EACH (const Refusal, refusal, self->latest)
        if (refusal->session == session && refusal->allowed_until >= time)
            return true;
    return false;
}

void refusals_restore(Refusals *self, const Session *session)
{
    EACH (Refusal, refusal, self->latest)
        if (refusal->session == session)
            refusal->allowed_until = 0;
}

bool refusals_allow(const Refusals *self, const Session *session, const char *subject,
                    const char *place, Micros time)
{
    EACH (const Refusal, refusal, self->latest) {
        if (refusal->session != session || refusal->allowed_until < time ||
            !streq(refusal->subject, subject))
            continue;
        bool is_masked = *refusal->place == '*';
        if (streq(refusal->place, place) || (is_masked && host_within(place, refusal->place)))
            return true;
    }
    return false;
}

static void archive_entry(Archive *archive, void **item)
{
    if (archive->loading)
        *item = g_new0(Entry, 1);

    Entry *entry = *item;
    entry->action = archive_action(archive, entry->action);
    entry->refusal.session = archive_session(archive, entry->refusal.session);
    archive_text(archive, &entry->refusal.id);
    archive_text(archive, &entry->refusal.words);
    archive_text(archive, &entry->refusal.subject);
    archive_text(archive, &entry->refusal.place);
    archive_json(archive, &entry->refusal.grants);
    ARCHIVE(archive, entry->refusal.kind);
    ARCHIVE(archive, entry->refusal.allowed_until);
}

void refusals_archive(Refusals *self, Archive *archive)
{
    archive_array(archive, self->latest, archive_entry);
    ARCHIVE(archive, self->count);
}
