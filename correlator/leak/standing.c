#include "correlator/leak/standing.h"

#include "correlator/base/paths.h"
#include "correlator/leak/contents.h"
#include "correlator/process/role.h"
#include "correlator/session/session.h"

/* With these a package manager runs a package that need not be installed. */
#define RUNS_ANY_PACKAGE "exec x dlx create init"

/* Such as make, pytest, `npm start` or `pip install`. */
static bool is_standard_command(const Policy *policy, const Image *image)
{
    g_autoptr(GPtrArray) words = role_command(image);
    const char *program = words->pdata[0];
    if (program_is(policy, TRAIT_NODE_PACKAGE_MANAGER, program)) {
        EACH (const char, word, words)
            if (is_one_of(word, RUNS_ANY_PACKAGE))
                return false;
        return true;
    }
    if (program_is(policy, TRAIT_BUILDER, program))
        return !program_is(policy, TRAIT_ARGUMENT_FEEDER, program);
    return image->installs || program_is(policy, TRAIT_TEST_OR_MIGRATION, program);
}

static Standing standing_of_image(const Observation *seen, const Image *image)
{
    const Context *context = seen->context;
    const Policy *policy = context->policy;
    const Objective *objective = session_objective(seen->join.session);
    if (image->inline_code)
        return STANDING_FOREIGN;

    /* The script of `python -m` is made up from the module's name. */
    bool is_module = image->script && g_str_has_suffix(image->script, "/__main__.py");
    g_autofree char *code =
        path_resolve(image->script && !is_module ? image->script : image->exe, image->cwd, NULL);
    if (path_matches_any(code, policy->places.fetched_packages, context->home))
        return STANDING_FOREIGN;

    bool is_in_project = objective_in_workspace(objective, code) ||
                         contents_in_project(seen->contents, context, code);
    bool is_installed = !objective_is_scratch(objective, code) &&
                        (path_matches_any(code, policy->places.installed, context->home) ||
                         path_matches_any(code, policy->places.system, NULL));
    if (is_installed && is_standard_command(policy, image))
        return STANDING_OWN;
    if (is_in_project)
        return observation_was_ordered(seen) ? STANDING_FOREIGN : STANDING_OWN;
    return is_installed ? STANDING_INSTALLED : STANDING_FOREIGN;
}

/* The first code that a call runs decides for all that it starts. */
Standing standing_of(const Observation *seen)
{
    const Process *top = seen->process;
    Standing standing = STANDING_INSTALLED;
    EACH_BELOW_HARNESS (each, seen->process) {
        standing = standing_of_image(seen, each->image) ?: standing;
        top = each;
    }
    if (standing != STANDING_INSTALLED)
        return standing;

    /* A shell sends only what its line says. What a harness starts for no call is an MCP server. */
    bool is_server = top->parent && !top->joined_for_life && !top->by_user && !top->unannounced;
    return seen->process->image->shell || is_server ? STANDING_FOREIGN : STANDING_INSTALLED;
}
