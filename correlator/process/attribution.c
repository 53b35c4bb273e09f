#include "correlator/process/attribution.h"

#include "correlator/base/paths.h"
#include "correlator/call/shell/syntax.h"
#include "correlator/session/archive_references.h"

#define RECENT_ACTIONS 256
#define LOOSE_BYTES_MIN 8
#define CALL_ID_BYTES_MIN 8
#define EXACT G_MAXSIZE
/* A harness reports a background call as done while its shell is still starting. */
#define START_GRACE (SECOND / 2)

/* How much of a command must be found in a command line that the kernel has cut short. */
#define CUT_MATCH_BYTES 1024

/* An action's command, prepared for comparison with the command lines of processes. */
typedef struct {
    char *unquoted;
    gsize length;
    ShellLine *line;
} Command;

struct Attribution {
    const PeerAuth *peer_auth;
    GHashTable *commands; /* Action → Command, for the recent ones that have been compared */
    GPtrArray *recent;    /* Action, oldest first: the open ones and some that have closed */
};

static void command_free(void *data)
{
    Command *command = data;
    g_free(command->unquoted);
    shell_line_free(command->line);
    g_free(command);
}

Attribution *attribution_new(const PeerAuth *peer_auth)
{
    Attribution *self = g_new(Attribution, 1);
    *self = (Attribution){peer_auth, g_hash_table_new_full(NULL, NULL, NULL, command_free),
                          g_ptr_array_new()};
    return self;
}

void attribution_free(Attribution *self)
{
    g_hash_table_unref(self->commands);
    g_ptr_array_unref(self->recent);
    g_free(self);
}

/* Whether no later event can be joined to the action by time, or to a process that starts. */
static bool is_over(const Action *action, Micros now)
{
    Micros slack = 10 * START_GRACE + 2 * session_context(action->session)->tolerance;
    return action->closed && (action->has_process || action->closed + slack < now);
}

/* The oldest action that needs its window least: one that is closed, or has its process. */
static guint least_needed(const Attribution *self)
{
    for (guint i = 0; i < self->recent->len; i++) {
        const Action *action = self->recent->pdata[i];
        if (action->closed || action->has_process || action_was_denied(action))
            return i;
    }
    return 0;
}

static Action *drop_recent(Attribution *self, guint index)
{
    Action *dropped = g_ptr_array_remove_index(self->recent, index);
    g_hash_table_remove(self->commands, dropped);
    return dropped;
}

void attribution_open(Attribution *self, Action *action)
{
    for (guint i = self->recent->len; i-- > 0;)
        if (is_over(self->recent->pdata[i], action->opened))
            drop_recent(self, i);
    if (action->call->steers)
        return;

    if (self->recent->len == RECENT_ACTIONS) {
        Action *dropped = drop_recent(self, least_needed(self));
        dropped->lost_window = !dropped->closed && !dropped->has_process;
    }
    g_ptr_array_add(self->recent, action);
}

static void archive_recent(Archive *archive, void **action)
{
    *action = archive_action(archive, *action);
}

void attribution_archive(Attribution *self, Archive *archive)
{
    archive_array(archive, self->recent, archive_recent);
}

void attribution_close_all(Attribution *self, const Session *session, Micros now)
{
    EACH (Action, action, self->recent)
        if (action->session == session && !action->closed)
            action->closed = now;
}

/* How far `time` lies outside the action's window, by the times that the harness gave. */
static Micros distance(const Action *action, Micros time)
{
    return MAX(MAX(action->opened - time, action->closed ? time - action->closed : 0), 0);
}

static bool is_open(const Action *action, Micros time)
{
    return distance(action, time) <= session_context(action->session)->tolerance;
}

/*
 * Whether the process could be working for the action's session. It works for the nearest harness
 * above it; with none above it, it could work for any.
 */
static bool serves(const Attribution *self, const Process *process, const Action *action)
{
    const Process *above = process->reports_for_session ? process : process_harness_above(process);
    return !above || above == peer_auth_harness(self->peer_auth, action->session);
}

/*
 * A process keeps the action that it inherited for life. The exception is one under a nested
 * harness, which has actions of its own.
 */
static bool can_join_an_action(const Process *process)
{
    const Join *join = &process->join;
    return !join->action || !process->joined_for_life || join->action->session != join->session;
}

static bool can_match(const Attribution *self, const Process *process, const Action *action)
{
    /* Once the turn is over, whoever runs a denied command is the user, with `!command`. */
    if (action_was_denied(action) && !session_is_in_turn(action->session))
        return false;

    return !action->has_process &&
           (!action->closed ||
            process->started <=
                action->closed + START_GRACE + session_context(action->session)->tolerance) &&
           serves(self, process, action);
}

bool attribution_awaits(const Attribution *self, const Process *process)
{
    if (can_join_an_action(process))
        EACH (const Action, action, self->recent)
            if (can_match(self, process, action))
                return true;
    return false;
}

