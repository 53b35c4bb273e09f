#include "correlator/call/objects.h"

#define NAME_BYTES_MAX 256
#define CREATED_MAX 4096

static char *singular(const char *word)
{
    gsize length = strlen(word);
    if (g_str_has_suffix(word, "ies"))
        return g_strdup_printf("%.*sy", (int)length - 3, word);
    if (g_str_has_suffix(word, "sses") || g_str_has_suffix(word, "xes") ||
        (g_str_has_suffix(word, "ches") && !streq(word, "caches")))
        return g_strndup(word, length - 2);

    bool is_plural = length > 3 && word[length - 1] == 's' && !strchr("sui", word[length - 2]);
    return g_strndup(word, length - is_plural);
}

char *object_noun(const Policy *policy, const char *word)
{
    char *noun = singular(word);
    gsize length = strlen(noun);
    EACH (const char, pair, policy->objects.short_forms) {
        if (strncmp(pair, noun, length) == 0 && pair[length] == ':') {
            set_text(&noun, pair + length + 1);
            break;
        }
    }
    return noun;
}

char *object_named_in(const Policy *policy, const char *name)
{
    const GPtrArray *const lists[] = {policy->objects.lasting, policy->objects.passing,
                                      policy->objects.derived, policy->objects.secret,
                                      policy->objects.access,  policy->objects.protection};
    g_autofree char *start = g_strndup(name, NAME_BYTES_MAX);
    g_autoptr(GPtrArray) words = identifier_words(start);
    for (guint at = words->len; at-- > 0;) {
        g_autofree char *noun = object_noun(policy, words->pdata[at]);
        for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
            if (list_has(lists[i], noun))
                return g_steal_pointer(&noun);
    }
    return NULL;
}

/* A text that is the same for one thing at one place. A database or a branch is its own place. */
static char *identify(const Place *place, const char *object, const char *name)
{
    GString *key = g_string_new(streq(object, "row") ? "table" : object);
    g_string_append_printf(key, "\n%.*s", NAME_BYTES_MAX, name);
    for (int part = 0; part < PLACE_BRANCH && !streq(object, "branch"); part++) {
        bool is_itself = part == PLACE_DATABASE && streq(object, "database");
        g_string_append_printf(key, "\n%s", is_itself ? "" : place_part(place, part) ?: "");
    }
    return g_string_free(key, FALSE);
}

static bool was_created(const ParsedCall *call, const CallContext *context, const Place *place,
                        const char *object, const char *name)
{
    g_autofree char *key = identify(place, object, name);
    return table_lookup(call->notes.created, key) ||
           (context->notes && table_lookup(context->notes->created, key));
}

static bool has_room(const CallContext *context)
{
    GHashTable *earlier = context->notes ? context->notes->created : NULL;
    return !earlier || g_hash_table_size(earlier) < CREATED_MAX;
}

void objects_follow(ParsedCall *call, const CallContext *context, const Operation *operation)
{
    if (!operation->object)
        return;

    const Place *place = operation->place;
    const char *database = place_part(place, PLACE_DATABASE);
    bool in_own_database = operation->sql && database && !streq(operation->object, "database") &&
                           was_created(call, context, place, "database", database);
    EACH (Target, target, operation->targets) {
        if (target->kind != TARGET_NAME || strchr(target->value, '$'))
            continue;
        if (!operation->creates) {
            /* A name with a dot may be that of a table in another database. */
            target->made |= (in_own_database && !strchr(target->value, '.')) ||
                            was_created(call, context, place, operation->object, target->value);
        } else if (has_room(context)) {
            g_hash_table_add(table_ensure(&call->notes.created, g_free, NULL),
                             identify(place, operation->object, target->value));
        }
    }
}

void objects_forget_created(CallNotes *notes, const ParsedCall *call)
{
    EACH (const Operation, operation, call->operations) {
        if (!operation->creates || !operation->object || !notes->created)
            continue;
        EACH (const Target, target, operation->targets) {
            g_autofree char *key = identify(operation->place, operation->object, target->value);
            g_hash_table_remove(notes->created, key);
        }
    }
}
