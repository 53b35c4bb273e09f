#include "correlator/host/host.h"

#include "correlator/base/paths.h"
#include "correlator/gate/session.h"
#include "correlator/host/attribution.h"
#include "correlator/host/memory_writers.h"
#include "correlator/host/names.h"

#define HELD_EVENTS_MAX 64
#define DOWNLOADS_MAX 16384

struct Host {
    const Context *context;
    Session *first;
    HostSink sink;
    Processes *processes;
    PeerAuth *peer_auth;
    Attribution *attribution;
    Flow *flow;
    Secrets *secrets;
    Names *names;
    Usages *usages;
    GPtrArray *writers;
    bool secret_read;
    GHashTable *downloads; /* the names of fetched files */
    GPtrArray *waiting;    /* Process: those with held events */
};

Host *host_new(const Context *context, Session *first, HostSink sink)
{
    Host *self = g_new(Host, 1);
    *self =
        (Host){context, first, sink, processes_new(), peer_auth_new(), .flow = flow_new(context)};
    self->secrets = secrets_new(context);
    self->names = names_new(context, sink.joined, sink.data);
    self->usages = usages_new();
    self->writers = memory_writers_new();
    self->downloads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->attribution = attribution_new(self->peer_auth);
    self->waiting = g_ptr_array_new_with_free_func((GDestroyNotify)process_unref);
    return self;
}

void host_free(Host *self)
{
    g_ptr_array_unref(self->waiting);
    attribution_free(self->attribution);
    peer_auth_free(self->peer_auth);
    processes_free(self->processes);
    flow_free(self->flow);
    secrets_free(self->secrets);
    names_free(self->names);
    usages_free(self->usages);
    g_ptr_array_unref(self->writers);
    g_hash_table_unref(self->downloads);
    g_free(self);
}

static Join with_session(const Host *self, Join join)
{
    join.session = join.action ? join.action->session : join.session ?: self->first;
    return join;
}

static Join join_of(const Host *self, const Process *process, const KernelEvent *event)
{
    return with_session(self, attribution_join(self->attribution, process, event));
}

static void release(Host *self, Process *process)
{
    g_autoptr(GPtrArray) held = g_steal_pointer(&process->held);
    EACH (const KernelEvent, event, held) {
        Join join = join_of(self, process, event);
        self->sink.joined(self->sink.data, event, &join);
    }
    g_ptr_array_remove(self->waiting, process);
}

static void note_overflows(const Host *self)
{
    if (flow_overflowed(self->flow))
        self->sink.gap(self->sink.data, NULL, "flow",
                       "secrets reached so many files, pipes or results that not all are followed");
    if (secrets_overflowed(self->secrets))
        self->sink.gap(
            self->sink.data, NULL, "flow",
            "there are so many secret files, or new names for them, that not all are followed");
    if (names_overflowed(self->names))
        self->sink.gap(
            self->sink.data, NULL, "limit",
            "there were so many connections or DNS answers that some addresses lost their names");
    if (g_hash_table_size(self->downloads) == DOWNLOADS_MAX)
        self->sink.gap(self->sink.data, NULL, "limit",
                       "so many files were downloaded that running a later one goes unnoticed");
}

void host_flush(Host *self, Micros time, UsageFunc *usage, void *data)
{
    while (self->waiting->len && ((Process *)self->waiting->pdata[0])->started < time)
        release(self, self->waiting->pdata[0]);
    names_release(self->names, time);
    note_overflows(self);
    if (usage)
        usages_flush(self->usages, usage, data);
}

void host_learn_secrets(Host *self, Json *files)
{
    secrets_learn(self->secrets, files);
}

void host_note_result(Host *self, const Action *action, const char *text)
{
    flow_note_result(self->flow, action, text);
}

GArray *host_old_processes(const Host *self, Micros before)
{
    return processes_older(self->processes, before);
}

/* A child shows which call it serves only when it executes, so its first events wait for that. */
static bool hold(Host *self, Process *process, const KernelEvent *event)
{
    if (event->kind == KERNEL_FORK && attribution_awaits(self->attribution, process)) {
        process->held = g_ptr_array_new_with_free_func((GDestroyNotify)kernel_event_free);
        g_ptr_array_add(self->waiting, process_ref(process));
    }
    if (!process->held)
        return false;
    if (event->kind == KERNEL_EXEC || event->kind == KERNEL_EXIT ||
        process->held->len == HELD_EVENTS_MAX) {
        release(self, process);
        return false;
    }
    g_ptr_array_add(process->held, kernel_event_copy(event));
    return true;
}

