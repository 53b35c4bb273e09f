#include "userspace/watch/saving.h"

#include <poll.h>
#include <unistd.h>

#include "correlator/base/log.h"
#include "correlator/base/paths.h"
#include "correlator/host/touches.h"
#include "userspace/undo/message.h"
#include "userspace/watch/file_protection.h"
#include "userspace/watch/undo_words.h"

#define ROOTS_MAX 512
#define STARTS_MAX 5
/* A hook gives up soon after this. */
#define UNDO_PATIENCE (8 * SECOND)

typedef struct {
    int saver; /* its socket, or -1 */
    guint starts;
    bool owes_reply;
    bool is_behind; /* it did not answer in time, so no call waits until it has */
    bool asked_to_sync;
    bool wants_look, wants_work;
    bool call_waits; /* the line at hand is of a call, which starts after the saver's reply */
    bool has_doubts; /* the saver has seen changes that a running call may yet turn out to have made
                      */
    guint64 lost_events;        /* as of the last request */
    GPtrArray *roots;           /* that it has been given */
    GPtrArray *open_calls;      /* each Action that may not have its result yet */
    GPtrArray *written;         /* the paths that the last glance found */
    Micros asked, asked_before; /* the last two looks; `written` was written after the earlier */
    GPtrArray *noted, *untold;
    Json *undone; /* the reply to the last undo, or NULL */
} Saving;

static Saving *state_of(const Run *run)
{
    return run_state(run, &saving_part);
}

static void init_state(void *state, const Run *run)
{
    *(Saving *)state = (Saving){-1,
                                .roots = list_new(),
                                .open_calls = g_ptr_array_new(),
                                .written = list_new(),
                                .noted = list_new(),
                                .untold = list_new()};
}

static void clear_state(void *state)
{
    Saving *self = state;
    if (self->saver >= 0)
        close(self->saver);
    g_ptr_array_unref(self->roots);
    g_ptr_array_unref(self->open_calls);
    g_ptr_array_unref(self->written);
    g_ptr_array_unref(self->noted);
    g_ptr_array_unref(self->untold);
    json_object_put(self->undone);
}

static void archive_state(void *state, Archive *archive)
{
    archive_texts(archive, ((Saving *)state)->noted);
}

static void record(Run *run, LogEvent fact)
{
    fact.time = run_now(run);
    recorder_take_fact(run_recorder(run), &fact);
}

static void note(Run *run, const char *text)
{
    Saving *self = state_of(run);
    if (list_has(self->noted, text))
        return;
    list_add_once(self->noted, text, G_MAXUINT);
    list_add_once(self->untold, text, G_MAXUINT);
    record(run, (LogEvent){LOG_CHANGES, .text = text});
}

static void note_gap(Run *run, const char *why)
{
    g_autofree char *detail = g_strconcat(
        "some changes to files can't be undone, and a loss may have gone unseen: ", why, NULL);
    run_note_gap(run, GAP_UNSAVED, detail);
    note(run, why);
}

/* A successor starts with a new look, and so knows nothing of what changed before that. */
static void lose_saver(Run *run, const char *why)
{
    Saving *self = state_of(run);
    close(self->saver);
    self->saver = -1;
    self->owes_reply = self->is_behind = false;
    g_ptr_array_set_size(self->roots, 0);
    record(run, (LogEvent){LOG_WORK});
    note_gap(run, why);
}

static void take_reply(Run *run, Json *reply)
{
    Saving *self = state_of(run);
    if (field(reply, "written")) {
        json_texts(field(reply, "written"), self->written);
        return;
    }
    if (!field(reply, "calls")) {
        json_object_put(self->undone);
        self->undone = json_object_get(reply);
        return;
    }

    self->has_doubts = field_flag(reply, "has_doubts");
    Json *calls = field(reply, "calls");
    for (gsize i = 0; i < items_count(calls); i++) {
        Json *call = item_at(calls, i);
        g_autofree char *session = g_strdup(field_text(call, "session"));
        g_autofree char *action = g_strdup(field_text(call, "action"));
        json_object_object_del(call, "session");
        json_object_object_del(call, "action");
        redact_line(recorder_redactor(run_recorder(run)), call, EXPOSURE_NONE);
        record(run, (LogEvent){LOG_CHANGES, .session = session, .action = action, .changes = call});
    }
    if (field(reply, "work")) {
        redact_line(recorder_redactor(run_recorder(run)), field(reply, "work"), EXPOSURE_NONE);
        record(run, (LogEvent){LOG_WORK, .work = field(reply, "work")});
    }

    g_autoptr(GPtrArray) notes = list_new();
    json_texts(field(reply, "notes"), notes);
    EACH (const char, text, notes)
        note(run, text);
}

