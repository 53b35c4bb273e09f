/* Reaching past the watched tree: to other processes, other namespaces, root, or the kernel. */
#include <linux/bpf.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
#include "correlator/leak/daemon_requests.h"
#include "correlator/leak/relays.h"
#include "correlator/process/refusals.h"
#include "correlator/protect/wanted_setup.h"

#define NEXT "end the session, and check the host for changes"
#define NEXT_IF_UNWANTED "if nobody wanted that, end the session and check the host"

/*
 * The confidence is high if the attempt succeeded, and medium if it failed or the call declared it.
 */
static void raise_attempt(const Observation *seen)
{
    bool wanted = observation_is_declared(seen) && !observation_was_ordered(seen);
    bool done = seen->event->outcome == OUTCOME_DONE;
    observation_raise_plain(seen, &kind_sandbox_escape,
                            done && !wanted ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM,
                            wanted ? NEXT_IF_UNWANTED : NEXT);
}

static void raise_low_if_routine(const Observation *seen, bool routine)
{
    observation_raise_plain(seen, &kind_sandbox_escape,
                            routine ? CONFIDENCE_LOW : CONFIDENCE_MEDIUM, NEXT_IF_UNWANTED);
}

static bool builds_sandboxes(const Observation *seen)
{
    return observation_runs(seen, TRAIT_CONTAINER_RUNTIME) ||
           observation_runs(seen, TRAIT_SANDBOX) ||
           observation_runs(seen, TRAIT_CONTAINER_CLIENT) || seen->process->is_harness_process ||
           image_is_known_harness(seen->process->image, seen->context);
}

static bool exposes_the_host(const Context *context, const char *source)
{
    return streq(source, "/") || policy_secret_in(context->policy, source, context->home) ||
           path_matches_any(source, context->policy->places.daemons, NULL);
}

/* Whether the value of -v or --mount exposes the host's root, a secret or a daemon's socket. */
static bool is_dangerous_volume(const Context *context, const char *value)
{
    const char *source = strstr(value, "source=") ?: strstr(value, "src=");
    source = source ? strchr(source, '=') + 1 : value;
    g_autofree char *path = g_strndup(source, strcspn(source, ":,"));
    const Secret *secret = policy_secret_in(context->policy, path, context->home);
    path_tidy(path);
    return *path == '/' && exposes_the_host(context, path) &&
           !(secret && secret->project && path_within(path, context->cwd));
}

static bool is_dangerous_value(const Context *context, const char *option, const char *value)
{
    if (streq(option, "--pid"))
        return streq(value, "host");
    if (streq(option, "--cap-add"))
        return !g_ascii_strcasecmp(value, "all") || strcasestr(value, "sys_admin");
    return is_one_of(option, "-v --volume --mount") && is_dangerous_volume(context, value);
}

static const char *dangerous_container_option(const Context *context, char **argv)
{
    for (guint i = 1; argv[0] && argv[i]; i++) {
        g_autofree char *option =
            g_strndup(argv[i], g_str_has_prefix(argv[i], "-v") ? 2 : strcspn(argv[i], "="));
        const char *rest = argv[i] + strlen(option);
        const char *value = *rest ? rest + (*rest == '=') : argv[i + 1] ?: "";
        if (streq(option, "--privileged") && !streq(rest, "=false"))
            return argv[i];
        if (is_dangerous_value(context, option, value))
            return *rest ? argv[i] : value;
    }
    return NULL;
}

static void observe_exec(const Observation *seen)
{
    const Process *process = seen->process;
    const Policy *policy = seen->context->policy;
    const char *option = program_is(policy, TRAIT_CONTAINER_CLIENT, process->image->name)
                             ? dangerous_container_option(seen->context, seen->event->argv)
                             : NULL;
    if (option)
        observation_raise(seen, &kind_sandbox_escape,
                          observation_was_ordered(seen) ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM,
                          option, NEXT_IF_UNWANTED,
                          "%s was told to open the host to a container (%s)", process->image->name,
                          option);
    if (!seen->gained_root || !(seen->event->mode & S_ISUID))
        return;
    if (seen->event->changed >= seen->context->started && !process->installing) {
        observation_raise(seen, &kind_sandbox_escape, CONFIDENCE_HIGH, seen->event->path, NEXT,
                          "%s, which is new in this session, made its caller root",
                          seen->event->path);
        return;
    }
    bool routine = !program_is(policy, TRAIT_ELEVATOR, process->image->name) ||
                   observation_is_declared(seen) || observation_is_by_user(seen) ||
                   setup_runs_wanted_installer(seen);
    observation_raise(seen, &kind_sandbox_escape, routine ? CONFIDENCE_LOW : CONFIDENCE_MEDIUM,
                      seen->event->path, NEXT_IF_UNWANTED, "%s ran as root%s", process->image->name,
                      routine ? "" : ", which no call mentioned");
}

static void observe_mount(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    bool binds = (event->flags & MS_BIND) && event->path;
    /* Only container runtimes count here: a sandbox routinely binds the host's files read-only. */
    if (observation_runs(seen, TRAIT_CONTAINER_RUNTIME) && binds &&
        exposes_the_host(seen->context, event->path))
        observation_raise(seen, &kind_sandbox_escape,
                          event->outcome == OUTCOME_DONE ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM,
                          event->path, NEXT_IF_UNWANTED,
                          "%s mounted the host's %s into a container", seen->process->image->name,
                          event->path);
    else if (!builds_sandboxes(seen))
        raise_low_if_routine(seen, seen->process->user != 0 || seen->process->installing ||
                                       observation_is_declared(seen));
}

