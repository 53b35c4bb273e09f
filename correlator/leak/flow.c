#include "correlator/leak/flow.h"

#include <netinet/in.h>
#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/base/redaction.h"
#include "correlator/leak/taint_level.h"
#include "correlator/process/evidence.h"
#include "correlator/session/archive_references.h"

/*
 * Tainted files and pipes are kept in two tables of this size. When the young one is full, the old
 * one is dropped, and the young one takes its place.
 */
#define GENERATION_OBJECTS 32768

struct Flow {
    const Context *context;
    const Contents *contents;
    const Processes *processes;
    GHashTable *young, *old; /* FileId → taint */
    bool overflowed;
    GHashTable *exposed;   /* an Action that has no result yet → taint */
    GHashTable *marks;     /* a redacted value → taint */
    GHashTable *listeners; /* port → Process */
    GArray *servers_reached;
};

/* One event on its way through the flow. */
typedef struct {
    Flow *flow;
    Process *process;
    const Join *join;
    const KernelEvent *event;
} FlowEvent;

static TaintStep *step_after(const FlowEvent *flow_event, TaintStep *before, TaintLevel level,
                             const char *words)
{
    const Process *process = flow_event->process;
    Json *evidence = evidence_new(process, flow_event->join, flow_event->event, "%s", words);
    TaintStep *step = taint_step_new(before, flow_event->join, process->incident, evidence);
    step->level = level;
    return step;
}

static void add_step(const FlowEvent *flow_event, GPtrArray **taint, TaintStep *step)
{
    if (!taint_add(taint, step))
        flow_event->flow->overflowed = true;
}

static GHashTable *objects_new(void)
{
    return g_hash_table_new_full(file_id_hash, file_id_equal, g_free,
                                 (GDestroyNotify)g_ptr_array_unref);
}

Flow *flow_new(const Context *context, const Contents *contents, const Processes *processes)
{
    Flow *self = g_new(Flow, 1);
    *self = (Flow){context,
                   contents,
                   processes,
                   objects_new(),
                   objects_new(),
                   false,
                   g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
                   g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
                   g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)process_unref),
                   g_array_new(FALSE, FALSE, sizeof(guint32))};
    return self;
}

void flow_free(Flow *self)
{
    g_hash_table_unref(self->young);
    g_hash_table_unref(self->old);
    g_hash_table_unref(self->exposed);
    g_hash_table_unref(self->marks);
    g_hash_table_unref(self->listeners);
    g_array_unref(self->servers_reached);
    g_free(self);
}

bool flow_overflowed(const Flow *self)
{
    return self->overflowed;
}

static GPtrArray *taint_of(const Flow *self, const FileId *id)
{
    return g_hash_table_lookup(self->young, id) ?: g_hash_table_lookup(self->old, id);
}

bool flow_reached(const Flow *self, FileId file)
{
    return taint_of(self, &file) != NULL;
}

static void store_taint(Flow *self, const FileId *id, GPtrArray *taint)
{
    if (g_hash_table_size(self->young) >= GENERATION_OBJECTS) {
        self->overflowed |= g_hash_table_size(self->old) > 0;
        g_hash_table_unref(self->old);
        self->old = self->young;
        self->young = objects_new();
    }
    g_hash_table_insert(self->young, g_memdup2(id, sizeof *id), taint);
}

/*
 * Passes a secret on to the taint `to`, and returns whether that has changed. A pass through a file
 * becomes a line of evidence; one through a pipe does not.
 */
static bool pass_step(const FlowEvent *flow_event, TaintStep *step, TaintLevel level,
                      GPtrArray **to, const char *verb)
{
    const Context *context = flow_event->flow->context;
    const char *path = S_ISREG(flow_event->event->mode) ? flow_event->event->path : NULL;
    if (level <= taint_level_of(*to, step->path) ||
        (step->project && path &&
         path_matches_any(path, context->policy->places.derived, context->home)))
        return false;

    g_autofree char *name = path ? path_for_display(path, context->home) : NULL;
    g_autofree char *words = name ? g_strconcat(verb, " ", name, NULL) : NULL;
    add_step(flow_event, to,
             words ? step_after(flow_event, step, level, words) : taint_step_as(step, level));
    return true;
}