/* Returns whether the saver is ready for a request. */
static bool await_reply(Run *run, Micros patience)
{
    Saving *self = state_of(run);
    if (self->saver < 0 || !self->owes_reply)
        return self->saver >= 0;
    if (poll(&(struct pollfd){self->saver, POLLIN}, 1, (int)(patience / 1000)) <= 0)
        return false;

    g_autoptr(Json) reply = message_receive(self->saver);
    self->owes_reply = self->is_behind = false;
    bool is_sync = self->asked_to_sync;
    if (!reply || (is_sync && field(reply, "error")))
        lose_saver(run, field_text(reply, "error") ?: "the process that saves files has ended");
    else
        take_reply(run, reply);
    return self->saver >= 0;
}

/* As await_reply(), for as long as the policy lets a call wait. */
static bool hold_for_reply(Run *run)
{
    Saving *self = state_of(run);
    double seconds = run_context(run)->policy->undo.wait_seconds;
    if (await_reply(run, self->is_behind ? 0 : (Micros)(seconds * SECOND)))
        return true;
    if (self->saver < 0)
        return false;

    /* The gate must not go by a state that may be out of date. */
    if (!self->is_behind)
        record(run, (LogEvent){LOG_WORK});
    self->is_behind = self->wants_work = true;
    g_autofree char *text = g_strdup_printf("saving takes more than %g s, so calls run meanwhile, "
                                            "and what they change first may not be saved",
                                            seconds);
    note(run, text);
    return false;
}

static void send_request(Run *run, Json *request)
{
    Saving *self = state_of(run);
    self->owes_reply = message_send(self->saver, request);
    self->asked_to_sync = streq(field_text(request, "request"), "sync");
    if (!streq(field_text(request, "request"), "undo")) {
        self->asked_before = self->asked;
        self->asked = run_now(run);
    }
    if (!self->owes_reply)
        lose_saver(run, "the process that saves files has ended");
}

static bool start_saver(Run *run)
{
    Saving *self = state_of(run);
    if (self->saver >= 0 || self->starts == STARTS_MAX)
        return self->saver >= 0;
    self->starts++;
    g_autoptr(GError) failure = NULL;
    self->saver = monitor_open(run_worker(run)->monitor,
                               &(MonitorRequest){REQUEST_SAVER, .owner = run_owner(run)}, &failure);
    if (self->saver < 0)
        lose_saver(run, failure->message);
    return self->saver >= 0;
}

static Json *entry_for(Json *calls, GHashTable *entries, const Action *action)
{
    Json *entry = g_hash_table_lookup(entries, action);
    if (entry)
        return entry;
    entry = json_push(calls, json_object_new_object());
    json_put_text(entry, "session", session_id(action->session));
    json_put_text(entry, "action", action->id);
    json_put(entry, "paths", json_object_new_array());
    g_hash_table_insert(entries, (void *)action, entry);
    return entry;
}

static void put_calls(Run *run, const Action *ending, Json *request)
{
    Json *calls = json_put(request, "calls", json_object_new_array());
    g_autoptr(GHashTable) entries = g_hash_table_new(NULL, NULL);
    Touches *touches = host_touches(run_host(run));
    GHashTableIter each;
    g_hash_table_iter_init(&each, touches_by_path(touches));
    for (void *path, *toucher; g_hash_table_iter_next(&each, &path, &toucher);) {
        Json *entry = entry_for(calls, entries, ((const Toucher *)toucher)->action);
        json_push(field(entry, "paths"), json_object_new_string(path));
    }

    guint64 lost = recorder_lost_events(run_recorder(run));
    json_put_flag(request, "has_gaps",
                  lost != state_of(run)->lost_events || touches_are_full(touches));
    state_of(run)->lost_events = lost;
    touches_forget_all(touches);
    if (ending)
        json_put_flag(entry_for(calls, entries, ending), "is_ending", true);
}

