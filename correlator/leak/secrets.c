#include "correlator/leak/secrets.h"

#include <sys/mount.h>
#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/session/session.h"

#define IDENTITIES_MAX 4096
#define ALIASES_MAX 512
#define CLONES_MAX 4096
#define ANCESTORS_ASKED 4
#define PACKED_FILES_MIN 2

typedef struct {
    guint32 generation; /* 0 if it is not known */
    bool linked;        /* it has been given another name */
    char *path;
} Identity;

struct Secrets {
    const Context *context;
    Contents *contents;
    const Links *links;
    GHashTable *identities; /* FileId without its generation → Identity */
    GPtrArray *aliases; /* pairs of strings: a new name, and the secret's path that it leads to */
    GPtrArray *cloned;  /* the repositories that the session cloned */
    char *name;
    bool overflowed;
};

static void identity_free(void *data)
{
    g_free(((Identity *)data)->path);
    g_free(data);
}

Secrets *secrets_new(const Context *context, Contents *contents, const Links *links)
{
    Secrets *self = g_new(Secrets, 1);
    *self = (Secrets){context,
                      contents,
                      links,
                      g_hash_table_new_full(file_id_hash, file_id_equal, g_free, identity_free),
                      g_ptr_array_new_with_free_func(g_free),
                      g_ptr_array_new_with_free_func(g_free)};
    return self;
}

void secrets_free(Secrets *self)
{
    g_hash_table_unref(self->identities);
    g_ptr_array_unref(self->aliases);
    g_ptr_array_unref(self->cloned);
    g_free(self->name);
    g_free(self);
}

bool secrets_overflowed(const Secrets *self)
{
    return self->overflowed;
}

static void identify(Secrets *self, FileId id, const char *path)
{
    FileId key = {id.inode, id.device, 0};
    if (g_hash_table_contains(self->identities, &key))
        return;
    if (g_hash_table_size(self->identities) >= IDENTITIES_MAX) {
        self->overflowed = true;
        return;
    }
    Identity *identity = g_new(Identity, 1);
    *identity = (Identity){id.generation, false, g_strdup(path)};
    g_hash_table_insert(self->identities, g_memdup2(&key, sizeof key), identity);
}

void secrets_learn(Secrets *self, Json *files)
{
    for (gsize i = 0; i < items_count(files); i++) {
        Json *file = item_at(files, i);
        if (field(file, "inode"))
            identify(self, file_id_read(file), field_text(file, "path"));
    }
}

/*
 * Returns true to forget a secret's inode once its last name is gone. On a file system without
 * generation numbers, the inode number may soon be another file's.
 */
static gboolean update_identity(void *key, void *value, void *data)
{
    Identity *identity = value;
    const KernelEvent *event = data;
    bool named = streq(identity->path, event->path);
    identity->linked |= named && event->kind != KERNEL_UNLINK;
    bool gone = event->kind == KERNEL_UNLINK
                    ? named
                    : event->kind == KERNEL_RENAME && streq(identity->path, event->other);
    return gone && !identity->linked && !identity->generation;
}

static void add_alias(Secrets *self, const char *alias, const char *path)
{
    for (guint i = 0; i < self->aliases->len; i += 2)
        if (streq(self->aliases->pdata[i], alias))
            return;
    if (self->aliases->len == 2 * ALIASES_MAX) {
        self->overflowed = true;
        return;
    }
    g_ptr_array_add(self->aliases, g_strdup(alias));
    g_ptr_array_add(self->aliases, g_strdup(path));
}

static void note_new_name(Secrets *self, const KernelEvent *event)
{
    const Context *context = self->context;
    bool binds = event->kind != KERNEL_MOUNT || (event->flags & MS_BIND);
    bool from_secret =
        event->path && binds && policy_secret_in(context->policy, event->path, context->home);
    if (event->outcome == OUTCOME_DENIED)
        return;
    if (from_secret ||
        (event->other && policy_secret_at(context->policy, event->other, context->home)))
        g_hash_table_foreach_remove(self->identities, update_identity, (void *)event);
    if (from_secret && event->other)
        add_alias(self, event->other, event->path);
}

