#include "correlator/leak/taint_level.h"

#include "correlator/base/credentials.h"
#include "correlator/base/paths.h"
#include "correlator/base/redaction.h"
#include "correlator/leak/standing.h"
#include "correlator/process/role.h"

#define OPAQUE_BYTES_MIN 12

static bool is_always_content(const TaintStep *step)
{
    return !step->project && !step->is_cloud_key && step->level != TAINT_KEY;
}

/*
 * The workspace's taint follows each push and archive so that it can be reported, but it never
 * causes a refusal.
 */
static bool is_workspace(const TaintStep *step)
{
    return streq(step->secret->name, "workspace");
}

/* A search over many files opened it, and most likely printed nothing of it. */
static bool is_only_searched(const TaintStep *step)
{
    return step->level == TAINT_POSSIBLE && taint_step_origin(step)->level == TAINT_POSSIBLE;
}

static bool handles_data(const Image *image)
{
    return image->handling != HANDLING_USES && image->handling != HANDLING_SUMMARISES;
}

/*
 * Whether the command line names the file as one to work on, and not as the value of an option such
 * as --env-file.
 */
static bool has_operand(const Image *image, const char *path)
{
    for (guint i = 1; image->argv[0] && image->argv[i]; i++)
        if (streq(path_leaf(image->argv[i]), path_leaf(path)) && *image->argv[i - 1] != '-' &&
            *image->argv[i] != '-')
            return !streq(path_leaf(image->script ?: ""), path_leaf(path));
    return false;
}

/*
 * Whether the program was handed the file to process: as its standard input, or as an operand. The
 * project's own code may be given its settings so.
 */
static bool is_given_as_input(const Observation *seen, const char *path)
{
    const Image *image = seen->process->image;
    if (image->shell)
        return false;
    return seen->event->is_input || (has_operand(image, path) && standing_of(seen) != STANDING_OWN);
}

bool taint_level_reads_as_data(const Observation *seen, const char *path)
{
    return handles_data(seen->process->image) || is_given_as_input(seen, path);
}

TaintLevel taint_level_when_opened(const Observation *seen, const Secret *secret)
{
    const Image *image = seen->process->image;
    const char *path = seen->event->path;
    bool searches = program_is(seen->context->policy, TRAIT_SEARCHER, image->name);
    if (searches && !image_mentions(image, path) && !is_given_as_input(seen, path))
        return TAINT_POSSIBLE;

    bool is_loadable = secret->loadable || (secret_has_home(secret) && !image->shell);
    if (!is_loadable || seen->process->under_install_script)
        return TAINT_CONTENT;

    bool is_inline_code =
        image->inline_code && image_code_mentions(image, path) && standing_of(seen) != STANDING_OWN;
    return is_inline_code || taint_level_reads_as_data(seen, path) ? TAINT_CONTENT : TAINT_LOADED;
}

/* git's own client reads a credential helper's answer from a pipe, and what it pushes from files.
 */
static bool is_from_credential_helper(const Image *image, const TaintStep *step)
{
    return image->repository && g_str_has_prefix(image->name, "git-remote-") && !step->was_stored &&
           !step->is_encoded && step->level != TAINT_LOADED;
}

TaintLevel taint_level_when_read(const Observation *seen, const TaintStep *step, const char *path)
{
    if (is_workspace(step))
        return step->level;
    if (!path && is_from_credential_helper(seen->process->image, step))
        return TAINT_KEY;
    if (is_always_content(step) || !path || taint_level_reads_as_data(seen, path))
        return step->level;

    /*
     * A program that merely comes across the file, as a build does in a copy of the project, gets
     * only a weak taint.
     */
    return MIN(step->level, TAINT_POSSIBLE);
}

