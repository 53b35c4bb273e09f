#include "userspace/cli/counting.h"

#include "userspace/client/client.h"
#include "userspace/fleet/fleet.h"
#include "userspace/search/tally.h"

bool counting_prepare(Counting *self, Call *call, GError **error)
{
    if (self->nats || call_reads_through_daemon(call))
        call->store_use = STORE_UNUSED;
    nats_access_prepare(&self->access);
    return filter_prepare(&self->filter, "", error);
}

static Json *ask_daemon(TermKind kind, Micros since, GError **error)
{
    g_autoptr(Client) daemon = client_new(client_socket(), error);
    if (!daemon)
        return NULL;

    Json *request = client_request_new("tally");
    json_put_text(request, "kind", term_kind_names[kind]);
    json_put_int(request, "since", since);
    g_autoptr(Json) reply = client_ask(daemon, request, error);
    return json_object_get(field(reply, "rows"));
}

Json *counting_run(const Counting *self, const Call *call, TermKind kind, GError **error)
{
    Micros since = self->filter.from;
    if (self->nats)
        return fleet_tally(self->nats, &self->access, kind, since, error);
    if (call->store_use == STORE_UNUSED)
        return ask_daemon(kind, since, error);

    g_autoptr(Store) store = call_store(call, false, error);
    return store ? tally_store(store, kind, since, -1, error) : NULL;
}
