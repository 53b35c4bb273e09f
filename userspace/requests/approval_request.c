#include "userspace/requests/approval_request.h"

#include "userspace/requests/approval_queue.h"

/*
 * Only watches that have ever held a call are visited, so that no other busy watch delays the
 * answer.
 */
static void visit_watches_with_requests(CommandRequest *request, WatchJob *visit)
{
    GPtrArray *watches = watch_table_list(request->incoming->watches);
    for (guint i = watches->len; i-- > 0;)
        if (!watch_has_requests(watches->pdata[i]))
            g_ptr_array_remove_index(watches, i);
    watches_visit(watches, visit, command_request_finish, request);
}

/*
 * An approver sees the calls. They see the texts behind them only if they may read that session
 * anyway.
 */
static void hide_texts(Json *batch)
{
    json_object_object_del(batch, "objective");
    for (gsize i = 0; i < items_count(field(batch, "requests")); i++)
        json_object_object_del(item_at(field(batch, "requests"), i), "excerpt");
}

static void list_in(Watch *watch, void *data)
{
    const CommandRequest *request = data;
    Json *batches = field(request->reply, "batches");
    EACH (const Run, run, watch_runs(watch)) {
        gsize first = items_count(batches);
        approval_queue_list(run, batches);
        if (request->is_operator || run_context(run)->uid == request->incoming->peer->uid)
            continue;
        for (gsize i = first; i < items_count(batches); i++)
            hide_texts(item_at(batches, i));
    }
}

void approval_request_list(CommandRequest *request)
{
    json_put(request->reply, "batches", json_object_new_array());
    visit_watches_with_requests(request, list_in);
}

/* Root may name the user behind sudo. Anybody else is who the kernel says. */
static char *approver_name(const CommandRequest *request)
{
    const char *behind = field_text(request->fields, "sudo_user");
    if (request->incoming->peer->uid != 0)
        return g_strdup(request->account.name);
    return behind ? g_strdup_printf("%s (as root)", behind) : g_strdup("root");
}

static void answer_in(Watch *watch, void *data)
{
    const CommandRequest *request = data;
    g_autofree char *by = approver_name(request);
    EACH (Run, run, watch_runs(watch)) {
        guint count = approval_queue_answer(run, field_text(request->fields, "id"),
                                            field_flag(request->fields, "granted"), by);
        json_put_int(request->reply, "answered", field_int(request->reply, "answered") + count);
        if (count > 0)
            run_commit(run, command_request_error(request));
    }
}

void approval_request_answer(CommandRequest *request)
{
    json_put_int(request->reply, "answered", 0);
    visit_watches_with_requests(request, answer_in);
}

void approval_request_attend(CommandRequest *request)
{
    Incoming *incoming = request->incoming;
    approvers_subscribe(incoming->approvers, incoming->connection);
    incoming_answer(incoming, NULL);
    json_object_put(request->reply);
    g_free(request);
}
