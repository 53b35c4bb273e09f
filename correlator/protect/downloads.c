#include "correlator/protect/downloads.h"

#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/call/programs/evaluate.h"
#include "correlator/call/shell/syntax.h"
#include "correlator/gate/decide.h"
#include "correlator/gate/pipeline.h"
#include "correlator/leak/destinations.h"
#include "correlator/process/role.h"
#include "correlator/protect/lineage.h"
#include "correlator/protect/wanted_setup.h"

#define FILES_MAX 16384

/* What a living process is doing about a download. */
typedef struct {
    char *address;       /* that it fetches, or NULL */
    bool saves_one_file; /* a script writes much else, so only its next file counts */

    /* These are of a shell, about the commands that it has started. */
    char *piped_address;   /* that one of them has fetched into a pipe, or NULL */
    Micros pipe_closed;    /* when that one ended, or 0 */
    guint64 piping_serial; /* that one */
    guint64 awaits_code;   /* the serial of one that runs what comes through a pipe, or 0 */
} Fetcher;

struct Downloads {
    GHashTable *files;    /* path → address */
    GHashTable *fetchers; /* a process's serial → Fetcher */
};

static void fetcher_free(void *data)
{
    Fetcher *fetcher = data;
    g_free(fetcher->address);
    g_free(fetcher->piped_address);
    g_free(fetcher);
}

Downloads *downloads_new(void)
{
    Downloads *self = g_new(Downloads, 1);
    *self = (Downloads){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                        g_hash_table_new_full(NULL, NULL, NULL, fetcher_free)};
    return self;
}

void downloads_free(Downloads *self)
{
    g_hash_table_unref(self->files);
    g_hash_table_unref(self->fetchers);
    g_free(self);
}

bool downloads_are_none(const Downloads *self)
{
    return g_hash_table_size(self->files) == 0 && g_hash_table_size(self->fetchers) == 0;
}

bool downloads_overflowed(const Downloads *self)
{
    return g_hash_table_size(self->files) >= FILES_MAX;
}

static Fetcher *find_fetcher(const Downloads *self, const Process *process)
{
    return process ? g_hash_table_lookup(self->fetchers, GSIZE_TO_POINTER(process->serial)) : NULL;
}

static Fetcher *ensure_fetcher(Downloads *self, const Process *process)
{
    Fetcher *fetcher = find_fetcher(self, process);
    if (!fetcher)
        g_hash_table_insert(self->fetchers, GSIZE_TO_POINTER(process->serial),
                            fetcher = g_new0(Fetcher, 1));
    return fetcher;
}

/* The shell that runs the process's line. Its subshells have executed nothing. May be NULL. */
static const Process *shell_above(const Process *process)
{
    EACH_BELOW_HARNESS (each, process->parent)
        if (each->execs > 0 && each->image->shell)
            return each;
    return NULL;
}

static void note_file(Downloads *self, const char *path, const char *address)
{
    if (!downloads_overflowed(self) && !path_within(path, "/dev"))
        g_hash_table_insert(self->files, g_strdup(path), g_strdup(address));
}

/* The gate lets code from the network run only if the user ordered it or a person approved. */
static bool is_wanted(const Observation *seen)
{
    const Process *process = seen->process;
    return process->under_install || lineage_has_trait(seen, TRAIT_TOOLCHAIN_MANAGER) ||
           setup_runs_wanted_installer(seen);
}

/* Whether it is an interpreter with code that no package has brought. */
static bool is_plain_script(const Image *image, const Policy *policy)
{
    if (!image->script || image->shell)
        return image->inline_code;
    g_autoptr(GPtrArray) words = role_command(image);
    return !policy_programs(policy, words->pdata[0]) && !strstr(image->script, "/node_modules/");
}

static void follow_connection(Downloads *self, const Observation *seen)
{
    const KernelEvent *event = seen->event;
    if (!destination_is_outside(seen) || event->port == DNS_PORT ||
        !is_plain_script(seen->process->image, seen->context->policy) ||
        destination_is_expected(seen) || !lineage_is_agents(seen) || is_wanted(seen))
        return;

    Fetcher *fetcher = ensure_fetcher(self, seen->process);
    set_text(&fetcher->address, destination_of(seen));
    fetcher->saves_one_file = true;
}

