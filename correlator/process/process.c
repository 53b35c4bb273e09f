#include "correlator/process/process.h"

#include "correlator/base/paths.h"
#include "correlator/process/role.h"

#define ENDED_REMEMBERED 256
#define CONTAINER_DIGITS 64
#define POD_BYTES 36

struct Processes {
    GHashTable *living; /* pid → Process */
    guint64 made;
    guint32 ended[ENDED_REMEMBERED]; /* a ring; they may linger as zombies */
    guint ended_count;
};

/*
 * A reference count of our own lets a long chain of ancestors be freed in a loop, not by recursion.
 */
typedef struct {
    Process process;
    guint references;
} Counted;

Relay *relay_new(guint64 socket, const char *path, bool is_resolver)
{
    return g_memdup2(&(Relay){socket, g_strdup(path), is_resolver}, sizeof(Relay));
}

static void relay_free(void *relay)
{
    g_free(((Relay *)relay)->path);
    g_free(relay);
}

GPtrArray *process_relays_new(void)
{
    return g_ptr_array_new_with_free_func(relay_free);
}

static void archive_relay(Archive *archive, void **item)
{
    if (archive->loading)
        *item = g_new0(Relay, 1);

    Relay *relay = *item;
    ARCHIVE(archive, relay->socket);
    archive_text(archive, &relay->path);
    ARCHIVE(archive, relay->is_resolver);
}

static void archive_relays(Archive *archive, GPtrArray **relays)
{
    if (!archive_number(archive, *relays != NULL))
        return;
    *relays = *relays ?: process_relays_new();
    archive_array(archive, *relays, archive_relay);
}

Process *process_ref(Process *self)
{
    ((Counted *)self)->references++;
    return self;
}

void process_unref(Process *self)
{
    while (self && --((Counted *)self)->references == 0) {
        Process *parent = self->parent;
        g_clear_pointer(&self->image, image_unref);
        g_free(self->output);
        g_clear_pointer(&self->container, g_ref_string_release);
        g_clear_pointer(&self->pod, g_ref_string_release);
        g_clear_pointer(&self->held, g_ptr_array_unref);
        g_clear_pointer(&self->taint, g_ptr_array_unref);
        g_clear_pointer(&self->relays, g_ptr_array_unref);
        g_clear_pointer(&self->unexplained_read, taint_step_unref);
        g_free(self);
        self = parent;
    }
}

static void *process_create(void)
{
    return process_ref(g_malloc0(sizeof(Counted)));
}

static void *process_acquire(void *process)
{
    return process_ref(process);
}

static void archive_shared_text(Archive *archive, char **shared)
{
    g_autofree char *text = g_strdup(*shared);
    archive_text(archive, &text);
    if (archive->loading && text)
        *shared = g_ref_string_new(text);
}

void process_archive(Archive *archive, Process **process)
{
    if (!archive_shared(archive, (void **)process, process_create, process_acquire))
        return;

    Process *self = *process;
    image_archive(archive, &self->image);
    process_archive(archive, &self->parent);
    usage_archive(archive, &self->usage);
    taint_archive(archive, &self->taint);
    taint_step_archive(archive, &self->unexplained_read);
    archive_relays(archive, &self->relays);
    join_archive(archive, &self->join);
    spending_archive(archive, &self->spent);
    spending_archive(archive, &self->of_children);
    archive_text(archive, &self->output);
    archive_shared_text(archive, &self->container);
    archive_shared_text(archive, &self->pod);

    ARCHIVE(archive, self->pid);
    ARCHIVE(archive, self->serial);
    ARCHIVE(archive, self->started);
    ARCHIVE(archive, self->skips_ancestors);
    ARCHIVE(archive, self->exited);
    ARCHIVE(archive, self->execs);
    ARCHIVE(archive, self->began_as_lone_shell);
    ARCHIVE(archive, self->runs_itself_again);
    ARCHIVE(archive, self->files_packed);
    ARCHIVE(archive, self->returns_workspace);
    ARCHIVE(archive, self->user);
    ARCHIVE(archive, self->elevated);
    ARCHIVE(archive, self->installing);
    ARCHIVE(archive, self->cloning);
    ARCHIVE(archive, self->unannounced);
    ARCHIVE(archive, self->by_user);
    ARCHIVE(archive, self->awaits_hook_call);
    ARCHIVE(archive, self->steps);
    ARCHIVE(archive, self->was_cut_off);
    ARCHIVE(archive, self->under_install);
    ARCHIVE(archive, self->under_install_script);
    ARCHIVE(archive, self->under_builder);
    ARCHIVE(archive, self->asked_resolver);
    ARCHIVE(archive, self->joined_for_life);
    ARCHIVE(archive, self->is_action_root);
    ARCHIVE(archive, self->reports_for_session);
    ARCHIVE(archive, self->reached_daemon);
    ARCHIVE(archive, self->is_harness_process);
    ARCHIVE(archive, self->incident);
}

Process *process_harness_above(const Process *self)
{
    Process *above = self->parent;
    while (above && !above->reports_for_session)
        above = above->parent;
    return above;
}