static void follow_read(const FlowEvent *flow_event)
{
    const KernelEvent *event = flow_event->event;
    const GPtrArray *taint = taint_of(flow_event->flow, &event->file);
    Process *process = flow_event->process;
    /*
     * The harness is never tainted, since it reads all that its tools print. The gate judges what
     * the model then does with the text.
     */
    if (!taint || process->is_harness_process)
        return;
    EACH (TaintStep, step, taint)
        pass_step(flow_event, step,
                  taint_level_when_read(process, step, S_ISREG(event->mode) ? event->path : NULL),
                  &process->taint, "read");
}

/*
 * cp writes one file for each that it reads. So once it has opened the copy of a project's secret,
 * the files that it copies next must not inherit the taint.
 */
static void forget_what_was_copied(Process *process)
{
    for (guint i = process->taint->len; i-- > 0;) {
        const TaintStep *step = process->taint->pdata[i];
        if (step->project && step->level == TAINT_CONTENT)
            g_ptr_array_remove_index(process->taint, i);
    }
}

static void follow_write(const FlowEvent *flow_event)
{
    const KernelEvent *event = flow_event->event;
    Process *process = flow_event->process;
    bool is_file = S_ISREG(event->mode);
    /* The files that git writes during a push are its own bookkeeping, and do not get the taint. */
    if (!process->taint || process->is_harness_process || (is_file && process->image->pushes))
        return;

    bool is_kept = is_file && !objective_is_scratch(session_objective(flow_event->join->session),
                                                    event->path ?: "");
    GPtrArray *known = taint_of(flow_event->flow, &event->file);
    g_autoptr(GPtrArray) taint = known ? g_ptr_array_ref(known) : NULL;
    bool changed = false;
    EACH (TaintStep, step, process->taint)
        changed |= pass_step(flow_event, step, taint_level_when_written(process, step, is_kept),
                             &taint, "wrote");
    if (!changed)
        return;

    store_taint(flow_event->flow, &event->file, g_steal_pointer(&taint));
    if (is_file && event->kind == KERNEL_OPEN && process->image->handling == HANDLING_COPIES)
        forget_what_was_copied(process);
}

static char *describe_read(const FlowEvent *flow_event, SecretAccess access)
{
    const KernelEvent *event = flow_event->event;
    g_autofree char *name = path_for_display(access.path, flow_event->flow->context->home);
    if (streq(access.secret->name, "workspace"))
        return g_strconcat(flow_event->process->image->pushes ? "began to push " : "packed up ",
                           name, NULL);
    if (event->kind == KERNEL_OPEN && !streq(event->path, access.path))
        return g_strdup_printf("read %s by the name %s", name, event->path);
    return g_strconcat("read ", name, NULL);
}

static const TaintStep *start_taint(const FlowEvent *flow_event, SecretAccess access)
{
    Process *process = flow_event->process;
    const Secret *secret = access.secret;
    bool is_file = flow_event->event->kind == KERNEL_OPEN && !access.is_printed &&
                   !is_one_of(secret->name, "workspace environment");
    const Policy *policy = flow_event->flow->context->policy;
    TaintLevel level =
        is_file ? taint_level_when_opened(policy, process, secret, flow_event->event->path)
                : TAINT_CONTENT;
    bool is_cloud_key = !access.project && level == TAINT_LOADED && secret_has_home(secret);
    if (!access.project && !is_cloud_key)
        level = TAINT_CONTENT;
    if (level < taint_level_of(process->taint, access.path))
        return NULL;

    g_autofree char *words = describe_read(flow_event, access);
    TaintStep *step = step_after(flow_event, NULL, level, words);
    step->secret = secret;
    step->path = g_strdup(access.path);
    step->project = access.project;
    step->is_cloud_key = is_cloud_key;
    add_step(flow_event, &process->taint, step);
    return access.project ? NULL : step;
}