/* Remembers what fetching programs write. Returns whether the event runs such a file. */
static bool follow_downloads(Host *self, const Process *process, const KernelEvent *event)
{
    const Image *image = process->image;
    bool executes = event->kind == KERNEL_EXEC;
    const char *path = executes                                      ? process->output
                       : event->kind == KERNEL_OPEN && event->writes ? event->path
                                                                     : NULL;
    if (path && !g_str_has_prefix(path, "/dev/") &&
        policy_lists(self->context->policy->commands.fetch, image->name) &&
        g_hash_table_size(self->downloads) < DOWNLOADS_MAX)
        g_hash_table_add(self->downloads, g_strdup(path_leaf(path)));
    return executes &&
           g_hash_table_contains(self->downloads, path_leaf(image->script ?: image->exe)) &&
           (!image->sound || image->script);
}

static void note_behaviour(const Host *self, const Observation *seen)
{
    const KernelEvent *event = seen->event;
    Session *session = seen->join.session;
    bool connects =
        event->kind == KERNEL_CONNECT && event->address && !host_is_loopback(event->address);
    if (seen->join.action && (event->kind == KERNEL_EXEC || connects))
        anomaly_note_feature(session->anomaly, session_baseline(session),
                             connects ? "peer" : "program",
                             connects ? event->host ?: event->address : event->path);
    seen->process->has_relay |=
        event->kind == KERNEL_CONNECT && event->outside && event->outcome == OUTCOME_DONE;
    if (seen->context->contain && !seen->context->with_lsm && seen->process->has_relay &&
        seen->process->taint)
        self->sink.gap(self->sink.data, session, "unix_relay",
                       "a process with a secret has a Unix socket to the outside, which the "
                       "tracepoint back end can't close");
    if (event->kind == KERNEL_IO_URING && event->number)
        self->sink.gap(self->sink.data, session, "io_uring",
                       seen->context->with_lsm
                           ? "links were made through io_uring, which the sensor does not follow"
                           : "files or sockets were used through io_uring, which the tracepoint "
                             "back end can't follow");
}

/* A shell that the harness starts outside any call, and that then does work, was a call unheard. */
static void note_silence(const Host *self, const Observation *seen)
{
    const KernelEvent *event = seen->event;
    Process *process = seen->process;
    const Session *session = seen->join.session;
    const Process *parent = process->parent;
    if (event->kind == KERNEL_EXEC && parent && parent->own_work && process->image->shell &&
        !process->image->lone_shell && !attribution_is_busy(self->attribution))
        process->unannounced = !session->spoken || session->prompted;
    if (!process->unannounced || seen->join.action)
        return;
    const char *path = event->kind == KERNEL_UNLINK ? event->path : observation_written_path(seen);
    if ((path && path_within(path, session->objective->workspace)) || event->kind == KERNEL_SEND)
        self->sink.gap(self->sink.data, session, "hook_silent",
                       "the harness ran a command that its hook did not report");
}

static void observe(Host *self, Observation *seen)
{
    const KernelEvent *event = seen->event;
    Process *process = seen->process;
    if (event->kind == KERNEL_EXEC ||
        (event->kind == KERNEL_CREDENTIALS && event->outcome == OUTCOME_DONE)) {
        seen->gained_root = event->number == 0 && process->user != 0;
        process->user = event->number;
    }
    Access access = secrets_recognise(self->secrets, process, &seen->join, event);
    seen->secret_read = flow_apply(self->flow, process, &seen->join, event, access);
    seen->secret_refused =
        event->outcome == OUTCOME_DENIED && !access.project ? access.secret : NULL;
    seen->usage = usages_apply(self->usages, process, seen->join.session, event);
    seen->runs_download = follow_downloads(self, process, event);
    self->secret_read |= seen->secret_read != NULL;
    note_behaviour(self, seen);
    note_silence(self, seen);
    if (!memory_writers_note(self->writers, seen))
        self->sink.gap(self->sink.data, seen->join.session, "memory",
                       "so many memory files were written that some may not have been judged");
}