bool process_is_harness_or_its_git(const Process *self)
{
    while (self && !self->is_harness_process && self->image->unmodified &&
           g_str_has_prefix(self->image->name, "git"))
        self = self->parent;
    return self && self->is_harness_process;
}

Processes *processes_new(void)
{
    Processes *self = g_new0(Processes, 1);
    self->living = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)process_unref);
    return self;
}

void processes_free(Processes *self)
{
    g_hash_table_unref(self->living);
    g_free(self);
}

Process *processes_find(const Processes *self, guint32 pid)
{
    return g_hash_table_lookup(self->living, GUINT_TO_POINTER(pid));
}

/* A process that forks and exits in a loop would otherwise keep all its ancestors in memory. */
static void forget_ended_ancestors(Process *process)
{
    while (process->parent && process->parent->exited && !process->parent->reports_for_session) {
        Process *ended = process->parent;
        process->parent = ended->parent ? process_ref(ended->parent) : NULL;
        process->skips_ancestors = true;
        process_unref(ended);
    }
}

static Process *add(Processes *self, const KernelEvent *event, Process *parent)
{
    Process *process = process_create();
    process->pid = event->pid;
    process->incident = process->serial = ++self->made;
    process->started = event->started ?: event->time;
    process->image = parent ? image_ref(parent->image) : image_unknown();
    if (parent) {
        forget_ended_ancestors(parent);
        process->parent = process_ref(parent);
        process->join = parent->join;
        process->joined_for_life = parent->joined_for_life;
        process->user = parent->user;
        process->elevated = parent->elevated;
        process->installing = parent->installing;
        process->cloning = parent->cloning;
        process->unannounced = parent->unannounced;
        process->by_user = parent->by_user;
        process->steps = parent->steps;
        process->under_install = parent->under_install;
        process->under_install_script = parent->under_install_script;
        process->under_builder = parent->under_builder;
        process->asked_resolver = parent->asked_resolver;
        process->was_cut_off = parent->was_cut_off;
        if (parent->relays && !parent->is_harness_process)
            process->relays = g_ptr_array_ref(parent->relays);
        process->container = parent->container ? g_ref_string_acquire(parent->container) : NULL;
        process->pod = parent->pod ? g_ref_string_acquire(parent->pod) : NULL;
        if (!parent->reports_for_session && parent->parent)
            process->incident = parent->incident;
        if (parent->taint && !parent->is_harness_process)
            process->taint = taint_copy(parent->taint);
    }
    Process *namesake = processes_find(self, event->pid);
    if (namesake) /* its exit was lost */
        namesake->exited = true;
    if (namesake && namesake->usage)
        namesake->usage->living--;
    g_hash_table_insert(self->living, GUINT_TO_POINTER(event->pid), process);
    return process;
}

/*
 * Whether the exec starts a dependency's install script. A package manager runs such a script in
 * the package's folder, and the project's own scripts in the project's.
 */
static bool starts_install_script(const Process *process, const Context *context,
                                  const KernelEvent *exec)
{
    const Image *image = process->image;
    if (!process->under_install || image->installs || !(image->scripted || image->inline_code) ||
        !exec->cwd)
        return false;
    return strstr(exec->cwd, "/node_modules/") || !path_within(exec->cwd, context->cwd);
}

/*
 * Whether a harness starts a copy of itself from its own folder, as Codex starts its background
 * server from ~/.codex. It may have made that copy just now, so the file's age tells nothing.
 */
static bool is_harness_own_copy(const Process *process, const Image *before, const Context *context)
{
    const Image *image = process->image;
    const char *in_home = path_after_home(image->exe, context->home);
    if (!in_home || !streq(before->name, image->name))
        return false;

    const Process *parent = process->parent;
    bool is_started_by_harness = image_is_known_harness(before, context) ||
                                 (parent && parent->is_harness_process && parent->image == before);
    g_autofree char *own_folder = g_strconcat("/.", image->name, NULL);
    return is_started_by_harness && path_within(in_home, own_folder);
}

static void take_exec(Process *process, const Context *context, const KernelEvent *event)
{
    const Policy *policy = context->policy;
    Image *before = process->image;
    Image *image = process->image = image_new(context, event);
    role_find(image, policy);
    process->runs_itself_again = file_id_equal(&before->file, &image->file) ||
                                 image_has_trait(before, policy, TRAIT_CONTAINER_RUNTIME);
    /*
     * A container runtime such as runc executes a sealed copy of itself from memory. That copy is
     * still the same program.
     */
    if (event->deleted && process->runs_itself_again) {
        set_text(&image->name, before->name);
        image->unmodified = before->unmodified;
    }
    bool is_harness =
        image_is_known_harness(image, context) || is_harness_own_copy(process, before, context);
    image_unref(before);
    process->reports_for_session = false;
    process->is_harness_process = !process->join.action && is_harness;
    process->elevated |= event->uid == 0 && process->user != 0;
    process->installing |= event->uid == 0 && image_has_trait(image, policy, TRAIT_INSTALLER);
    process->cloning |= image->clones;
    process->under_install_script |= starts_install_script(process, context, event);
    process->under_install |= image->installs;
    process->under_builder |= program_is(policy, TRAIT_BUILDER, image->name);
    process->was_cut_off = false;

    /* Sockets to relays are nearly always close-on-exec, so the new program starts with none. */
    g_clear_pointer(&process->relays, g_ptr_array_unref);
    process->files_packed = 0;
    process->returns_workspace = false;
    if (process->execs++ == 0)
        process->began_as_lone_shell = image->lone_shell;
}

