/* Follows secrets over loopback to the servers of the run. */
#include <netinet/in.h>

#include "correlator/base/paths.h"
#include "correlator/leak/flow_private.h"
#include "correlator/leak/taint_level.h"

static Process *listener_at(const Flow *self, const KernelEvent *event)
{
    bool is_local = event->protocol == IPPROTO_TCP && host_is_loopback(event->address);
    Process *server =
        is_local ? g_hash_table_lookup(self->listeners, GUINT_TO_POINTER(event->port)) : NULL;
    return server && !server->exited ? server : NULL;
}

bool flow_has_listener(const Flow *self, const KernelEvent *event)
{
    return listener_at(self, event) != NULL;
}

/* A harness's sandbox has a proxy in the harness itself, and may have socat lead to that. */
bool flow_has_sandbox_proxy(const Flow *self, const KernelEvent *event)
{
    const Process *server = listener_at(self, event);
    if (!server || server->is_harness_process)
        return server != NULL;

    const Policy *policy = self->context->policy;
    const Image *image = server->image;
    bool leads_to_socket =
        image->argv[0] &&
        g_str_has_prefix(image->argv[g_strv_length(image->argv) - 1], "UNIX-CONNECT:");
    bool is_of_harness = server->parent && server->parent->is_harness_process;
    bool is_in_sandbox = false;
    EACH_BELOW_HARNESS (each, server)
        is_in_sandbox |= image_has_trait(each->image, policy, TRAIT_SANDBOX);
    return image->unmodified && ((is_in_sandbox && leads_to_socket) || is_of_harness ||
                                 (is_in_sandbox && image_is_known_harness(image, self->context)));
}

const GArray *flow_servers_reached(const Flow *self)
{
    return self->servers_reached;
}

static void taint_server(const FlowEvent *flow_event, Process *server)
{
    Process *sender = flow_event->process;
    bool changed = false;
    EACH (TaintStep, step, sender->taint) {
        bool is_data =
            step->level == TAINT_CONTENT || step->level == TAINT_POSSIBLE || step->is_cloud_key;
        TaintLevel level = step->is_cloud_key ? step->level : TAINT_CONTENT;
        if (!is_data || !taint_level_restricts(sender, step) ||
            level <= taint_level_of(server->taint, step->path))
            continue;
        add_step(flow_event, &server->taint,
                 step_after(flow_event, step, level, "sent it to a server of the run"));
        changed = true;
    }
    if (changed)
        g_array_append_val(flow_event->flow->servers_reached, server->pid);
}

/*
 * Taints a server of the run that is sent a secret over loopback. It could otherwise pass the
 * secret on unnoticed.
 */
void follow_loopback(const FlowEvent *flow_event)
{
    Flow *flow = flow_event->flow;
    const KernelEvent *event = flow_event->event;
    if (event->kind == KERNEL_LISTEN)
        g_hash_table_insert(flow->listeners, GUINT_TO_POINTER(event->port),
                            process_ref(flow_event->process));
    bool sends = event->kind == KERNEL_SEND || event->kind == KERNEL_HOLD;
    Process *server = sends ? listener_at(flow, event) : NULL;
    if (!server || server->is_harness_process || !process_is_restricted(flow_event->process))
        return;

    /* What goes through a proxy is judged by the host that it is for, so the proxy stays free. */
    if (streq(event->via, VIA_PROXY) && flow_event->seen->name_is_credible)
        return;

    /* Any of the workers that it has forked may be the one to take the connection. */
    g_autoptr(GPtrArray) family = processes_forked_by(flow->processes, server);
    EACH (Process, member, family)
        if (member != flow_event->process)
            taint_server(flow_event, member);
}