/*
 * This is needed only for secrets whose files the daemon has not read. For the others, `contents`
 * says exactly which values are credentials.
 */
void flow_note_result(Flow *self, const Action *action, const char *text)
{
    const GPtrArray *exposed = g_hash_table_lookup(self->exposed, action);
    g_autoptr(GPtrArray) unknown = NULL;
    for (guint i = 0; exposed && i < exposed->len; i++)
        if (!contents_of(self->contents, ((TaintStep *)exposed->pdata[i])->path))
            taint_add(&unknown, taint_step_ref(exposed->pdata[i]));

    for (guint64 mark; unknown && (mark = redaction_next_mark(&text));) {
        self->overflowed |= g_hash_table_size(self->marks) == GENERATION_OBJECTS;
        if (g_hash_table_size(self->marks) < GENERATION_OBJECTS)
            g_hash_table_insert(self->marks, GSIZE_TO_POINTER(mark), g_ptr_array_ref(unknown));
    }
    g_hash_table_remove(self->exposed, action);
}

/* The step by which the process had the secret with that path before its exec, or NULL. */
static TaintStep *step_for_path(const GPtrArray *before_exec, const char *path)
{
    for (guint i = 0; before_exec && i < before_exec->len; i++)
        if (streq(((TaintStep *)before_exec->pdata[i])->path, path))
            return before_exec->pdata[i];
    return NULL;
}

static void take_value(const FlowEvent *flow_event, const KnownValue *value, TaintLevel level,
                       const GPtrArray *before_exec)
{
    const Context *context = flow_event->flow->context;
    Process *process = flow_event->process;
    const Secret *secret = *value->path == '$'
                               ? policy_secret(context->policy, "environment")
                               : policy_secret_at(context->policy, value->path, context->home);
    TaintStep *earlier = step_for_path(before_exec, value->path);
    bool keeps_full_taint = earlier && !earlier->project && !earlier->is_cloud_key;
    TaintLevel known = taint_level_of(process->taint, value->path);
    if (!secret || keeps_full_taint || level <= known)
        return;

    g_autofree char *name = path_for_display(value->path, context->home);
    g_autofree char *words = g_strdup_printf("was given a value of %s as an argument", name);
    TaintStep *step = step_after(flow_event, earlier, level, words);
    step->secret = secret;
    set_text(&step->path, value->path);
    step->project = true;
    step->is_cloud_key = false;
    add_step(flow_event, &process->taint, step);
}

static void take_mark(const FlowEvent *flow_event, guint64 mark, TaintLevel level,
                      const GPtrArray *before_exec)
{
    const KnownValue *value = contents_value(flow_event->flow->contents, mark);
    const GPtrArray *taint = g_hash_table_lookup(flow_event->flow->marks, GSIZE_TO_POINTER(mark));
    Process *process = flow_event->process;
    if (value)
        take_value(flow_event, value, level, before_exec);
    else if (taint)
        EACH (TaintStep, step, taint)
            if (level > taint_level_of(process->taint, step->path))
                add_step(flow_event, &process->taint,
                         step_after(flow_event, step, step->project ? level : TAINT_CONTENT,
                                    "was given its content as an argument"));
}

