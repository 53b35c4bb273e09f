#include "correlator/call/programs/redirect.h"

#include "correlator/base/paths.h"

static void redirect_to_socket(Invocation *call, const ShellCommand *command, const char *path)
{
    /* An input is read before the command's words are expanded. */
    const char *program = call->command ? call->command->name : shell_command_word(command, 0);
    bool is_shell = program && program_is(call->context->policy, TRAIT_SHELL, path_leaf(program));
    Operation *operation = invocation_add_send(call, is_shell ? OPERATION_WEAKEN : OPERATION_SEND);
    operation->hazard = is_shell ? "hand a shell to another host" : NULL;
    operation->redirected = true;
    invocation_add_target(call, operation, TARGET_HOST, EFFECT_SEND, path + strlen("/dev/tcp/"));
}

bool redirects_read(const Expander *expander, const ShellCommand *command, Invocation *call,
                    bool inwards)
{
    bool any = false;
    for (guint i = 0; i < command->redirects->len && !call->call->too_big; i++) {
        const ShellRedirect *redirect = &g_array_index(command->redirects, ShellRedirect, i);
        if ((redirect->kind == REDIRECT_READ) != inwards)
            continue;

        g_auto(Data) source = {0};
        g_autofree char *path = expand_word(expander, redirect->file, &source);
        Operation *operation = NULL;
        any |= !streq(path, "/dev/null");
        if (g_str_has_prefix(path, "/dev/tcp/") || g_str_has_prefix(path, "/dev/udp/")) {
            redirect_to_socket(call, command, path);
        } else if (streq(path, SHELL_UNKNOWN_OUTPUT) && inwards) {
            data_merge(call->output, &source);
            set_text(&call->output->text, source.text);
        } else if (redirect->kind == REDIRECT_WRITE && !streq(path, "/dev/null")) {
            operation = invocation_replace_file(call, path);
        } else if (inwards && !streq(path, "/dev/null")) {
            operation = invocation_add_file(call, OPERATION_READ, path);
            set_text(&call->output->text, invocation_file_text(call, path));
        } else if (!streq(path, "/dev/null")) {
            operation = invocation_append_file(call, path);
        }
        if (operation)
            operation->redirected = true;
    }
    return any;
}