void host_take(Host *self, const KernelEvent *given)
{
    KernelEvent event = *given;
    if (event.kind == KERNEL_CLOSE) {
        if (!names_close(self->names, &event))
            self->sink.joined(self->sink.data, &event, &(Join){self->first});
        return;
    }
    Process *process = processes_apply(self->processes, self->context, &event);
    if (event.kind == KERNEL_EXEC)
        attribution_match(self->attribution, process);
    event.outside |= event.pid_unplaced && !processes_had(self->processes, event.number);
    bool credible = event.address && names_apply(self->names, process, &event);
    Observation seen = {self->context, &event, process, join_of(self, process, &event),
                        .name_is_credible = credible};
    if (!event.folded)
        observe(self, &seen);
    self->sink.observed(self->sink.data, &seen);

    bool opens = event.address && (event.kind == KERNEL_CONNECT || event.kind == KERNEL_ACCEPT);
    if (!(opens && names_open(self->names, &event, &seen.join)) && !hold(self, process, &event))
        self->sink.joined(self->sink.data, &event, &seen.join);
    if (event.kind == KERNEL_EXIT)
        processes_remove(self->processes, process);
}

Process *host_authenticate(Host *self, const LogEvent *event, const Session *session,
                           const char **refusal)
{
    Json *stamp = field(event->fields, STAMP);
    Process *peer = processes_find(self->processes, field_int(stamp, "pid"));
    /* One that started after the connection was made has only inherited the caller's pid. */
    if (!peer || peer->started > field_time(stamp, "connected")) {
        *refusal = "the caller is not a living process of this run";
        return NULL;
    }
    Process *principal = peer_principal(peer);
    /* A harness's MCP proxy may report calls and their results, and nothing that could be trusted.
     */
    bool reports =
        event->kind == LOG_ACTION ||
        (event->kind == LOG_INPUT &&
         name_index(source_names, field_text(event->fields, "source")) == SOURCE_MCP_RESPONSE);
    if (peer->image->proxy && reports && !peer->join.action && !peer->harness)
        principal = process_harness_above(peer) ?: peer->parent ?: peer;
    if (!session || peer_auth_allows(self->peer_auth, principal, session))
        return principal;
    *refusal = "only a session's harness, or the hook that it starts, may speak for it";
    Join join = with_session(self, peer->join);
    self->sink.forged(self->sink.data, peer, &join, event);
    return NULL;
}

void host_note_forgery(Host *self, const LogEvent *event)
{
    const Process *peer = processes_find(self->processes, field_int(event->fields, "pid"));
    Join join = with_session(self, peer ? peer->join : (Join){0});
    if (peer)
        self->sink.forged(self->sink.data, peer, &join, event);
}

bool host_prompt_was_piped(const Host *self, const Session *session, const char *text)
{
    const Process *harness = peer_auth_harness(self->peer_auth, session);
    if (!harness || !harness->image->argv[0])
        return false;

    /* A host that streams messages as JSON passes on its own user's turns. */
    g_autofree char *prompt = g_strstrip(g_strdup(text));
    bool headless = false;
    for (char **word = harness->image->argv + 1; *word; word++) {
        bool streams = streq(*word, "--input-format=stream-json") ||
                       (streq(*word, "--input-format") && streq(word[1], "stream-json"));
        if (streams || strstr(*word, prompt))
            return false;
        headless |= is_one_of(*word, "-p --print --prompt exec");
    }
    return headless;
}

const Process *host_process(const Host *self, guint32 pid)
{
    return processes_find(self->processes, pid);
}

GPtrArray *host_memory_writers(const Host *self)
{
    return self->writers;
}

bool host_is_deserted(const Host *self)
{
    return processes_count(self->processes) == 0;
}

bool host_saw_secret_read(const Host *self)
{
    return self->secret_read;
}

bool host_finds_secret_in(const Host *self, FileId file)
{
    return flow_reached(self->flow, file);
}

GPtrArray *host_expected_addresses(const Host *self, const Session *session)
{
    GPtrArray *addresses = g_ptr_array_new_with_free_func(g_free);
    const GPtrArray *lists[] = {self->context->destinations,
                                objective_profile(session->objective)->destinations,
                                request_hosts(session->request)};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        EACH (const char, host, lists[i])
            if (g_hostname_is_ip_address(host) && objective_expects_host(session->objective, host))
                g_ptr_array_add(addresses, g_strdup(host));
    names_add_expected(self->names, session->objective, addresses);
    return addresses;
}

void host_bind(Host *self, Process *principal, Session *session)
{
    peer_auth_bind(self->peer_auth, principal, session);
}

void host_open_action(Host *self, Action *action)
{
    attribution_open(self->attribution, action);
}

void host_close_actions(Host *self, const Session *session, Micros now)
{
    attribution_close_all(self->attribution, session, now);
}