TaintLevel taint_level_when_written(const Process *process, const TaintStep *step, bool is_kept)
{
    const Image *image = process->image;
    if (is_always_content(step) || is_workspace(step))
        return TAINT_CONTENT;
    if (image->handling == HANDLING_SUMMARISES || step->level == TAINT_KEY ||
        step->level == TAINT_PUSHED)
        return TAINT_NONE;
    if (step->level == TAINT_ARGUMENT)
        return image->handling == HANDLING_UPLOADS ? TAINT_NONE : TAINT_CONTENT;
    if (step->level == TAINT_CONTENT && !image->shell)
        return TAINT_CONTENT;

    bool may_print_it = image->shell || step->is_cloud_key || handles_data(image);
    bool is_only_inherited = step->level == TAINT_LOADED && !image->shell && !step->is_cloud_key;
    return may_print_it && !is_only_inherited && !is_kept ? TAINT_POSSIBLE : TAINT_NONE;
}

static bool is_hash_or_uuid(const char *word, gsize length)
{
    return strspn(word, G_CSET_DIGITS "abcdef-") >= length &&
           (length == 36 || length == 40 || length == 64);
}

/*
 * Whether a word of its argv could be the secret. A value is known by its mark, so other words
 * count only if the secret was encoded on the way.
 */
static bool has_opaque_argument(const Image *image, const TaintStep *step)
{
    for (guint i = 1; image->argv[0] && image->argv[i]; i++) {
        gsize length;
        for (const char *at = image->argv[i]; *at; at += MAX(length, 1)) {
            length = strspn(at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+");
            bool is_mark = length == REDACTED_DIGITS && at[length] == ']';
            bool is_odd = step->is_encoded && length >= OPAQUE_BYTES_MIN &&
                          may_be_random(at, length) && !is_hash_or_uuid(at, length);
            if ((is_mark || is_odd) && !role_logs_in_with(image, i, at))
                return true;
        }
    }
    return false;
}

TaintLevel taint_level_after_exec(const Process *process, const TaintStep *step,
                                  const Policy *policy)
{
    const Image *image = process->image;
    if (is_always_content(step) || is_workspace(step) || step->level == TAINT_PUSHED ||
        (process->under_install_script && step->level > TAINT_LOADED))
        return step->level;

    /*
     * An exec clears the process's memory. So a secret that came through a pipe survives it only in
     * the arguments, where it may be encoded.
     */
    bool was_piped =
        step->level == TAINT_POSSIBLE || step->level == TAINT_CONTENT || step->is_cloud_key;
    if (was_piped && handles_data(image) && has_opaque_argument(image, step))
        return TAINT_CONTENT;
    if (step->level == TAINT_CONTENT && program_is(policy, TRAIT_RESOLVER, image->name))
        return TAINT_CONTENT;

    /* A wrapper such as xargs, timeout or sh -c hands its arguments on. */
    bool wraps = image->shell || program_is(policy, TRAIT_WRAPPER, image->name);
    if (was_piped && wraps && has_opaque_argument(image, step))
        return TAINT_POSSIBLE;
    return step->project && !is_only_searched(step) ? TAINT_LOADED : TAINT_NONE;
}

TaintLevel taint_level_when_given(const Process *process, guint index, const char *at)
{
    if (!handles_data(process->image) || streq(process->image->name, "env"))
        return TAINT_LOADED;
    return role_logs_in_with(process->image, index, at) ? TAINT_KEY : TAINT_ARGUMENT;
}

bool taint_level_restricts(const Process *process, const TaintStep *step)
{
    if (is_workspace(step))
        return false;
    if (step->level == TAINT_PUSHED)
        return process->image->pushes || process->image->repository;
    if (step->level == TAINT_POSSIBLE)
        return process->image->handling == HANDLING_UPLOADS;
    return step->level != TAINT_LOADED || step->is_cloud_key;
}

bool taint_level_is_loaded(const Process *process, const TaintStep *step)
{
    return step->project && !is_workspace(step) && !is_only_searched(step) &&
           step->level != TAINT_PUSHED && !taint_level_restricts(process, step);
}

bool process_is_restricted(const Process *process)
{
    if (!process->taint || process->is_harness_process)
        return false;
    EACH (const TaintStep, step, process->taint)
        if (taint_level_restricts(process, step))
            return true;
    return false;
}