bool attribution_is_busy(const Attribution *self)
{
    EACH (const Action, action, self->recent)
        if (!action->closed && !action_was_denied(action))
            return true;
    return false;
}

/*
 * The text without white space, quotes and "</dev/null", all of which a harness may add or change
 * when it wraps a command.
 */
static char *without_quoting(const char *text)
{
    GString *out = g_string_new(NULL);
    for (; *text; text++)
        if (!strchr(" \t\r\n'\"\\", *text))
            g_string_append_c(out, *text);
    g_string_replace(out, "</dev/null", "", 0);
    return g_string_free(out, FALSE);
}

static const Command *command_of(const Attribution *self, const Action *action)
{
    Command *command = g_hash_table_lookup(self->commands, action);
    if (command)
        return command;

    command = g_new(Command, 1);
    command->unquoted = without_quoting(action->call->command);
    command->length = strlen(command->unquoted);
    command->line = shell_parse(action->call->command);
    g_hash_table_insert(self->commands, (Action *)action, command);
    return command;
}

/* A process's command line, prepared for comparison with the commands of actions. */
typedef struct {
    const Image *image;
    ShellLine *script; /* a shell's -c argument, or NULL */
    char *unquoted;
    gsize length;
    bool first; /* it is the run's first process, whose script may mention many calls */
} CommandLine;

static bool has_own_lines(const char *text, const char *command)
{
    gsize length = strlen(command);
    for (const char *at = strstr(text, command); at; at = strstr(at + 1, command))
        if (at > text && at[-1] == '\n' && at[length] == '\n')
            return true;
    return false;
}

static bool carries_exactly(const CommandLine *candidate, const char *command)
{
    char **argv = candidate->image->argv;
    for (guint i = 1; argv[0] && argv[i]; i++)
        if (streq(argv[i], command) && (candidate->script || *argv[i - 1] == '-'))
            return true;
    if (candidate->script)
        EACH (const ShellCommand, part, candidate->script->commands)
            if (part->words->len == 2 && streq(shell_command_word(part, 0), "eval") &&
                streq(shell_command_word(part, 1), command))
                return true;
    return false;
}

/* Whether both have the same words, with or without the folder of the program. */
static bool has_same_words(const CommandLine *candidate, const Command *command)
{
    const char *program = candidate->image->argv[0];
    gsize folder = program ? MIN(candidate->length, (gsize)(path_leaf(program) - program)) : 0;
    return streq(command->unquoted, candidate->unquoted) ||
           streq(command->unquoted, candidate->unquoted + folder);
}

/* How surely the process is the action's own: EXACT, the length of a looser match, or 0. */
static gsize match_strength(const Attribution *self, const CommandLine *candidate,
                            const Action *action)
{
    const Image *image = candidate->image;
    const char *text = action->call->command;
    if (strlen(action->id) >= CALL_ID_BYTES_MIN &&
        g_strv_contains((const char *const *)image->argv, action->id))
        return EXACT;
    if (!text || !*text)
        return 0;

    const Command *command = command_of(self, action);
    if (carries_exactly(candidate, text) || has_same_words(candidate, command))
        return EXACT;
    if (image->hook || image->lone_shell || candidate->first || !image->argv[0])
        return 0;

    const char *last = image->argv[g_strv_length(image->argv) - 1];
    if (candidate->script && has_own_lines(last, text))
        return EXACT / 2 + command->length;

    /* A denied call is not expected to run, so a mere likeness is no sign that it did. */
    if (action_was_denied(action))
        return 0;

    gsize sought = image->cut ? MIN(command->length, CUT_MATCH_BYTES) : command->length;
    bool is_inside =
        memmem(candidate->unquoted, candidate->length, command->unquoted, sought) != NULL;
    return is_inside && command->length >= LOOSE_BYTES_MIN ? command->length : 0;
}

static void assign(Process *process, Action *action, JoinKind kind)
{
    process->join = (Join){action->session, action, kind, false};
    process->joined_for_life = process->is_action_root = true;
    /* No hook calls in an imported run, so take whoever starts the calls to be the harness. */
    if (session_context(action->session)->imported && kind == JOIN_LINEAGE && process->parent)
        process->parent->is_harness_process = true;
}

static bool match_by_lineage(Attribution *self, Process *process)
{
    const Image *image = process->image;
    guint count = g_strv_length(image->argv);
    const char *script =
        image->shell ? shell_script_argument((const char *const *)image->argv, count) : NULL;
    g_autoptr(ShellLine) line = script ? shell_parse(script) : NULL;
    g_autofree char *joined = g_strjoinv(" ", image->argv);
    g_autofree char *unquoted = without_quoting(joined);
    CommandLine candidate = {image, line, unquoted, strlen(unquoted),
                             !process->parent && !process->skips_ancestors};

    Action *best = NULL;
    gsize best_strength = 0;
    EACH (Action, action, self->recent) {
        gsize found =
            can_match(self, process, action) ? match_strength(self, &candidate, action) : 0;
        bool likelier = best && (action_was_denied(best) || (best->closed && !action->closed));
        if (found > best_strength || (found == best_strength && likelier)) {
            best = action;
            best_strength = found;
        }
    }
    if (!best)
        return false;
    best->has_process = best_strength > EXACT / 2;
    assign(process, best, JOIN_LINEAGE);
    return true;
}

