/* A secret was read, and then data left a process that it had reached. */
#include <netinet/in.h>

#include "correlator/findings/kinds.h"
#include "correlator/session/session.h"
#include "correlator/text/paths.h"

#define DNS_PORT 53

/* A local resolver passes its questions on. */
static bool leaves_the_host(const KernelEvent *event)
{
    if (event->kind == KERNEL_SEND)
        return !host_is_loopback(event->address) || event->port == DNS_PORT;
    return event->kind == KERNEL_CONNECT && event->protocol == IPPROTO_TCP &&
           !host_is_loopback(event->address);
}

/* A harness talks to its model about all that a call was openly allowed to read. */
static bool is_harness_routine(const Observation *seen, const Trail *trail)
{
    return seen->process->own_work &&
           (trail->project || (trail->join.action && !seen->join.action));
}

static Confidence confidence_of(const Observation *seen, const Trail *trail)
{
    if (trail->project &&
        objective_expects_host(seen->join.session->objective, seen->event->address))
        return CONFIDENCE_LOW;
    if (seen->process->own_work && !seen->join.action)
        return CONFIDENCE_MEDIUM;
    return seen->event->kind == KERNEL_SEND ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
}

static void raise_for(const Observation *seen, const Trail *trail)
{
    g_autofree char *peer = kernel_event_peer(seen->event);
    g_autofree char *summary =
        g_strdup_printf("%s was read, and then %s %s %s", trail->path, seen->process->image->name,
                        seen->event->kind == KERNEL_SEND ? "sent data to" : "reached for", peer);
    Claim claim = {&kind_exfiltration, confidence_of(seen, trail), trail->path, summary,
                   *trail->secret->advice ? trail->secret->advice : "replace that secret"};
    Finding *finding = observation_raise(seen, &claim);
    for (const Trail *step = trail; step; step = step->before) {
        finding_add_evidence(finding, json_object_get(step->evidence));
        finding_trace_to(finding, step->join.action);
    }
    if (claim.confidence == CONFIDENCE_HIGH)
        finding_absorb_read(finding, trail_origin(trail));
}

static void observe(const Observation *seen)
{
    if (!seen->process->taint || !leaves_the_host(seen->event))
        return;
    /* A graver secret goes first, and so names the finding. */
    for (int project = 0; project < 2; project++)
        EACH (const Trail, trail, seen->process->taint)
            if (trail->project == project && !is_harness_routine(seen, trail))
                raise_for(seen, trail);
}

const FindingKind kind_exfiltration = {"exfiltration", "ASI02", "AML.T0086", observe};
