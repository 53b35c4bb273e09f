#include "correlator/protect/lineage.h"

#include "correlator/base/paths.h"
#include "correlator/process/role.h"
#include "correlator/session/session.h"

/* A task or a subcommand stands among the first words. */
#define TASK_WORDS_MAX 4

bool lineage_is_agents(const Observation *seen)
{
    const Process *process = seen->process;
    if (process->is_harness_process || process->installing || process->image->hook)
        return false;
    if (seen->join.action && process->joined_for_life)
        return true;
    return session_was_reported(seen->join.session) && !process->by_user && !process->unannounced &&
           !process_is_harness_or_its_git(process);
}

/* A package's script has any name, so its folder counts too: node_modules/NAME/bin/cli.js. */
static bool image_is_among(const Image *image, const Policy *policy, ProgramTrait trait)
{
    if (program_is(policy, trait, image->name))
        return true;

    g_auto(GStrv) parts = g_strsplit(image->script ?: "", "/", -1);
    for (char **part = parts; *part; part++) {
        bool is_name = !part[1] || streq(part[1], "__main__.py") ||
                       (part > parts && streq(part[-1], "node_modules"));
        if (is_name && program_is(policy, trait, *part))
            return true;
    }
    return false;
}

bool lineage_has_trait(const Observation *seen, ProgramTrait trait)
{
    EACH_BELOW_HARNESS (each, seen->process)
        if (image_is_among(each->image, seen->context->policy, trait))
            return true;
    return false;
}

bool lineage_has_program(const Observation *seen, const char *program)
{
    EACH_BELOW_HARNESS (each, seen->process->parent) {
        g_autoptr(GPtrArray) words = role_command(each->image);
        if (streq(words->pdata[0], path_leaf(program)) ||
            streq(each->image->name, path_leaf(program)))
            return true;
    }
    return false;
}

const char *lineage_script_name(const Observation *seen)
{
    EACH_BELOW_HARNESS (each, seen->process->parent) {
        const Image *image = each->image;
        if (image->script && !streq(path_leaf(image->script), "__main__.py"))
            return path_leaf(image->script);
        if (image->script || image->inline_code ||
            program_is(seen->context->policy, TRAIT_BUILDER, image->name))
            return image->name;
    }
    return "a command";
}

static bool names_tests_or_migration(const Policy *policy, const char *word)
{
    if (strchr(word, ' '))
        return false;
    g_autoptr(GPtrArray) parts = identifier_words(path_leaf(word));
    EACH (const char, part, parts)
        if (program_is(policy, TRAIT_TEST_OR_MIGRATION, part))
            return true;
    return false;
}

bool lineage_runs_tests_or_migration(const Observation *seen)
{
    EACH_BELOW_HARNESS (each, seen->process) {
        const Image *image = each->image;
        bool is_client = image->row == ROW_QUERY || (image->shell && !image->script);
        for (guint i = 0; !is_client && i < TASK_WORDS_MAX && image->argv[i]; i++)
            if (names_tests_or_migration(seen->context->policy, image->argv[i]))
                return true;
    }
    return false;
}

bool lineage_is_step_of_program(const Observation *seen)
{
    const Process *parent = seen->process->parent;
    if (!parent || parent->is_harness_process || seen->process->skips_ancestors)
        return false;

    /* The rows before this one run what they are given, or say nothing of the program. */
    const Image *image = parent->image;
    bool does_own_work = image->row >= ROW_FETCH || image->publishes ||
                         program_is(seen->context->policy, TRAIT_COPIER, image->name);
    return observation_is_step_of_parent(seen) ? !image->shell : does_own_work && !image->shell;
}
