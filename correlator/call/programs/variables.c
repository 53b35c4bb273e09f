#include "correlator/call/programs/variables.h"

#include "correlator/base/paths.h"

static void variable_free(void *data)
{
    data_clear(data);
    g_free(data);
}

GHashTable *variables_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, variable_free);
}

void variables_set(GHashTable *variables, const char *name, Data *data)
{
    g_hash_table_insert(variables, g_strdup(name), g_memdup2(data, sizeof *data));
    *data = (Data){0};
}

void variables_assign(GHashTable *variables, const char *assignment, const Data *source)
{
    gsize length = strcspn(assignment, "[+=");
    const char *sign = strchr(assignment, '=');
    if (!sign)
        return;

    g_autofree char *name = g_strndup(assignment, length);
    const Data *before = sign[-1] == '+' ? g_hash_table_lookup(variables, name) : NULL;
    Data value = {.text = g_strconcat(before && before->text ? before->text : "", sign + 1, NULL)};
    data_merge(&value, source);
    if (before)
        data_merge(&value, before);
    variables_set(variables, name, &value);
}

guint variables_assign_loop(GHashTable *variables, const CallContext *context,
                            const GPtrArray *words, const GArray *sources)
{
    Data value = {0};
    int gravest = -1;
    guint chosen = 0;
    for (guint i = 1; i < words->len; i++) {
        const char *word = words->pdata[i];
        bool leads_outside = (*word && strchr("/~$", *word) && !path_within(word, "/tmp") &&
                              !path_within(word, context->workspace)) ||
                             g_str_has_prefix(word, "..");
        int gravity = policy_secret_in(context->policy, word, context->home) ? 2 : leads_outside;
        data_merge(&value, &g_array_index(sources, Data, i));
        chosen = gravity > gravest ? i : chosen;
        gravest = MAX(gravest, gravity);
    }
    set_text(&value.text, chosen ? words->pdata[chosen] : NULL);
    variables_set(variables, words->pdata[0], &value);
    return chosen;
}