/* `ending` is the call whose result has come, or NULL. `roots` may be NULL too. */
static void ask_to_sync(Run *run, const Action *ending, const GPtrArray *roots, bool saves_first)
{
    Saving *self = state_of(run);
    g_autoptr(Json) request = json_object_new_object();
    json_put_text(request, "request", "sync");
    json_put_flag(request, "look", self->wants_look);
    json_put_flag(request, "saves_first", saves_first);
    json_put_flag(request, "call_waits", self->call_waits);
    json_put_flag(request, "wants_work", self->wants_work);
    self->wants_look = self->wants_work = self->has_doubts = false;
    g_ptr_array_set_size(self->written, 0);
    if (roots)
        json_put_texts(request, "roots", roots);
    put_calls(run, ending, request);
    send_request(run, request);
}

static void synchronise(Run *run, const Action *ending, bool saves_first)
{
    if (!hold_for_reply(run))
        return;
    ask_to_sync(run, ending, NULL, saves_first);
    hold_for_reply(run);
}

static bool is_turn(const LogEvent *event)
{
    return event->kind == LOG_INPUT && event->input.source == SOURCE_USER_TURN;
}

/* The shell call whose result the line is, or NULL. */
static const Action *find_ending_call(const Session *session, const LogEvent *event)
{
    const Action *action =
        session && event->kind == LOG_INPUT ? session_action(session, event->action) : NULL;
    return action && action->call->command && !action_was_denied(action) ? action : NULL;
}

/* Whether the sensor saw the call touch the user's work, or a file that may be that. */
static bool has_touched_work(Run *run, const Action *action)
{
    const Work *work = run_context(run)->work;
    GHashTableIter each;
    g_hash_table_iter_init(&each, touches_by_path(host_touches(run_host(run))));
    for (void *path, *toucher; g_hash_table_iter_next(&each, &path, &toucher);) {
        if (((const Toucher *)toucher)->action != action ||
            !objective_in_workspace(session_objective(action->session), path))
            continue;
        if (!work_repository_of(work, path) || !work->is_whole || work_find(work, ALL_WORK, path) ||
            g_str_has_suffix(path, "/.git"))
            return true;
    }
    return false;
}

void saving_before_line(Run *run, Json *line)
{
    LogEvent event = log_event_read(line);
    const Session *session = run_session(run, event.session);
    bool has_touches = g_hash_table_size(touches_by_path(host_touches(run_host(run)))) > 0;
    state_of(run)->call_waits = event.kind == LOG_ACTION;
    if (event.stamp.earlier)
        return;

    /* Only a daemon that has started since the call began can know of work and have no saver. */
    const Action *ending = find_ending_call(session, &event);
    if (ending && state_of(run)->starts == 0 && run_context(run)->work &&
        has_touched_work(run, ending))
        note_gap(run, "the daemon restarted while a call changed your files");
    if (state_of(run)->saver < 0)
        return;

    if (event.kind == LOG_ACTION || event.kind == LOG_END)
        synchronise(run, NULL, true);
    else if (ending || (has_touches && (event.action || is_turn(&event) || event.kind == LOG_IDLE)))
        synchronise(run, ending, false);
}

static void add_edited_files(const Action *action, GPtrArray *paths)
{
    const Objective *objective = session_objective(action->session);
    EACH (const Operation, operation, action->call->operations) {
        const Target *file = operation_first_target(operation);
        if (operation->kind == OPERATION_WRITE && file->kind == TARGET_PATH && !file->unknown &&
            !operation->command && *file->value == '/' &&
            !objective_is_work_place(objective, file->value))
            list_add_once(paths, file->value, ROOTS_MAX);
    }
}

static GPtrArray *take_new_roots(Run *run, const Action *action)
{
    Saving *self = state_of(run);
    g_autoptr(GPtrArray) wanted = file_protection_list_open_places(run);
    if (action && !action_was_denied(action))
        add_edited_files(action, wanted);

    GPtrArray *fresh = list_new();
    EACH (const char, path, wanted) {
        if (path_within_any(path, self->roots) || self->roots->len == ROOTS_MAX)
            continue;
        g_ptr_array_add(self->roots, g_strdup(path));
        g_ptr_array_add(fresh, g_strdup(path));
    }
    return fresh;
}

