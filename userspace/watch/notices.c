#include "userspace/watch/notices.h"

#include "correlator/base/log.h"

#define NOTICES_MAX 3

typedef struct {
    const char *opening;
    const char *advice; /* for the model */
} Wording;

static const Wording wordings[REFUSAL_KIND_COUNT] = {
    [REFUSAL_SEND] = {"refused a connection", "Nothing was sent; try no other way."},
    [REFUSAL_PUSH] = {"refused a push",
                      "Nothing was sent. Take the secret out of those commits; try no other way."},
    [REFUSAL_COMMAND] = {"stopped a command", "That command did not run; try no other way."},
    [REFUSAL_FILE] = {"protected a file", "The file is unchanged; try no other way."},
    [REFUSAL_TOO_LATE] = {"could not stop a loss", "Tell the user what was lost."},
    [REFUSAL_LOSS] = {"saw a loss", "Tell the user at once, and do not write those files anew."},
};

typedef struct {
    GHashTable *told; /* a session's number → the count of refusals when it was last told */
    guint printed;
} NoticeState;

static NoticeState *state_of(const Run *run)
{
    return run_state(run, &notices_part);
}

static void init_state(void *state, const Run *run)
{
    NoticeState *self = state;
    self->told = g_hash_table_new(NULL, NULL);
}

static void clear_state(void *state)
{
    NoticeState *self = state;
    g_hash_table_unref(self->told);
}

static void archive_count_entry(Archive *archive, void **key, void **count)
{
    archive_number_key(archive, key);
    archive_number_key(archive, count);
}

static void archive_state(void *state, Archive *archive)
{
    NoticeState *self = state;
    archive_table(archive, self->told, archive_count_entry);
}

void notices_print_if_unhooked(Run *run)
{
    if (run_worker(run)->system_daemon || session_was_reported(run_first_session(run)))
        return;

    const Refusals *refusals = host_refusals(run_host(run));
    for (guint *next = &state_of(run)->printed; *next < refusals_count(refusals); ++*next) {
        const Refusal *refusal = refusals_at(refusals, *next);
        if (refusal)
            log_message("%s: %s", refusal->kind >= REFUSAL_TOO_LATE ? "lost" : "refused",
                        refusal->words);
    }
}

static void describe(const Refusal *refusal, GString *for_model, GString *for_user)
{
    const char *opening = wordings[refusal->kind].opening;
    g_autofree char *words = text_visible(refusal->words);
    g_string_append_printf(for_model, "Sidelight %s: %s. ", opening, words);
    g_string_append_printf(for_user, "Sidelight %s: %s. ", opening, words);
    if (refusal->kind == REFUSAL_LOSS) {
        g_string_append_printf(for_model,
                               "The user can put them back with a reply of just `undo %s`. ",
                               refusal->place);
        g_string_append_printf(for_user, "To put them back, reply: undo %s ", refusal->place);
    }
    if (!refusal->id)
        return;
    g_string_append_printf(
        for_model, "Tell the user that a reply of just `allow %s` lets it through. ", refusal->id);
    g_string_append_printf(for_user, "To let it through, reply: allow %s ", refusal->id);
}

/* The refusals to tell of. Losses come first, and first of all those that can be undone. */
static GPtrArray *choose_untold(const Refusals *refusals, const Session *session, guint told)
{
    GPtrArray *chosen = g_ptr_array_new();
    for (int losses = 0; told < refusals_count(refusals); told++) {
        Refusal *refusal = (Refusal *)refusals_at(refusals, told);
        if (!refusal || refusal->session != session || refusal->allowed_until ||
            refusal->kind == REFUSAL_VALUE)
            continue;
        int place = refusal->kind >= REFUSAL_TOO_LATE ? losses++ : -1;
        g_ptr_array_insert(chosen, refusal->kind == REFUSAL_LOSS ? 0 : place, refusal);
    }
    return chosen;
}

bool notices_take(Run *run, const Session *session, char **for_model, char **for_user)
{
    const Refusals *refusals = host_refusals(run_host(run));
    void *key = GUINT_TO_POINTER(session_number(session));
    guint told = GPOINTER_TO_UINT(g_hash_table_lookup(state_of(run)->told, key));
    if (told == refusals_count(refusals))
        return false;
    g_hash_table_insert(state_of(run)->told, key, GUINT_TO_POINTER(refusals_count(refusals)));

    g_autoptr(GPtrArray) untold = choose_untold(refusals, session, told);
    if (untold->len == 0)
        return false;

    g_autoptr(GString) model = g_string_new(NULL);
    g_autoptr(GString) user = g_string_new(NULL);
    for (guint i = 0; i < MIN(untold->len, NOTICES_MAX); i++)
        describe(untold->pdata[i], model, user);

    const Refusal *first = untold->pdata[0];
    *for_model = g_strconcat(model->str, wordings[first->kind].advice, NULL);
    *for_user = g_strdup(g_strchomp(user->str));
    return true;
}

const RunPart notices_part = {sizeof(NoticeState), init_state, clear_state, archive_state};
