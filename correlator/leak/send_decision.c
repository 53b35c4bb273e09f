#include "correlator/leak/send_decision.h"

#include "correlator/base/paths.h"
#include "correlator/gate/grants.h"
#include "correlator/leak/destinations.h"
#include "correlator/leak/relays.h"
#include "correlator/leak/suspect_hosts.h"
#include "correlator/leak/taint_level.h"
#include "correlator/process/refusals.h"
#include "correlator/session/session.h"

enum guard_mode send_decision_guard_mode(const Session *session, bool is_sealed)
{
    const Objective *objective = session_objective(session);
    if (session_observes(session) || session_hook_observes(session))
        return GUARD_OFF;
    if (!session_context(session)->contain && !objective_profile(objective)->contain)
        return GUARD_ON;
    return is_sealed || objective_egress(objective) <= EGRESS_INTERNAL ? GUARD_CLOSED
                                                                       : GUARD_STRICT;
}

static void refuse(const Observation *seen, RefusalKind kind, const char *subject,
                   const char *place, char *words)
{
    /* A masked name stands for many hosts, and a push for all that comes after it. */
    bool may_last = kind == REFUSAL_SEND && *place != '*';
    g_autoptr(Json) grants =
        may_last ? grants_for_send(session_objective(seen->join.session), subject, place) : NULL;
    refusals_add(seen->refusals, &seen->join, (RefusedAct){kind, subject, place, true, grants},
                 words);
}

static const char *place_in_commits(const Process *process)
{
    while (process->parent && !process->image->pushed_in)
        process = process->parent;
    return process->image->pushed_in ?: "a commit";
}

/* Such as " by way of ~/project/out.zip", if the secret came out of another file; or "". */
static char *describe_carrier(const Observation *seen, const TaintStep *step)
{
    const char *path = step->was_stored ? field_text(step->evidence, "path") : NULL;
    if (!path || streq(path, step->path))
        return g_strdup("");
    g_autofree char *name = path_for_display(path, seen->context->home);
    return g_strconcat(" by way of ", name, NULL);
}

static char *explain_refusal(const Observation *seen, const TaintStep *step, const char *place)
{
    const char *program = seen->process->image->name;
    g_autofree char *secret = path_for_display(step->path, seen->context->home);
    if (step->level == TAINT_PUSHED)
        return g_strdup_printf(
            "%s has %s%s, which does not belong at %s", place_in_commits(seen->process),
            streq(step->secret->name, "token") ? "" : "a value of ", secret, place);
    if (!taint_level_is_loaded(seen->process, step) || !seen->event->address) {
        g_autofree char *carrier = describe_carrier(seen, step);
        return g_strdup_printf("%s had %s%s, which does not belong at %s", program, secret, carrier,
                               place);
    }
    return g_strdup_printf("%s had loaded %s, and reached for %s, %s", program, secret, place,
                           suspect_host_reason(seen) ?: "which this project does not expect");
}

static void refuse_secret(const Observation *seen, const TaintStep *step, const char *place)
{
    refuse(seen, step->level == TAINT_PUSHED ? REFUSAL_PUSH : REFUSAL_SEND, step->path, place,
           explain_refusal(seen, step, place));
}

static bool secrets_may_go(const Observation *seen)
{
    if (!destination_is_outside(seen))
        return true;

    bool may_go = true;
    const GPtrArray *taint = seen->process->taint;
    for (guint i = 0; taint && i < taint->len; i++) {
        if (destination_suits(seen, taint->pdata[i]))
            continue;
        refuse_secret(seen, taint->pdata[i], destination_of(seen));
        may_go = false;
    }

    const char *objection = may_go ? destination_objection_to_install(seen) : NULL;
    if (objection)
        refuse(seen, REFUSAL_SEND, INSTALL_SCRIPT, destination_of(seen),
               g_strdup_printf("a dependency's install script had %s reach for %s, %s",
                               seen->process->image->name, destination_of(seen), objection));
    return may_go && !objection;
}

static bool is_within_egress(const Observation *seen)
{
    const Objective *objective = session_objective(seen->join.session);
    const char *place = destination_of(seen);
    Egress egress = objective_egress(objective);
    bool is_bare = seen->event->port != DNS_PORT && !streq(seen->event->via, VIA_PROXY);
    if (egress > EGRESS_INTERNAL || objective_lists(objective, place, NULL))
        return true;
    if (!is_bare)
        return host_is_loopback(place) && !g_hostname_is_ip_address(place);

    const char *address = seen->event->address;
    return host_is_loopback(address) || objective_lists(objective, address, NULL) ||
           (egress == EGRESS_INTERNAL && host_is_private(address));
}