static void take_open(Process *process, const Context *context, const KernelEvent *event)
{
    bool entered = process->image->entered;
    image_note_open(process->image, context, event);
    if (entered != process->image->entered)
        process->is_harness_process |=
            !process->join.action && image_is_known_harness(process->image, context);
    if (event->writes && process->execs == 0)
        set_text(&process->output, event->path);
}

/* Runtimes name a cgroup after its container, and Kubernetes the one above after its pod. */
static void take_cgroup(Process *process, const char *path)
{
    for (const char *at = path; *at; at += MAX(strspn(at, "0123456789abcdef"), 1)) {
        const char *pod = g_str_has_prefix(at, "pod") ? at + 3 : NULL;
        if (pod && strspn(pod, "0123456789abcdef-_") == POD_BYTES) {
            g_clear_pointer(&process->pod, g_ref_string_release);
            process->pod = g_strdelimit(g_ref_string_new_len(pod, POD_BYTES), "_", '-');
        } else if (strspn(at, "0123456789abcdef") == CONTAINER_DIGITS) {
            g_clear_pointer(&process->container, g_ref_string_release);
            process->container = g_ref_string_new_len(at, CONTAINER_DIGITS);
        }
    }
}

Process *processes_apply(Processes *self, const Context *context, const KernelEvent *event)
{
    Process *process = event->kind == KERNEL_FORK ? NULL : processes_find(self, event->pid);
    if (!process) {
        process = add(self, event,
                      event->kind == KERNEL_FORK ? processes_find(self, event->parent) : NULL);
        process->user = process->parent ? process->user : context->uid;
    }
    if (event->kind == KERNEL_EXEC)
        take_exec(process, context, event);
    else if (event->kind == KERNEL_OPEN && !event->folded && event->outcome == OUTCOME_DONE)
        take_open(process, context, event);
    else if (event->kind == KERNEL_CGROUP && event->path)
        take_cgroup(process, event->path);
    return process;
}

guint processes_count(const Processes *self)
{
    return g_hash_table_size(self->living);
}

bool processes_had(const Processes *self, guint32 pid)
{
    for (guint i = 0; i < ENDED_REMEMBERED; i++)
        if (self->ended[i] == pid)
            return true;
    return processes_find(self, pid) != NULL;
}

GArray *processes_older(const Processes *self, Micros time)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(guint32));
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->living);
    for (Process *process; g_hash_table_iter_next(&each, NULL, (void **)&process);)
        if (process->started < time)
            g_array_append_val(pids, process->pid);
    return pids;
}

static int oldest_first(const void *a, const void *b)
{
    guint64 one = (*(Process *const *)a)->serial;
    guint64 other = (*(Process *const *)b)->serial;
    return (one > other) - (one < other);
}

GPtrArray *processes_forked_by(const Processes *self, Process *process)
{
    GPtrArray *family = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->living);
    for (Process *other; g_hash_table_iter_next(&each, NULL, (void **)&other);)
        if (other == process || (other->image == process->image && other->serial > process->serial))
            g_ptr_array_add(family, other);
    g_ptr_array_sort(family, oldest_first);
    return family;
}

void processes_remove(Processes *self, Process *process)
{
    process->exited = true;
    self->ended[self->ended_count++ % ENDED_REMEMBERED] = process->pid;
    g_clear_pointer(&process->taint, g_ptr_array_unref);
    g_hash_table_remove(self->living, GUINT_TO_POINTER(process->pid));
}

void process_archive_entry(Archive *archive, void **number, void **process)
{
    archive_number_key(archive, number);
    process_archive(archive, (Process **)process);
}

void processes_archive(Processes *self, Archive *archive)
{
    archive_table(archive, self->living, process_archive_entry);
    ARCHIVE(archive, self->made);
    ARCHIVE(archive, self->ended_count);
    for (guint i = 0; i < MIN(self->ended_count, ENDED_REMEMBERED); i++)
        ARCHIVE(archive, self->ended[i]);
}

bool process_helps_git_log_in(const Process *self, const char *requests)
{
    bool is_asked = false;
    EACH_BELOW_HARNESS (each, self) {
        const Image *image = each->image;
        if (image->repository && g_str_has_prefix(image->name, "git-remote-"))
            return is_asked;
        is_asked |=
            image->argv[0] && is_one_of(image->argv[g_strv_length(image->argv) - 1], requests);
    }
    return false;
}
