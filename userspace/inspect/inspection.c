#include "userspace/inspect/inspection.h"

#include "correlator/leak/carriers.h"
#include "userspace/probe/repository.h"
#include "userspace/undo/checkout.h"

#define FOUND_MAX 256
#define KEY_HEADING "PRIVATE KEY-----\n"
#define KEY_LINE_BYTES_MIN 64

typedef struct {
    const Inspection *inspection;
    GPtrArray *found;
} Search;

static void found_value_free(void *found)
{
    g_free(((FoundValue *)found)->value);
    g_free(found);
}

static void add_found(GPtrArray *found, FoundValue fresh)
{
    bool is_new = found->len < FOUND_MAX;
    EACH (const FoundValue, known, found)
        is_new &= !streq(known->value, fresh.value);
    if (is_new)
        g_ptr_array_add(found, g_memdup2(&fresh, sizeof fresh));
    else
        g_free(fresh.value);
}

static bool note_candidate(void *data, const Candidate *candidate)
{
    Search *search = data;
    g_autofree char *mark = g_strdup_printf("%" G_GUINT64_FORMAT, candidate->mark);
    const char *secret = field_text(search->inspection->values, mark);
    if (!secret && !candidate->is_token)
        return false;
    add_found(search->found, (FoundValue){g_strndup(candidate->start, candidate->length),
                                          secret ?: TOKEN_PATH, candidate->mark});
    return true;
}

/* The first line of a key is much the same in all of its kind, so the second stands for it. */
static void find_private_keys(const char *text, GPtrArray *found)
{
    for (const char *at = text; (at = strstr(at, KEY_HEADING));) {
        at += strlen(KEY_HEADING);
        gsize first = strcspn(at, "\n");
        const char *second = at + first + (at[first] != '\0');
        if (first >= KEY_LINE_BYTES_MIN && !memchr(at, ' ', first) && *second && *second != '-')
            add_found(found, (FoundValue){g_strndup(second, strcspn(second, "\n")), TOKEN_PATH});
    }
}

GPtrArray *inspection_find_values(const Inspection *self, const char *bytes, gsize size)
{
    g_autofree char *text = g_malloc(size + 1);
    for (gsize i = 0; i < size; i++)
        text[i] = (char)(bytes[i] ?: '\n');
    text[size] = '\0';

    Search search = {self, g_ptr_array_new_with_free_func(found_value_free)};
    g_free(redact_chosen(self->redactor, text, &(Chooser){note_candidate, &search, ""}));
    find_private_keys(text, search.found);
    return search.found;
}

git_repository *inspection_open_repository(const Inspection *self, const char *folder)
{
    /* libgit2 takes some milliseconds to start, and most looks do not need it. */
    static bool is_prepared;
    if (!is_prepared)
        checkouts_prepare(self->home);
    is_prepared = true;

    g_auto(Repository) around = repository_find(self->files, folder);
    g_autofree char *top = user_files_real_path(self->files, around.config ? around.top : folder);
    return top ? checkout_open_repository(self->files, top) : NULL;
}