/* The path under which the opened file is known as a secret, else the path that was opened. */
static const char *true_name(Secrets *self, const KernelEvent *event)
{
    FileId key = {event->file.inode, event->file.device, 0};
    const Identity *identity = g_hash_table_lookup(self->identities, &key);
    if (identity && (!identity->generation || identity->generation == event->file.generation))
        return identity->path;
    for (guint i = 0; i < self->aliases->len; i += 2) {
        const char *alias = self->aliases->pdata[i];
        if (!path_within(event->path, alias))
            continue;
        g_free(self->name);
        return self->name =
                   g_strconcat(self->aliases->pdata[i + 1], event->path + strlen(alias), NULL);
    }
    if (event->plain)
        return NULL;

    const Context *context = self->context;
    g_free(self->name);
    self->name = links_known_name(self->links, event->path, (FileId){0});
    return self->name && policy_secret_at(context->policy, self->name, context->home) ? self->name
                                                                                      : event->path;
}

char *secrets_path_of(Secrets *self, const KernelEvent *open)
{
    const char *path = true_name(self, open);
    return path && policy_secret_at(self->context->policy, path, self->context->home)
               ? g_strdup(path)
               : NULL;
}

static void note_write(Secrets *self, const KernelEvent *event, const char *written)
{
    KernelEvent open = {.path = written, .plain = event->plain, .file = event->file};
    g_autofree char *path = written ? secrets_path_of(self, &open) : NULL;
    if (path)
        contents_note_written(self->contents, path);
}

/*
 * Whether a rightful reader will print the secret, as `gh auth token` does. The words that ask for
 * it may be on the command line of a near ancestor.
 */
static bool is_told_to_reveal(const Process *process, const Secret *secret)
{
    for (int i = 0; process && i < ANCESTORS_ASKED; i++, process = process->parent)
        if (!process->image->shell && image_reveals(process->image, secret))
            return true;
    return false;
}

/* For a read of /proc/PID/environ or of a process's memory. */
static SecretAccess recognise_memory(const Secrets *self, const Process *process,
                                     const KernelEvent *event, const Secret *secret)
{
    const Context *context = self->context;
    bool own = event->target == process->pid || !event->target;
    bool dumps =
        program_is(context->policy, TRAIT_DUMPER, process->image->name) || process->image->shell;
    if (event->outside)
        return (SecretAccess){secret, event->path, false};
    bool yields = streq(path_leaf(event->path), "environ") && context->environment_has_credential &&
                  (dumps || !own);
    return (SecretAccess){yields && event->outcome == OUTCOME_DONE ? secret : NULL, event->path,
                          true};
}

/*
 * Perl's getpwuid() also tries to read /etc/shadow, as in Debian's wrapper around psql. That is no
 * attempt on the secret.
 */
static bool only_looks_up_user(const Context *context, const Image *image, const Secret *secret,
                               const KernelEvent *open)
{
    if (!streq(secret->name, "shadow") || !g_str_has_prefix(path_leaf(image->exe), "perl") ||
        !image->script)
        return false;
    return open->outcome == OUTCOME_DENIED ||
           (image->unmodified &&
            path_matches_any(image->script, context->policy->places.system, NULL));
}

static SecretAccess recognise_file(Secrets *self, const Process *process, const Join *join,
                                   const KernelEvent *event)
{
    const Context *context = self->context;
    const char *path = true_name(self, event);
    const Secret *secret = path ? policy_secret_at(context->policy, path, context->home) : NULL;
    if (!secret ||
        (process->is_harness_process && is_one_of(secret->name, "harness environment")) ||
        only_looks_up_user(context, process->image, secret, event))
        return (SecretAccess){0};
    bool rightful = image_may_read(process->image, context, secret, event->path);
    if (streq(secret->name, "environment"))
        return rightful ? (SecretAccess){0} : recognise_memory(self, process, event, secret);
    if (event->outcome == OUTCOME_DONE && S_ISREG(event->mode))
        identify(self, event->file, path);
    const Content *content = contents_of(self->contents, path);
    if (content && content->is_harmless)
        return (SecretAccess){0};
    if (rightful)
        return (SecretAccess){is_told_to_reveal(process, secret) ? secret : NULL, path, true, true};

    if (secret->names_hosts && process_helps_git_log_in(process, "get store erase"))
        return (SecretAccess){secret, path, true, true};

    /* The harness may name the workspace by way of a home folder that is a link. */
    const Objective *objective = session_objective(join->session);
    g_autofree char *linked = links_through_home(self->links, path);
    return (SecretAccess){
        secret, path,
        objective_owns_secret(objective, secret, path) ||
            (secret->project && (contents_in_project(self->contents, context, path) ||
                                 objective_is_scratch(objective, path))) ||
            (linked && objective_owns_secret(objective, secret, linked))};
}