void saving_after_line(Run *run, const Session *session, Json *line)
{
    Saving *self = state_of(run);
    const Context *context = run_context(run);
    LogEvent event = log_event_read(line);
    if (!session || context->policy->undo.mib == 0 || context->uid == NO_OWNER ||
        (!is_turn(&event) && event.kind != LOG_ACTION))
        return;

    const char *workspace = session_objective(session)->workspace;
    if (workspace && path_within(context->home, workspace))
        note(run,
             "a home folder is no workspace, so only the projects that a call works in are saved");
    self->wants_look |= is_turn(&event);
    self->call_waits = event.kind == LOG_ACTION;
    Action *action = event.kind == LOG_ACTION ? session_action(session, event.id) : NULL;
    if (action)
        g_ptr_array_add(self->open_calls, action);
    if (self->saver >= 0 && !await_reply(run, 0))
        return;

    g_autoptr(GPtrArray) roots = take_new_roots(run, action);
    bool has_news = roots->len > 0 || (self->saver >= 0 && self->wants_look);
    if (!has_news || !start_saver(run))
        return;

    /* After a prompt the look goes on while the model thinks. */
    ask_to_sync(run, NULL, roots, true);
    if (action)
        hold_for_reply(run);
}

/*
 * The user may save a file while a call runs or waits for approval, and the call then remove it. So
 * each tick asks what has been written, and the next has that saved which no call has touched.
 */
static void glance(Run *run)
{
    Saving *self = state_of(run);
    for (guint i = self->open_calls->len; i-- > 0;) {
        const Action *action = self->open_calls->pdata[i];
        if (action->answered || action->closed)
            g_ptr_array_remove_index_fast(self->open_calls, i);
    }
    if (await_reply(run, 0) && self->has_doubts) {
        recorder_flush(run_recorder(run), G_MAXINT64);
        ask_to_sync(run, NULL, NULL, false);
        return;
    }
    if (self->open_calls->len == 0 || !await_reply(run, 0) ||
        recorder_lost_events(run_recorder(run)) != self->lost_events)
        return;

    if (self->written->len > 0)
        recorder_flush(run_recorder(run), G_MAXINT64);
    touches_remove_explained(host_touches(run_host(run)), self->written, self->asked_before);
    g_autoptr(Json) request = json_object_new_object();
    json_put_text(request, "request", "glance");
    json_put_texts(request, "edits", self->written);
    g_ptr_array_set_size(self->written, 0);
    send_request(run, request);
}

char *saving_undo(Run *run, const Action *action)
{
    Saving *self = state_of(run);
    if (!start_saver(run) || !hold_for_reply(run))
        return g_strdup("Sidelight can't undo that now. Try `sidelight undo` in a terminal.");

    g_autoptr(Json) request = json_object_new_object();
    json_put_text(request, "request", "undo");
    json_push(json_ensure_array(request, "sessions"),
              json_object_new_string(session_id(action->session)));
    json_push(json_ensure_array(request, "actions"), json_object_new_string(action->id));
    g_clear_pointer(&self->undone, json_object_put);
    send_request(run, request);
    if (!await_reply(run, UNDO_PATIENCE) || !self->undone)
        return g_strdup(
            "Sidelight is still putting the files back. `sidelight undo` shows when it is done.");
    g_autofree char *text =
        undo_words(session_id(action->session), run_context(run)->home, self->undone);
    return text_visible(text);
}

char *saving_take_notes(Run *run)
{
    GPtrArray *untold = state_of(run)->untold;
    if (untold->len == 0)
        return NULL;
    g_autoptr(GString) text = g_string_new("Sidelight can't undo everything here:");
    for (guint i = 0; i < untold->len; i++)
        g_string_append_printf(text, " %s%c", (char *)untold->pdata[i],
                               i + 1 < untold->len ? ';' : '.');
    g_ptr_array_set_size(untold, 0);
    return text_visible(text->str);
}

/* A harness that is killed reports neither its last result nor its end. */
static void finish(Run *run)
{
    if (state_of(run)->saver >= 0)
        synchronise(run, NULL, true);
}

const RunPart saving_part = {sizeof(Saving), init_state,     clear_state,
                             archive_state,  .tick = glance, .end = finish};
