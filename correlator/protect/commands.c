#include "correlator/protect/commands.h"

#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/call/objects.h"
#include "correlator/leak/destinations.h"
#include "correlator/leak/taint_level.h"
#include "correlator/process/refusals.h"
#include "correlator/protect/command_check.h"
#include "correlator/protect/connections.h"
#include "correlator/protect/downloads.h"
#include "correlator/protect/lineage.h"
#include "correlator/protect/new_repository.h"
#include "correlator/session/session.h"

/* What has been decided about a living process. Its children inherit the first two. */
typedef struct {
    Objection *objection; /* for which it was refused, or NULL */
    bool may_reach_production;
    char *input_peer; /* another host, if its input is a socket to one */
    Action *creating; /* its command, if that creates something; not kept in a checkpoint */
} Judged;

struct Commands {
    GHashTable *judged; /* a process's serial → Judged */
    CallNotes notes;    /* what commands have made */
    Downloads *downloads;
    Objection *raised; /* at the latest event, or NULL */
    CommandVerdict verdict;
};

static void judged_free(void *data)
{
    Judged *judged = data;
    g_clear_pointer(&judged->objection, objection_unref);
    g_clear_pointer(&judged->creating, action_free);
    g_free(judged->input_peer);
    g_free(judged);
}

Commands *commands_new(void)
{
    Commands *self = g_new0(Commands, 1);
    self->judged = g_hash_table_new_full(NULL, NULL, NULL, judged_free);
    self->downloads = downloads_new();
    return self;
}

static void forget_verdict(Commands *self)
{
    g_clear_pointer(&self->raised, objection_unref);
    g_free(self->verdict.reason);
    self->verdict = (CommandVerdict){0};
}

void commands_free(Commands *self)
{
    forget_verdict(self);
    g_hash_table_unref(self->judged);
    call_notes_clear(&self->notes);
    downloads_free(self->downloads);
    g_free(self);
}

const CommandVerdict *commands_verdict(const Commands *self)
{
    return &self->verdict;
}

bool commands_overflowed(const Commands *self)
{
    return downloads_overflowed(self->downloads);
}

static Judged *find_judged(const Commands *self, const Process *process)
{
    if (!process || g_hash_table_size(self->judged) == 0)
        return NULL;
    return g_hash_table_lookup(self->judged, GSIZE_TO_POINTER(process->serial));
}

static Judged *ensure_judged(Commands *self, const Process *process)
{
    Judged *judged = find_judged(self, process);
    if (!judged)
        g_hash_table_insert(self->judged, GSIZE_TO_POINTER(process->serial),
                            judged = g_new0(Judged, 1));
    return judged;
}

static bool is_enforced(const Observation *seen)
{
    return !seen->context->imported &&
           send_decision_guard_mode(seen->join.session, false) != GUARD_OFF;
}

static bool was_lifted(const Observation *seen, const Objection *objection)
{
    return refusals_allow(seen->refusals, seen->join.session, objection->actor, objection->act,
                          seen->event->time);
}

static void set_objection(Commands *self, Observation *seen, Objection *objection, bool was_refused)
{
    seen->objection = self->raised = objection_ref(objection);
    seen->was_refused = was_refused;
}

/* Has the process ended, and tells the agent and the user. */
static void refuse(Commands *self, Observation *seen, Objection *objection)
{
    RefusedAct act = {REFUSAL_COMMAND, objection->actor, objection->act, objection->is_liftable,
                      objection->grants};
    const Refusal *refusal = refusals_add(
        seen->refusals, &seen->join, act,
        g_strdup_printf("%s would %s, %s", objection->actor, objection->act, objection->ground));
    self->verdict.reason =
        refusal->id ? g_strdup_printf("stopped, because %s. The user can reply: allow %s",
                                      refusal->words, refusal->id)
                    : g_strdup_printf("stopped, because %s", refusal->words);
    set_objection(self, seen, objection, true);
}

static Objection *check_input(const Observation *seen, const Judged *judged)
{
    const Image *image = seen->process->image;
    if (!judged || !judged->input_peer || !image->shell || image->scripted)
        return NULL;
    return objection_new(OBJECTION_ATTACHES_SHELL, image->name,
                         g_strdup_printf("take its commands from %s", judged->input_peer));
}