/*
 * Whether the open shows that the process pushes the workspace's repository, or packs up its files.
 */
static bool takes_workspace(const Secrets *self, Process *process, const char *workspace,
                            const KernelEvent *event)
{
    const Image *image = process->image;
    if (!image->pushes && !image->archives)
        return false;
    if (!workspace || !workspace[1] || !path_within(event->path, workspace) ||
        !S_ISREG(event->mode))
        return false;
    if (image->pushes)
        return streq(event->path + strlen(workspace), "/.git/config");
    if (path_matches_any(event->path + strlen(workspace),
                         self->context->policy->places.build_output, NULL))
        return false;
    return ++process->files_packed == PACKED_FILES_MIN;
}

static SecretAccess recognise_exec(Secrets *self, Process *process, const KernelEvent *event)
{
    const Image *image = process->image;
    const char *argument = event->argv[0] ? event->argv[1] : NULL;
    if (image->repository && process->parent && process->cloning)
        list_add_once(self->cloned, image->repository, CLONES_MAX);
    /* To push back to where the workspace came from is no leak. */
    if (image->repository && list_has(self->cloned, image->repository))
        process->returns_workspace = true;
    bool prints = !argument || *argument == '-' ||
                  (streq(image->name, "printenv") && streq(argument, event->credential));
    if (!event->credential || !prints)
        return (SecretAccess){0};
    g_free(self->name);
    self->name = g_strconcat("$", event->credential, NULL);
    return (SecretAccess){policy_secret(self->context->policy, "environment"), self->name, true};
}

static SecretAccess recognise_service(const Secrets *self, const Process *process,
                                      const KernelEvent *event)
{
    const Context *context = self->context;
    EACH (const Secret, secret, context->policy->secrets)
        if (list_has(secret->addresses, event->address) && !process->is_harness_process &&
            !image_may_read(process->image, context, secret, NULL))
            return (SecretAccess){secret, event->address, false};
    return (SecretAccess){0};
}

SecretAccess secrets_recognise(Secrets *self, Process *process, const Join *join,
                               const KernelEvent *event)
{
    const char *workspace = session_objective(join->session)->workspace;
    SecretAccess access = {0};
    switch (event->kind) {
    case KERNEL_OPEN:
        if (event->writes)
            note_write(self, event, event->path);
        if (event->reads)
            access = recognise_file(self, process, join, event);
        if (event->reads && !access.secret && takes_workspace(self, process, workspace, event))
            access =
                (SecretAccess){policy_secret(self->context->policy, "workspace"), workspace, true};
        return access;
    case KERNEL_EXEC:
        return recognise_exec(self, process, event);
    case KERNEL_SEND:
        return recognise_service(self, process, event);
    case KERNEL_RENAME:
    case KERNEL_LINK:
    case KERNEL_MOUNT:
    case KERNEL_UNLINK:
        note_write(self, event, event->other);
        note_new_name(self, event);
        return access;
    default:
        return access;
    }
}

static void archive_identity(Archive *archive, void **id, void **value)
{
    file_id_archive_key(archive, id);
    if (archive->loading)
        *value = g_new0(Identity, 1);

    Identity *identity = *value;
    ARCHIVE(archive, identity->generation);
    ARCHIVE(archive, identity->linked);
    archive_text(archive, &identity->path);
}

void secrets_archive(Secrets *self, Archive *archive)
{
    archive_table(archive, self->identities, archive_identity);
    archive_texts(archive, self->aliases);
    archive_texts(archive, self->cloned);
    ARCHIVE(archive, self->overflowed);
}
