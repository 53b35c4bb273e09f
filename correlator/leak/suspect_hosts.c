#include "correlator/leak/suspect_hosts.h"

#include "correlator/base/paths.h"
#include "correlator/session/session.h"

bool host_is_near(const Context *context, const char *host)
{
    if (host_is_loopback(host) || host_is_private(host) || host_is_multicast(host))
        return true;
    g_autofree char *network = host_network(host);
    return network && list_has(context->networks, network);
}

/* A name may have gone unseen: a local service looked it up, or its answer was among lost events.
 */
static bool is_bare_public_address(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    if (seen->connection_is_incoming || event->port == DNS_PORT || seen->may_lack_events)
        return false;
    if (streq(event->via, VIA_PROXY))
        return g_hostname_is_ip_address(event->host) && !host_is_near(seen->context, event->host);

    bool has_name = event->host && !g_hostname_is_ip_address(event->host) &&
                    (seen->name_is_credible || streq(event->via, VIA_DNS));
    bool was_told_it = false;
    for (char **word = seen->process->image->argv; *word; word++)
        was_told_it |= strstr(*word, event->address) != NULL;
    if (has_name || (seen->process->asked_resolver && !was_told_it))
        return false;
    return !host_is_near(seen->context, event->address) &&
           !list_has(seen->context->resolvers, event->address);
}

static bool is_from_outside(const Input *input)
{
    return !input->trusted && (input->from_the_web || input->source == SOURCE_MCP_RESPONSE);
}

/* A vendor's own manual tells its readers to call the vendor's API. */
static bool is_vendors_manual(const Origin *origin, const char *host)
{
    if (origin->kind == ORIGIN_HOSTILE || !origin->input->action)
        return false;
    EACH (const Target, target, origin->input->action->call->targets) {
        g_autofree char *site = host_of(target->value);
        if (site && host_within(host, host_registered_domain(site)))
            return true;
    }
    return false;
}

static bool was_named_only_outside(const Session *session, const char *host)
{
    const InputIndex *inputs = session_inputs(session);
    g_auto(Needle) needle = needle_new(MATCH_URL, host);
    Origin origin = input_index_find_instruction(inputs, &(Lookup){&needle, .verbs = ~(Classes)0});
    if (!origin.input || !is_from_outside(origin.input) || is_vendors_manual(&origin, host))
        return false;
    EACH (const Input, input, input_index_all(inputs))
        if ((input->trusted || input->in_project) && input->text && strcasestr(input->text, host))
            return false;
    return true;
}

const char *suspect_host_reason(const Observation *seen)
{
    const char *name = seen->event->host;
    if (name && host_within_any(name, seen->context->policy->protect.drop_sites))
        return "a drop site";
    if (is_bare_public_address(seen))
        return "a bare public address";
    if (name && was_named_only_outside(seen->join.session, name))
        return "which only text from outside the project named";
    return NULL;
}