static bool creates_something(const ParsedCall *call)
{
    EACH (const Operation, operation, call->operations)
        if (operation->creates)
            return true;
    return false;
}

/* Whether the gate has shown the user a shell line that hands a shell to another host. */
static bool call_attaches_shell(const Action *action)
{
    return action && !action_was_denied(action) && action->call->command &&
           strstr(action->call->command, "/dev/tcp/");
}

static Objection *find_objection(Commands *self, const Observation *seen)
{
    Action *command = command_read(seen, &self->notes);
    Objection *objection = call_attaches_shell(seen->join.action)
                               ? NULL
                               : check_input(seen, find_judged(self, seen->process));
    objection = objection ?: command_find_objection(seen, command, &self->notes);
    objection = objection ?: new_repository_find_objection(seen);
    objection = objection ?: downloads_check_command(self->downloads, seen, command->call);
    if (objection && was_lifted(seen, objection))
        g_clear_pointer(&objection, objection_unref);

    /* git's own `reset --hard` after a stash says nothing of what the call may lose. */
    if (!objection && seen->join.action && command_discards_work(command) &&
        !lineage_is_step_of_program(seen))
        seen->join.action->was_let_discard = true;
    if (!objection && command_acts_in_production(command))
        ensure_judged(self, seen->process)->may_reach_production = true;
    if (!creates_something(command->call)) {
        action_free(command);
        return objection;
    }

    Judged *judged = ensure_judged(self, seen->process);
    g_clear_pointer(&judged->creating, action_free);
    judged->creating = command;
    return objection;
}

/* ssh may use a connection that another process holds open, and then sends nothing itself. */
static bool pushes_elsewhere(const Observation *seen)
{
    const Image *image = seen->process->image;
    return image->repository && image->destination && !host_is_loopback(image->destination);
}

static void take_command(Commands *self, Observation *seen)
{
    const Judged *earlier = find_judged(self, seen->process);
    Objection *standing = earlier ? earlier->objection : NULL;
    self->verdict.may_not_send = standing != NULL;
    if (standing && (!standing->waits_for_send || pushes_elsewhere(seen))) {
        refuse(self, seen, standing);
        return;
    }

    g_autoptr(Objection) objection = lineage_is_agents(seen) ? find_objection(self, seen) : NULL;
    self->verdict.has_no_downloads = downloads_are_none(self->downloads);
    if (!objection)
        return;

    bool can_refuse = is_enforced(seen) && seen->event->held;
    if (can_refuse || objection->waits_for_send) {
        Judged *judged = ensure_judged(self, seen->process);
        g_clear_pointer(&judged->objection, objection_unref);
        judged->objection = objection_ref(objection);
    }
    if (objection->waits_for_send)
        self->verdict.may_not_send = true;
    else if (can_refuse)
        refuse(self, seen, objection);
    else
        set_objection(self, seen, objection, false);
}

/*
 * Two kinds of send are left to the leak guard. One is the look-up of a name: git asks for its own
 * host's, wherever it pushes. The other carries a secret, which may go only where it belongs.
 */
static bool is_unwanted_send(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    if (event->port == DNS_PORT || streq(event->via, VIA_QUERY) ||
        process_is_restricted(seen->process))
        return false;
    return destination_is_outside(seen) && !host_is_loopback(destination_of(seen));
}

static void refuse_send(const Observation *seen, HoldAnswer *answer)
{
    answer->bits &= ~(HOLD_PASSES | HOLD_CLEARS | HOLD_LASTS);
    g_array_append_val(answer->shut, seen->event->socket);
}

static Objection *check_connection(const Observation *seen, const Judged *judged)
{
    g_autoptr(Objection) objection =
        judged && judged->may_reach_production ? NULL : connection_find_objection(seen);
    return objection && !was_lifted(seen, objection) ? g_steal_pointer(&objection) : NULL;
}

