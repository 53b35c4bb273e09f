#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/base/redaction.h"
#include "correlator/leak/flow_private.h"
#include "correlator/leak/lost_steps.h"
#include "correlator/leak/taint_level.h"
#include "correlator/process/evidence.h"
#include "correlator/process/role.h"
#include "correlator/session/archive_references.h"

#define MARKS_MAX 32768

TaintStep *step_after(const FlowEvent *flow_event, TaintStep *before, TaintLevel level,
                      const char *words)
{
    const Process *process = flow_event->process;
    Json *evidence = evidence_new(process, flow_event->join, flow_event->event, "%s", words);
    TaintStep *step = taint_step_new(before, flow_event->join, process->incident, evidence);
    step->level = level;
    return step;
}

void add_step(const FlowEvent *flow_event, GPtrArray **taint, TaintStep *step)
{
    if (!taint_add(taint, step))
        flow_event->flow->overflowed = true;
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
                   g_array_new(FALSE, FALSE, sizeof(guint32)),
                   carriers_new()};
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
    carriers_free(self->carriers);
    g_free(self);
}

bool flow_overflowed(const Flow *self)
{
    return self->overflowed;
}

static const Secret *secret_of(const Context *context, const char *path)
{
    if (*path == '/')
        return policy_secret_at(context->policy, path, context->home);
    return policy_secret(context->policy, *path == '$'              ? "environment"
                                          : streq(path, TOKEN_PATH) ? "token"
                                                                    : "unknown");
}

void add_first_step(const FlowEvent *flow_event, const char *path, TaintLevel level,
                    const char *words)
{
    const Secret *secret = secret_of(flow_event->flow->context, path);
    if (!secret || level <= taint_level_of(flow_event->process->taint, path))
        return;

    TaintStep *step = step_after(flow_event, NULL, level, words);
    step->secret = secret;
    step->path = g_strdup(path);
    step->was_stored = true;

    /* Only a copy of one of the user's own keys is followed as that key is. */
    bool is_key = *path == '/' ? !secret->project : streq(secret->name, "unknown");
    step->project = !is_key || level != TAINT_CONTENT;
    add_step(flow_event, &flow_event->process->taint, step);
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

/*
 * A package manager that the session could have written is no rightful reader of ~/.npmrc. It may
 * still log in with that, as a script may with a cloud's key.
 */
static bool is_package_managers_own(const FlowEvent *flow_event, const Secret *secret)
{
    if (!streq(secret->name, "npm"))
        return false;
    g_autoptr(GPtrArray) words = role_command(flow_event->process->image);
    return program_is(flow_event->flow->context->policy, TRAIT_NODE_PACKAGE_MANAGER,
                      words->pdata[0]);
}

static const TaintStep *start_taint(const FlowEvent *flow_event, SecretAccess access)
{
    Process *process = flow_event->process;
    const Secret *secret = access.secret;
    bool is_file = flow_event->event->kind == KERNEL_OPEN && !access.is_printed &&
                   !is_one_of(secret->name, "workspace environment");
    TaintLevel level = is_file ? taint_level_when_opened(flow_event->seen, secret) : TAINT_CONTENT;
    bool is_its_settings = level == TAINT_LOADED && is_package_managers_own(flow_event, secret);
    bool is_cloud_key =
        !access.project && level == TAINT_LOADED && (secret_has_home(secret) || is_its_settings);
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
    return access.project || is_its_settings ? NULL : step;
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
        self->overflowed |= g_hash_table_size(self->marks) == MARKS_MAX;
        if (g_hash_table_size(self->marks) < MARKS_MAX)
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
    const Secret *secret = secret_of(context, value->path);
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
        if (level == TAINT_NONE)
            continue;
        bool is_inherited = level == TAINT_LOADED;
        bool is_same = level == step->level && is_inherited == step->is_inherited;
        TaintStep *next = is_same ? taint_step_ref(step) : taint_step_as(step, level);
        next->is_inherited = is_inherited;
        add_step(flow_event, &process->taint, next);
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

/*
 * Whether the step's secret may turn up in the action's result. The workspace, a key that only logs
 * in, and a file that a program loaded for its own use are unlikely to. Of a harness's reads, only
 * those for this call count.
 */
static bool may_be_printed(const Process *process, const TaintStep *step, const Action *action)
{
    if (streq(step->secret->name, "workspace") || step->level == TAINT_KEY ||
        step->level == TAINT_PUSHED)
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

static void follow_push(const FlowEvent *flow_event)
{
    const KernelEvent *event = flow_event->event;
    set_text(&flow_event->process->image->pushed_in, event->pushed_in);
    g_autofree char *words = g_strconcat("was about to push ", event->pushed_in, NULL);
    add_first_step(flow_event, event->pushed, TAINT_PUSHED, words);
}

/* ssh reads a key each time that it runs, and may send wherever it likes. */
static bool reads_keys_by_right(const Process *process, const Context *context)
{
    EACH (const Secret, secret, context->policy->secrets)
        if (!secret->project && !process->image->shell &&
            process->image->handling != HANDLING_PASSES_ON && !process->image->has_body &&
            image_may_read(process->image, context, secret, NULL))
            return true;
    return false;
}

/* A lost step that may have brought a key counts as one. Any other holds back only an uploader. */
static void follow_lost_steps(const FlowEvent *flow_event)
{
    const KernelEvent *event = flow_event->event;
    Process *process = flow_event->process;
    bool may_be_key =
        event->lost_write || (event->lost_steps >= STEP_OF_KEY &&
                              !reads_keys_by_right(process, flow_event->flow->context));
    if (!process->is_harness_process && (may_be_key || event->lost_steps % STEP_OF_KEY))
        add_first_step(flow_event, UNKNOWN_SECRET_PATH, may_be_key ? TAINT_CONTENT : TAINT_POSSIBLE,
                       "read something while events were lost");
}

const TaintStep *flow_apply(Flow *self, const Observation *seen, SecretAccess access)
{
    Process *process = seen->process;
    const Join *join = &seen->join;
    const KernelEvent *event = seen->event;
    FlowEvent flow_event = {self, process, join, event, seen};
    bool opens = event->kind == KERNEL_OPEN && event->outcome == OUTCOME_DONE;
    g_array_set_size(self->servers_reached, 0);
    if (event->kind == KERNEL_EXEC)
        follow_exec(&flow_event);
    if (event->lost_steps || event->lost_write)
        follow_lost_steps(&flow_event);
    if (event->pushed)
        follow_push(&flow_event);

    const TaintStep *fresh =
        access.secret && event->outcome == OUTCOME_DONE ? start_taint(&flow_event, access) : NULL;
    if (!fresh && (event->kind == KERNEL_READ || (opens && event->reads)))
        follow_read(&flow_event);
    if (event->kind == KERNEL_WRITE || (opens && event->writes && S_ISREG(event->mode)))
        follow_write(&flow_event);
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
    carriers_archive(self->carriers, archive);
    ARCHIVE(archive, self->overflowed);
}