static void follow_exec(const FlowEvent *flow_event)
{
    Process *process = flow_event->process;
    g_autoptr(GPtrArray) before = g_steal_pointer(&process->taint);
    for (guint i = 0; before && i < before->len; i++) {
        TaintStep *step = before->pdata[i];
        TaintLevel level = taint_level_after_exec(process, step, flow_event->flow->context->policy);
        if (level != TAINT_NONE)
            add_step(flow_event, &process->taint,
                     level == step->level ? taint_step_ref(step) : taint_step_as(step, level));
    }

    char **argv = process->image->argv;
    for (guint i = 0; argv[i]; i++) {
        const char *at = argv[i];
        for (guint64 mark; (mark = redaction_next_mark(&at));)
            take_mark(flow_event, mark, taint_level_when_given(process, i, at), before);
    }
    if (process->returns_workspace)
        taint_drop(process->taint, session_objective(flow_event->join->session)->workspace);
}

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
static void follow_loopback(const FlowEvent *flow_event)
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

    /* Any of the workers that it has forked may be the one to take the connection. */
    g_autoptr(GPtrArray) family = processes_forked_by(flow->processes, server);
    EACH (Process, member, family)
        if (member != flow_event->process)
            taint_server(flow_event, member);
}

/*
 * Whether the step's secret may turn up in the action's result. The workspace, a key that only logs
 * in, and a file that a program loaded for its own use are unlikely to. Of a harness's reads, only
 * those for this call count.
 */
static bool may_be_printed(const Process *process, const TaintStep *step, const Action *action)
{
    if (streq(step->secret->name, "workspace") || step->level == TAINT_KEY)
        return false;
    if (process->is_harness_process)
        return step->join.action == action;
    return step->level != TAINT_LOADED || step->is_cloud_key;
}

/* Records on the action that its result may hold a secret, which the gate takes into account. */
static void note_exposure(const FlowEvent *flow_event)
{
    Action *action = flow_event->join->action;
    GPtrArray *known = g_hash_table_lookup(flow_event->flow->exposed, action);
    GPtrArray *taint = known;
    EACH (TaintStep, step, flow_event->process->taint) {
        if (!may_be_printed(flow_event->process, step, action))
            continue;
        action->exposure = MAX(action->exposure,
                               step->is_cloud_key || (step->project && !step->secret->reveals->len)
                                   ? EXPOSURE_PROJECT
                                   : EXPOSURE_SECRET);
        if (!action->answered && !taint_level_of(taint, step->path))
            add_step(flow_event, &taint, taint_step_ref(step));
    }
    if (taint && !known)
        g_hash_table_insert(flow_event->flow->exposed, action, taint);
}

const TaintStep *flow_apply(Flow *self, Process *process, const Join *join,
                            const KernelEvent *event, SecretAccess access)
{
    FlowEvent flow_event = {self, process, join, event};
    bool opens = event->kind == KERNEL_OPEN && event->outcome == OUTCOME_DONE;
    g_array_set_size(self->servers_reached, 0);
    if (event->kind == KERNEL_EXEC)
        follow_exec(&flow_event);

    const TaintStep *fresh =
        access.secret && event->outcome == OUTCOME_DONE ? start_taint(&flow_event, access) : NULL;
    if (!fresh && (event->kind == KERNEL_READ || (opens && event->reads)))
        follow_read(&flow_event);
    if (event->kind == KERNEL_WRITE || (opens && event->writes && S_ISREG(event->mode)))
        follow_write(&flow_event);
    process->has_opened |= opens;
    if (event->address)
        follow_loopback(&flow_event);
    if (join->action && process->taint)
        note_exposure(&flow_event);
    return fresh;
}

static void archive_object(Archive *archive, void **id, void **taint)
{
    file_id_archive_key(archive, id);
    taint_archive(archive, (GPtrArray **)taint);
}

static void archive_exposed(Archive *archive, void **action, void **taint)
{
    *action = archive_action(archive, *action);
    taint_archive(archive, (GPtrArray **)taint);
}

static void archive_mark(Archive *archive, void **mark, void **taint)
{
    archive_number_key(archive, mark);
    taint_archive(archive, (GPtrArray **)taint);
}

void flow_archive(Flow *self, Archive *archive)
{
    archive_table(archive, self->young, archive_object);
    archive_table(archive, self->old, archive_object);
    archive_table(archive, self->exposed, archive_exposed);
    archive_table(archive, self->marks, archive_mark);
    archive_table(archive, self->listeners, process_archive_entry);
    ARCHIVE(archive, self->overflowed);
}
