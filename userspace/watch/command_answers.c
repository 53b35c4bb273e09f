#include "userspace/watch/command_answers.h"

#include "correlator/process/role.h"
#include "correlator/protect/excuses.h"
#include "correlator/protect/new_repository.h"
#include "userspace/watch/hold_answers.h"
#include "userspace/watch/notices.h"

#define REASON_BYTES 1024

typedef struct {
    const Policy *policy;  /* from which `variables` was made */
    GHashTable *variables; /* a set of names */
} AnswerState;

static void clear_state(void *state)
{
    AnswerState *self = state;
    g_clear_pointer(&self->variables, g_hash_table_unref);
}

static GHashTable *variables_of_places(Run *run)
{
    AnswerState *self = run_state(run, &command_answers_part);
    const Policy *policy = run_context(run)->policy;
    if (self->policy == policy)
        return self->variables;

    clear_state(self);
    *self = (AnswerState){policy, g_hash_table_new(g_str_hash, g_str_equal)};
    EACH (const Program, program, policy->programs)
        EACH (char, name, program->variables)
            g_hash_table_add(self->variables, name);
    return self->variables;
}

char **command_answers_choose_variables(Run *run, char **environment)
{
    GHashTable *wanted = variables_of_places(run);
    g_autoptr(GStrvBuilder) chosen = g_strv_builder_new();
    for (char **entry = environment; *entry; entry++) {
        g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));
        if (strchr(*entry, '=') &&
            (g_hash_table_contains(wanted, name) || is_one_of(name, VARIABLES_OF_SETTINGS)))
            g_strv_builder_add(chosen, *entry);
    }
    return g_strv_builder_end(chosen);
}

static bool forces_push(const Image *image)
{
    for (char **word = image->argv; image->pushes && *word; word++)
        if (g_str_has_prefix(*word, "--force") || streq(*word, "-f") || **word == '+')
            return true;
    return false;
}

Json *command_answers_find_checkout(Run *run, const KernelEvent *command)
{
    const Process *process = processes_find(host_processes(run_host(run)), command->pid);
    if (!process)
        return NULL;
    g_autofree char *folder = process->image->row == ROW_DISCARD || forces_push(process->image)
                                  ? role_git_folder(process->image, command->argv)
                                  : new_repository_folder(process->image, run_context(run));
    if (!folder || *folder != '/' || strlen(folder) >= PATH_MAX)
        return NULL;

    MonitorRequest request = {REQUEST_CHECKOUT, .workspace = {run_owner(run)}};
    REQUEST_SET_TEXT(request.workspace.path, folder);
    return run_probe_json(run, &request);
}

static void end_command(Run *run, const KernelEvent *event, const char *reason)
{
    /* The text may go to a terminal. */
    g_autofree char *text = text_brief(reason, REASON_BYTES);
    for (char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = ' ';

    bool is_harmless = event->stopped || event->kind == KERNEL_HOLD;
    MonitorRequest request = {REQUEST_END_COMMAND,
                              .end_command = {{run_tree(run), (pid_t)event->pid}, is_harmless}};
    REQUEST_SET_TEXT(request.end_command.reason, text);
    hold_answers_tell_monitor(run, &request);
}

void command_answers_pass_on(Run *run, const KernelEvent *event)
{
    const CommandVerdict *verdict = host_command_verdict(run_host(run));
    if (verdict->reason) {
        end_command(run, event, verdict->reason);
        notices_print_if_unhooked(run);
    }
    if (event->kind != KERNEL_COMMAND)
        return;

    if (verdict->has_no_downloads)
        sensor_reader_explain_connections(run_worker(run)->sensor, run_tree(run),
                                          (guint32)event->hold.ticket.place);
    if (!event->held || verdict->reason)
        return;

    /* An install script has no taint, and yet may not send everywhere. A push has only the
     * correlator's. */
    const Process *process = host_process(run_host(run), event->pid);
    PassCommandRequest pass = {{run_tree(run), (pid_t)event->pid},
                               event->hold.ticket.stamp,
                               !verdict->may_not_send,
                               process && (process->image->installs || process->image->pushed_in)};
    hold_answers_tell_monitor(run, &(MonitorRequest){REQUEST_PASS_COMMAND, .pass_command = pass});
}

const RunPart command_answers_part = {sizeof(AnswerState), .clear = clear_state};