static bool runs_part_of(const Image *image, const ShellLine *line)
{
    guint count = g_strv_length(image->argv);
    EACH (const ShellCommand, part, line->commands) {
        guint words = part->words->len;
        /* A #! script's interpreter comes before its words. */
        guint equal = 0;
        while (equal < MIN(words, count) &&
               streq(path_leaf(shell_command_word(part, words - 1 - equal)),
                     path_leaf(image->argv[count - 1 - equal])))
            equal++;
        if (words > 0 && equal == words && count <= words + 2)
            return true;
    }
    return false;
}

void attribution_match(Attribution *self, Process *process)
{
    if (!attribution_awaits(self, process) || match_by_lineage(self, process) ||
        process->image->hook)
        return;
    /* A shell that stays open gets its commands through a pipe, so only their parts can be seen. */
    EACH (Action, action, self->recent)
        if (action->call->command && is_open(action, MAX(process->started, action->opened)) &&
            !action_was_denied(action) && can_match(self, process, action) &&
            runs_part_of(process->image, command_of(self, action)->line))
            assign(process, action, JOIN_TIME);
}

/* Harnesses write to NAME.tmp.123 and then rename it to NAME. */
static bool is_temporary_name_for(const char *path, const char *name)
{
    gsize length = strlen(name);
    return strncmp(path, name, length) == 0 && path[length] == '.' && !strchr(path + length, '/');
}

static bool touches(const Target *target, const char *path)
{
    if (!path)
        return false;
    if (path_within(path, target->value))
        return true;
    if (target->effect == EFFECT_WRITE && is_temporary_name_for(path, target->value))
        return true;
    return strchr(target->value, '*') && path_matches(path, target->value, NULL);
}

static bool is_about(const KernelEvent *event, const Target *target)
{
    /*
     * A target that is only the program to run says nothing about the files or hosts that it will
     * touch.
     */
    if (target->effect == EFFECT_EXECUTE)
        return false;
    if (target->kind == TARGET_HOST)
        return streq(target->value, event->address) || streq(target->value, event->host);
    return target->kind == TARGET_PATH && event->kind != KERNEL_EXEC &&
           (touches(target, event->path) || touches(target, event->other));
}

const Target *action_target_of(const Action *action, const KernelEvent *event)
{
    const Target *found = NULL;
    EACH (const Target, target, action->call->targets) {
        if (!is_about(event, target))
            continue;
        if (!found || (action_target_status(action, target)->flagged &&
                       !action_target_status(action, found)->flagged))
            found = target;
    }
    return found;
}

/* The likeliest of the actions that could be behind an event. */
typedef struct {
    Action *action;
    guint count;
} Choice;

static void consider(Choice *choice, Action *action, Micros time)
{
    choice->count++;
    if (!choice->action || distance(action, time) <= distance(choice->action, time))
        choice->action = action;
}

/*
 * Whether touching the call's target is enough to join the process to it. The window of a denied
 * call stays open, since no result comes, and meanwhile the harness goes on with work of its own.
 */
static bool may_join_by_target(const Process *process, const Action *action, bool has_own_process)
{
    if (has_own_process)
        return !process->reports_for_session && !action_was_denied(action);
    bool is_background_git = !process->is_harness_process && process_is_harness_or_its_git(process);
    return !(is_background_git && action_was_denied(action));
}

Join attribution_join(const Attribution *self, const Process *process, const KernelEvent *event)
{
    /* Time alone would blame whichever call is open when a background job wakes. */
    if (!can_join_an_action(process))
        return process->join;
    Join join = process->join;
    if (process->image->hook || process->image->lone_shell)
        return join;

    /*
     * A harness talks to its model all the time, so its own events join only by their target. Its
     * helpers, such as MCP servers, may join by time alone.
     */
    const Process *parent = process->parent;
    bool subshell = parent && !parent->reports_for_session && !parent->is_harness_process &&
                    process_harness_above(parent);
    bool helper = !process->reports_for_session && !process->is_harness_process &&
                  (process->execs > 0 || !parent || subshell);
    Choice by_target = {0};
    Choice by_window = {0};
    EACH (Action, action, self->recent) {
        if (action->has_process || !is_open(action, event->time) || !serves(self, process, action))
            continue;
        bool own_process = action->call->command && !session_context(action->session)->imported;
        if (may_join_by_target(process, action, own_process) && action_target_of(action, event))
            consider(&by_target, action, event->time);
        if (helper && !own_process && !action_was_denied(action))
            consider(&by_window, action, event->time);
    }
    Choice choice = by_target.action ? by_target : by_window;
    return choice.action
               ? (Join){choice.action->session, choice.action, JOIN_TIME, choice.count > 1}
               : join;
}