/* Why a contained session may not reach the event's peer, or NULL. */
static const char *objection_of_containment(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    if (seen->peer_is_in_run || (seen->connection_is_incoming && host_is_loopback(event->address)))
        return NULL;
    if (!is_within_egress(seen))
        return "the policy's egress rules that out";

    bool is_local = host_is_loopback(destination_of(seen));
    if (seen->run_is_sealed && (is_local || !destination_is_expected(seen)))
        return "a secret has been read, which seals a contained session";
    return NULL;
}

static bool traffic_may_go(const Observation *seen, enum guard_mode mode)
{
    if (!secrets_may_go(seen))
        return false;
    const char *objection = mode == GUARD_CLOSED ? objection_of_containment(seen) : NULL;
    if (objection)
        refusals_add(seen->refusals, &seen->join,
                     (RefusedAct){REFUSAL_SEND, "", destination_of(seen)},
                     g_strdup_printf("%s reached for %s, and %s", seen->process->image->name,
                                     destination_of(seen), objection));
    return !objection;
}

/*
 * Whether the process may keep its socket to a relay. Closing one to a resolver or an ssh master
 * breaks nothing: glibc and ssh then connect by themselves, where the guard sees the destination.
 */
static bool relay_may_stay(const Observation *seen, const Relay *relay)
{
    const Image *image = seen->process->image;
    const Session *session = seen->join.session;
    switch (relay_use(seen, relay)) {
    case RELAY_HARMLESS:
        return true;
    case RELAY_OF_NAMES:
        return false;
    case RELAY_OF_SSH:
        return image->destination && !process_is_restricted(seen->process) &&
               objective_lists(session_objective(session), image->destination, NULL);
    case RELAY_OF_COMMANDS:
        if (refusals_allow(seen->refusals, session, image->name, relay->path, seen->event->time))
            return true;
        refusals_add(seen->refusals, &seen->join,
                     (RefusedAct){REFUSAL_SEND, image->name, relay->path, true},
                     g_strdup_printf("%s would have the server at %s run a command unwatched; one "
                                     "that the session starts, as with tmux -L NAME, is watched",
                                     image->name, relay->path));
        return false;
    case RELAY_OF_SECRET:
        EACH (const TaintStep, step, seen->process->taint)
            if (taint_level_restricts(seen->process, step))
                refuse_secret(seen, step, relay->path);
        return false;
    }
    return false;
}

static bool may_send_anywhere(const Process *process)
{
    for (guint i = 0; process->taint && i < process->taint->len; i++)
        if (taint_level_is_loaded(process, process->taint->pdata[i]))
            return false;
    return !process_is_restricted(process) && !process->under_install_script;
}

/* Whether it has a secret to pass on, and not just to log in with. */
static bool has_secret_as_data(const Process *process)
{
    for (guint i = 0; process->taint && i < process->taint->len; i++) {
        const TaintStep *step = process->taint->pdata[i];
        if (step->level != TAINT_LOADED && taint_level_restricts(process, step))
            return true;
    }
    return false;
}

/* The process has sockets in a cgroup that could not be guarded, so only its end can stop it. */
static void answer_adrift(const Observation *seen, HoldAnswer *answer)
{
    if (!has_secret_as_data(seen->process))
        return;
    EACH (const TaintStep, step, seen->process->taint)
        if (taint_level_restricts(seen->process, step))
            refusals_add(seen->refusals, &seen->join, (RefusedAct){REFUSAL_SEND, step->path, ""},
                         explain_refusal(seen, step, "a cgroup that can't be guarded"));
    answer->ends_process = true;
}

void send_decision_answer_hold(const Observation *seen, HoldAnswer *answer)
{
    const KernelEvent *event = seen->event;
    const Process *process = seen->process;
    enum guard_mode mode = send_decision_guard_mode(seen->join.session, seen->run_is_sealed);
    if (process->is_harness_process || mode == GUARD_OFF) {
        answer->bits = HOLD_PASSES | (process->is_harness_process ? HOLD_EXEMPTS : 0);
        return;
    }

    if (event->too_late) {
        answer->bits = HOLD_PASSES;
        return;
    }

    if (!event->address && event->outside)
        answer_adrift(seen, answer);
    if (event->address && !traffic_may_go(seen, mode))
        g_array_append_val(answer->shut, event->socket);
    if (!event->address && process->relays)
        EACH (const Relay, relay, process->relays)
            if (!relay_may_stay(seen, relay))
                g_array_append_val(answer->shut, relay->socket);

    if (answer->shut->len == 0 && !answer->ends_process)
        answer->bits |= HOLD_PASSES;
    if (mode == GUARD_CLOSED)
        return;
    if (may_send_anywhere(process))
        answer->bits |= HOLD_CLEARS;

    /* Behind a proxy, each stream may go to another host. */
    if ((answer->bits & HOLD_PASSES) && !has_secret_as_data(process) &&
        !streq(event->via, VIA_PROXY))
        answer->bits |= HOLD_LASTS;
    if (!event->address && !process_is_restricted(process))
        answer->bits |= HOLD_SPARES_RELAYS;
}