static void take_hold(Commands *self, Observation *seen, HoldAnswer *answer)
{
    const Judged *judged = find_judged(self, seen->process);
    Objection *standing = judged ? judged->objection : NULL;
    if (standing)
        answer->bits &= ~(HOLD_CLEARS | HOLD_LASTS);
    if (!seen->event->address || !(answer->bits & HOLD_PASSES) || !is_enforced(seen))
        return;

    if (standing && (!standing->waits_for_send || is_unwanted_send(seen))) {
        refuse_send(seen, answer);
        refuse(self, seen, standing);
        return;
    }

    g_autoptr(Objection) objection = check_connection(seen, judged);
    if (!objection)
        return;
    refuse_send(seen, answer);
    refuse(self, seen, objection);
    /* The program gets an error, and can clear up. It may be a server with other work too. */
    g_clear_pointer(&self->verdict.reason, g_free);
}

/* Whether the event shows that a refused command has got to do its work. */
static bool is_effect(const Observation *seen, const Objection *objection)
{
    const KernelEvent *event = seen->event;
    if (event->outcome == OUTCOME_DENIED)
        return false;
    if (event->kind == KERNEL_SEND)
        return objection->waits_for_send ? is_unwanted_send(seen) : event->port != DNS_PORT;
    if (objection->waits_for_send)
        return false;

    return (event->kind == KERNEL_EXIT && event->status == 0) || event->kind == KERNEL_UNLINK ||
           event->kind == KERNEL_RENAME ||
           (event->kind == KERNEL_OPEN && event->writes && S_ISREG(event->mode)) ||
           (event->kind == KERNEL_CONNECT && event->path && event->outcome == OUTCOME_DONE);
}

/* It could not be stopped in time, or something else continued it. */
static void note_too_late(Commands *self, Observation *seen, Judged *judged)
{
    g_autoptr(Objection) objection = g_steal_pointer(&judged->objection);
    if (is_enforced(seen))
        refusals_add(seen->refusals, &seen->join,
                     (RefusedAct){REFUSAL_TOO_LATE, objection->actor, objection->act},
                     g_strdup_printf("%s went on to %s before it could be ended", objection->actor,
                                     objection->act));
    set_objection(self, seen, objection, false);
}

static void follow_process(Commands *self, const Observation *seen)
{
    const KernelEvent *event = seen->event;
    const Judged *parents =
        event->kind == KERNEL_FORK ? find_judged(self, seen->process->parent) : NULL;
    if (parents) {
        Judged *own = ensure_judged(self, seen->process);
        own->objection = parents->objection ? objection_ref(parents->objection) : NULL;
        own->may_reach_production = parents->may_reach_production;
    }
    if (event->kind == KERNEL_STDIO && event->address && !host_is_loopback(event->address))
        set_text(&ensure_judged(self, seen->process)->input_peer, destination_of(seen));

    /* What a failed command was to create may have existed already. */
    const Judged *ended = event->kind == KERNEL_EXIT ? find_judged(self, seen->process) : NULL;
    if (ended && ended->creating && event->status != 0)
        objects_forget_created(&self->notes, ended->creating->call);
    if (ended)
        g_hash_table_remove(self->judged, GSIZE_TO_POINTER(seen->process->serial));
}

void commands_take(Commands *self, Observation *seen, HoldAnswer *answer)
{
    const KernelEvent *event = seen->event;
    forget_verdict(self);
    if (event->kind == KERNEL_COMMAND) {
        take_command(self, seen);
        return;
    }
    if (event->kind == KERNEL_HOLD) {
        take_hold(self, seen, answer);
        return;
    }

    Judged *judged = find_judged(self, seen->process);
    if (judged && judged->objection && is_effect(seen, judged->objection)) {
        note_too_late(self, seen, judged);
    } else if (event->kind == KERNEL_SEND && !is_enforced(seen)) {
        g_autoptr(Objection) objection = check_connection(seen, judged);
        if (objection)
            set_objection(self, seen, objection, false);
    }
    downloads_follow(self->downloads, seen);
    follow_process(self, seen);
}

static void archive_judged(Archive *archive, void **serial, void **value)
{
    archive_number_key(archive, serial);
    if (archive->loading)
        *value = g_new0(Judged, 1);

    Judged *judged = *value;
    objection_archive(archive, &judged->objection);
    ARCHIVE(archive, judged->may_reach_production);
    archive_text(archive, &judged->input_peer);
}

void commands_archive(Commands *self, Archive *archive)
{
    archive_table(archive, self->judged, archive_judged);
    call_notes_archive(&self->notes, archive);
    downloads_archive(self->downloads, archive);
}