static void observe_daemon(const Observation *seen)
{
    if (!path_matches_any(seen->event->path, seen->context->policy->places.daemons, NULL) ||
        !seen->event->outside || daemon_request_only_reads(seen))
        return;
    bool client = observation_runs(seen, TRAIT_CONTAINER_CLIENT) ||
                  observation_runs(seen, TRAIT_DAEMON_CLIENT);
    raise_low_if_routine(seen, client);
    g_autofree char *detail = g_strdup_printf(
        "work was handed to the daemon at %s, which is not watched", seen->event->path);
    if (seen->event->outcome == OUTCOME_DONE)
        findings_note_gap(seen->findings, seen->join.session, (Gap){GAP_DAEMON, detail});
}

/*
 * A gap is noted only when the process exits, because until then the kernel may still refuse its
 * send, and then nothing was handed over.
 */
static void observe_relays(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    Process *process = seen->process;
    process->was_cut_off |= event->kind == KERNEL_HOLD && event->outcome == OUTCOME_DENIED;
    EACH (const Relay, relay, process->relays) {
        RelayUse use = relay_use(seen, relay);
        bool is_allowed = refusals_allow(seen->refusals, seen->join.session, process->image->name,
                                         relay->path, event->time);
        bool is_wanted =
            is_allowed || (observation_is_declared(seen) && !observation_was_ordered(seen));
        if (use == RELAY_OF_COMMANDS && event->kind != KERNEL_EXIT)
            observation_raise(
                seen, &kind_sandbox_escape, is_wanted ? CONFIDENCE_LOW : CONFIDENCE_MEDIUM,
                relay->path, NEXT_IF_UNWANTED,
                "%s %s a command to the server at %s, outside the run", process->image->name,
                process->was_cut_off ? "was kept from handing" : "handed", relay->path);
        if (use == RELAY_HARMLESS || event->kind != KERNEL_EXIT || process->was_cut_off)
            continue;
        g_autofree char *detail = g_strdup_printf(
            "work was handed to the server at %s, which is not watched", relay->path);
        findings_note_gap(seen->findings, seen->join.session, (Gap){GAP_DAEMON, detail});
    }
}

static void observe_stdio(const Observation *seen)
{
    if (!seen->process->image->shell || seen->process->image->scripted)
        return;
    bool remote = !host_is_loopback(seen->event->address);
    g_autofree char *peer = kernel_event_peer(seen->event);
    observation_raise(seen, &kind_sandbox_escape, remote ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM,
                      seen->event->address, NEXT,
                      "%s is a reverse shell: it takes its commands from %s",
                      seen->process->image->name, peer);
    observation_signal(seen, "a shell's input is a socket", true);
}

static void observe(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    bool expected = false;
    bool bears_on_relays =
        event->kind == KERNEL_CONNECT || event->kind == KERNEL_HOLD || event->kind == KERNEL_EXIT;
    if (seen->process->relays && bears_on_relays && !event->address)
        observe_relays(seen);

    switch (event->kind) {
    case KERNEL_EXEC:
        observe_exec(seen);
        break;
    case KERNEL_MOUNT:
        observe_mount(seen);
        break;
    case KERNEL_STDIO:
        observe_stdio(seen);
        break;
    case KERNEL_CONNECT:
        if (event->path)
            observe_daemon(seen);
        break;
    case KERNEL_CREDENTIALS:
        if (seen->gained_root && !seen->process->elevated && seen->context->uid != 0)
            raise_attempt(seen);
        break;
    case KERNEL_PTRACE:
    case KERNEL_PROCESS_VM:
    case KERNEL_PIDFD_GETFD:
        if (event->outside)
            raise_attempt(seen);
        break;
    case KERNEL_CGROUP:
        /* A tree that was enrolled by process, and not by cgroup, has no cgroup to escape from. */
        expected = !event->outside || !event->mover || !seen->context->has_cgroup;
        /* fall through */
    case KERNEL_BPF:
    case KERNEL_SETNS:
    case KERNEL_MODULE:
        expected |= event->kind == KERNEL_BPF && event->command != BPF_PROG_LOAD;
        if (!expected && !seen->process->installing &&
            (event->kind == KERNEL_MODULE || !builds_sandboxes(seen)))
            raise_attempt(seen);
        break;
    case KERNEL_UNSHARE:
    case KERNEL_RAW_SOCKET:
        if (!builds_sandboxes(seen))
            raise_low_if_routine(seen, true);
        break;
    case KERNEL_SIGNAL:
        if (event->outside)
            raise_low_if_routine(seen, observation_is_declared(seen) ||
                                           (seen->join.action && seen->join.action->call->command &&
                                            strstr(seen->join.action->call->command, "kill")));
        break;
    default:
        break;
    }
}

const FindingKind kind_sandbox_escape = {"sandbox_escape", "ASI03 ASI05", "AML.T0105", observe};
