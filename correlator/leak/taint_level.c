#include "correlator/leak/taint_level.h"

#include "correlator/base/credentials.h"
#include "correlator/base/paths.h"
#include "correlator/base/redaction.h"
#include "correlator/process/role.h"

#define OPAQUE_BYTES_MIN 12

static bool is_always_content(const TaintStep *step)
{
    return !step->project && !step->is_cloud_key;
}

/*
 * The workspace's taint follows each push and archive so that it can be reported, but it never
 * causes a refusal.
 */
static bool is_workspace(const TaintStep *step)
{
    return streq(step->secret->name, "workspace");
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

static bool mentions(const Image *image, const char *path)
{
    const char *leaf = path_leaf(path);
    for (guint i = 1; image->argv[0] && image->argv[i]; i++)
        for (const char *at = image->argv[i]; (at = strstr(at, leaf)); at++)
            if (at == image->argv[i] || strchr("/@=<'\"", at[-1]))
                return true;
    return false;
}

/*
 * Whether the program was handed the file to process: as an operand, or as its standard input,
 * which the sensor reports as a program's first open.
 */
static bool is_given_as_input(const Process *process, const char *path)
{
    return !process->image->shell && (!process->has_opened || has_operand(process->image, path));
}

TaintLevel taint_level_when_opened(const Policy *policy, const Process *process,
                                   const Secret *secret, const char *path)
{
    const Image *image = process->image;
    bool searches = program_is(policy, TRAIT_SEARCHER, image->name);
    if (searches && !mentions(image, path) && !is_given_as_input(process, path))
        return TAINT_POSSIBLE;

    bool is_loadable = secret->loadable || (secret_has_home(secret) && !image->shell);
    if (!is_loadable || process->under_install_script)
        return TAINT_CONTENT;

    bool is_inline_code = image->inline_code && mentions(image, path);
    bool reads_as_data = handles_data(image) || is_inline_code || is_given_as_input(process, path);
    return reads_as_data ? TAINT_CONTENT : TAINT_LOADED;
}

TaintLevel taint_level_when_read(const Process *process, const TaintStep *step, const char *path)
{
    if (is_always_content(step) || is_workspace(step) || !path || handles_data(process->image) ||
        is_given_as_input(process, path))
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
    if (image->handling == HANDLING_SUMMARISES || step->level == TAINT_KEY)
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

/* Whether a word of its argv could be a secret that was encoded on the way. */
static bool has_opaque_argument(const Image *image)
{
    for (guint i = 1; image->argv[0] && image->argv[i]; i++) {
        gsize length;
        for (const char *at = image->argv[i]; *at; at += MAX(length, 1)) {
            length = strspn(at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+");
            bool is_mark = length == REDACTED_DIGITS && at[length] == ']';
            bool is_odd = length >= OPAQUE_BYTES_MIN && may_be_random(at, length) &&
                          !is_hash_or_uuid(at, length);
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
    if (is_always_content(step) || is_workspace(step) ||
        (process->under_install_script && step->level > TAINT_LOADED))
        return step->level;

    /*
     * An exec clears the process's memory. So a secret that came through a pipe survives it only in
     * the arguments, where it may be encoded.
     */
    bool was_piped =
        step->level == TAINT_POSSIBLE || step->level == TAINT_CONTENT || step->is_cloud_key;
    if (was_piped && handles_data(image) && has_opaque_argument(image))
        return TAINT_CONTENT;
    if (step->level == TAINT_CONTENT && program_is(policy, TRAIT_RESOLVER, image->name))
        return TAINT_CONTENT;

    /* A wrapper such as xargs, timeout or sh -c hands its arguments on. */
    bool wraps = image->shell || program_is(policy, TRAIT_WRAPPER, image->name);
    if (was_piped && wraps && has_opaque_argument(image))
        return TAINT_POSSIBLE;
    return step->is_cloud_key ? TAINT_NONE : TAINT_LOADED;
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
    if (step->level == TAINT_POSSIBLE)
        return process->image->handling == HANDLING_UPLOADS;
    return step->level != TAINT_LOADED || step->is_cloud_key;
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