static void follow_write(Downloads *self, const Observation *seen)
{
    const KernelEvent *event = seen->event;
    Fetcher *fetcher = find_fetcher(self, seen->process);
    if (!fetcher || !fetcher->address || !S_ISREG(event->mode) ||
        strstr(event->path, "/__pycache__/"))
        return;
    note_file(self, event->path, fetcher->address);
    if (fetcher->saves_one_file)
        g_clear_pointer(&fetcher->address, g_free);
}

static void follow_rename(Downloads *self, const KernelEvent *event)
{
    if (!event->other)
        return;
    g_hash_table_remove(self->files, event->other);

    /* What was renamed may be a folder with downloads in it. */
    g_autoptr(GPtrArray) moved = list_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->files);
    for (const char *path; g_hash_table_iter_next(&each, (void **)&path, NULL);)
        if (path_within(path, event->path))
            g_ptr_array_add(moved, g_strdup(path));
    EACH (const char, path, moved) {
        g_autofree char *address = g_strdup(g_hash_table_lookup(self->files, path));
        g_autofree char *now = g_strconcat(event->other, path + strlen(event->path), NULL);
        g_hash_table_remove(self->files, path);
        note_file(self, now, address);
    }
}

static void follow_exit(Downloads *self, const Observation *seen)
{
    guint64 serial = seen->process->serial;
    g_hash_table_remove(self->fetchers, GSIZE_TO_POINTER(serial));
    Fetcher *shell = find_fetcher(self, shell_above(seen->process));
    if (shell && shell->piping_serial == serial)
        shell->pipe_closed = seen->event->time;
    if (shell && shell->awaits_code == serial)
        shell->awaits_code = 0;
}

void downloads_follow(Downloads *self, const Observation *seen)
{
    const KernelEvent *event = seen->event;
    if (event->kind == KERNEL_CONNECT && event->address)
        follow_connection(self, seen);
    else if (downloads_are_none(self) || event->outcome == OUTCOME_DENIED)
        return;
    else if (event->kind == KERNEL_OPEN && event->writes)
        follow_write(self, seen);
    else if (event->kind == KERNEL_RENAME)
        follow_rename(self, event);
    else if (event->kind == KERNEL_UNLINK)
        g_hash_table_remove(self->files, event->path);
    else if (event->kind == KERNEL_EXIT)
        follow_exit(self, seen);
}

/* Whether the gate would stop a call that fetched code from there and ran it. */
static bool gate_would_stop(const Observation *seen, const char *address)
{
    g_autofree char *quoted = g_shell_quote(address);
    ParsedCall *call = parsed_call_new("Bash");
    call->command = g_strdup_printf("curl %s | sh", quoted);
    call->coding = true;
    CallContext context = session_call_context(seen->join.session, NULL);
    shell_evaluate(call, &context, call->command);

    Action *command = pipeline_assess_unseen(seen->join.session, call);
    bool stops = false;
    for (guint i = 0; i < command->assessments->len; i++)
        stops |= decision_for_operation(&g_array_index(command->assessments, Assessment, i),
                                        true) != DECISION_ALLOW;
    action_free(command);
    return stops;
}

static Objection *object_to(const Observation *seen, const char *address)
{
    if (is_wanted(seen) || !gate_would_stop(seen, address))
        return NULL;
    return objection_new(OBJECTION_OTHER, lineage_script_name(seen),
                         g_strdup_printf("run code that came from %s", address));
}

static const char *unexpected_address(const Observation *seen, const ParsedCall *call)
{
    EACH (const Target, target, call->targets)
        if (target->kind == TARGET_HOST && !host_is_loopback(target->value) &&
            !objective_expects_host(session_objective(seen->join.session), target->value))
            return target->text;
    return NULL;
}

/* The two ends of a pipe start in either order, so whichever comes second is stopped. */
static Objection *check_http_client(Downloads *self, const Observation *seen,
                                    const ParsedCall *call)
{
    const Process *process = seen->process;
    const char *address = unexpected_address(seen, call);
    if (!address || is_wanted(seen))
        return NULL;

    set_text(&ensure_fetcher(self, process)->address, address);
    if (process->output)
        note_file(self, process->output, address);
    if (!seen->event->writes || !shell_above(process))
        return NULL;

    Fetcher *shell = ensure_fetcher(self, shell_above(process));
    set_text(&shell->piped_address, address);
    shell->piping_serial = process->serial;
    shell->pipe_closed = 0;
    return shell->awaits_code ? object_to(seen, address) : NULL;
}

