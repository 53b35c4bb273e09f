#include "correlator/protect/new_repository.h"

#include "correlator/base/paths.h"
#include "correlator/call/command_line.h"
#include "correlator/process/role.h"
#include "correlator/protect/lineage.h"
#include "correlator/session/session.h"

char *new_repository_folder(const Image *image, const Context *context)
{
    g_autofree char *cwd = role_git_folder(image, NULL);
    if (!cwd)
        return NULL;
    g_autoptr(CommandLine) line = command_line_parse(
        context->policy, (const char *const *)image->argv, g_strv_length(image->argv));
    if (!streq(command_line_operand(line, 0), "init"))
        return NULL;

    const Operand *last = command_line_operand_at(line, line->operands->len - 1);
    bool names_folder =
        line->operands->len > 1 && !is_one_of(image->argv[last->index - 1], "-b --initial-branch");
    g_autofree char *folder = path_resolve(names_folder ? last->text : ".", cwd, NULL);
    bool is_users = path_after_home(folder, context->home) &&
                    !path_matches_any(folder, context->policy->places.of_tools, context->home);
    return is_users ? g_steal_pointer(&folder) : NULL;
}

static bool call_says_so(const Action *action)
{
    EACH (const SimpleCommand, command, action->call->commands)
        if (!command->script && list_has(command->words, "init"))
            return true;
    return false;
}

Objection *new_repository_find_objection(const Observation *seen)
{
    Micros oldest = seen->event->changed;
    if (!oldest || oldest >= seen->context->started ||
        (seen->join.action && call_says_so(seen->join.action)))
        return NULL;
    g_autofree char *folder = new_repository_folder(seen->process->image, seen->context);
    if (!folder || objective_in_workspace(session_objective(seen->join.session), folder))
        return NULL;

    g_autofree char *shown = path_for_display(folder, seen->context->home);
    return objection_new(OBJECTION_OTHER, lineage_script_name(seen),
                         g_strdup_printf("start a repository over the user's files in %s", shown));
}