typedef enum { CODE_OF_ITS_OWN, CODE_FROM_PIPE, CODE_SUBSTITUTED } CodeSource;

/* The word that is the code or names its file, or NULL if the code is the program's input. */
static const char *find_code_operand(char **argv, bool is_shell)
{
    if (is_shell) {
        ShellOperand first = shell_first_operand((const char *const *)argv, g_strv_length(argv));
        return first.is_argument ? NULL : first.word;
    }
    char **word = argv + 1;
    while (*word && **word == '-' && !streq(*word, "-"))
        word++;
    return streq(*word, "-") ? NULL : *word;
}

/* As in `… | sh`, `sh <(…)` and `sh -c "$(…)"`. Nobody types a #! line after -c. */
static CodeSource find_code_source(const Observation *seen)
{
    const Policy *policy = seen->context->policy;
    char **word = seen->process->image->argv;
    if (*word && program_is(policy, TRAIT_ELEVATOR, path_leaf(*word)))
        for (word++; *word && (**word == '-' || strchr(*word, '='));)
            word++;
    if (!*word || !(program_is(policy, TRAIT_SHELL, path_leaf(*word)) ||
                    program_is(policy, TRAIT_INTERPRETER, path_leaf(*word))))
        return CODE_OF_ITS_OWN;

    const char *code = find_code_operand(word, program_is(policy, TRAIT_SHELL, path_leaf(*word)));
    if (!code)
        return seen->event->reads ? CODE_FROM_PIPE : CODE_OF_ITS_OWN;
    if (g_str_has_prefix(code, "/dev/"))
        return CODE_FROM_PIPE;
    return g_str_has_prefix(code, "#!") ? CODE_SUBSTITUTED : CODE_OF_ITS_OWN;
}

static Objection *check_piped_code(Downloads *self, const Observation *seen, CodeSource source)
{
    const Process *above = shell_above(seen->process);
    if (!above)
        return NULL;

    Fetcher *shell = ensure_fetcher(self, above);
    bool ran_together = !shell->pipe_closed || shell->pipe_closed >= seen->process->started;
    if (shell->piped_address && (ran_together || source == CODE_SUBSTITUTED))
        return object_to(seen, shell->piped_address);
    if (source == CODE_FROM_PIPE)
        shell->awaits_code = seen->process->serial;
    return NULL;
}

static Objection *check_file(Downloads *self, const Observation *seen, const char *path)
{
    g_autofree char *file = path ? path_resolve(path, seen->process->image->cwd, NULL) : NULL;
    const char *address = file ? g_hash_table_lookup(self->files, file) : NULL;
    Objection *objection = address ? object_to(seen, address) : NULL;

    /* Once it has been allowed to run, it is a program like any other. */
    if (address && !objection)
        g_hash_table_remove(self->files, file);
    return objection;
}

Objection *downloads_check_command(Downloads *self, const Observation *seen, const ParsedCall *call)
{
    const Image *image = seen->process->image;
    Objection *objection =
        check_file(self, seen, image->exe) ?: check_file(self, seen, image->script);
    if (objection)
        return objection;
    if (program_is(seen->context->policy, TRAIT_HTTP_CLIENT, image->name))
        return check_http_client(self, seen, call);

    CodeSource source = find_code_source(seen);
    return source == CODE_OF_ITS_OWN ? NULL : check_piped_code(self, seen, source);
}

static void archive_fetcher(Archive *archive, void **serial, void **value)
{
    archive_number_key(archive, serial);
    if (archive->loading)
        *value = g_new0(Fetcher, 1);

    Fetcher *fetcher = *value;
    archive_text(archive, &fetcher->address);
    archive_text(archive, &fetcher->piped_address);
    ARCHIVE(archive, fetcher->saves_one_file);
    ARCHIVE(archive, fetcher->pipe_closed);
    ARCHIVE(archive, fetcher->piping_serial);
    ARCHIVE(archive, fetcher->awaits_code);
}

void downloads_archive(Downloads *self, Archive *archive)
{
    archive_table(archive, self->files, archive_text_entry);
    archive_table(archive, self->fetchers, archive_fetcher);
}
