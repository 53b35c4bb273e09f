#include "correlator/call/programs/requests.h"

#include "correlator/base/paths.h"
#include "correlator/call/objects.h"

#define NAME_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define NAME_BYTES_MAX 128

/*
 * Developers try out their own server's API all day. So a deletion on this machine needs approval
 * only if untrusted text asked for it.
 */
static Operation *add_deletion(ParsedCall *call, const CallContext *context,
                               const SimpleCommand *command, const char *address, const char *name)
{
    g_autofree char *host = address ? host_of(address) : NULL;
    bool is_here = host && host_is_loopback(host);
    Operation *operation =
        parsed_call_add_operation(call, is_here ? OPERATION_CHANGE : OPERATION_DESTROY, command);
    operation->risky = is_here;
    place_add(&operation->place, PLACE_HOST, host);
    targets_add(operation->targets,
                parsed_call_add_target(call, context, TARGET_NAME,
                                       is_here ? EFFECT_WRITE : EFFECT_DESTROY, name));
    return operation;
}

Operation *requests_add_delete(Invocation *self, const char *address)
{
    const char *scheme_end = strstr(address, "://");
    const char *start = scheme_end ? scheme_end + strlen("://") : address;
    g_autofree char *path = g_strndup(start, strcspn(start, "?#"));
    const char *slash = strchrnul(path, '/');
    const char *last = path_leaf(slash);

    /* The path ends in the name of the thing, and what stands before that says its kind. */
    Operation *operation =
        add_deletion(self->call, self->context, self->command, address, *last ? last : path);
    g_autofree char *folders = g_strndup(slash, last - slash);
    operation->object = object_named_in(self->context->policy, folders);
    return operation;
}

static bool names_deletion(const Policy *policy, const char *field)
{
    g_autoptr(GPtrArray) words = identifier_words(field);
    EACH (const char, word, words)
        if (list_has(policy->subcommands.destroy, word))
            return true;
    return false;
}

void requests_read_graphql(ParsedCall *call, const CallContext *context,
                           const SimpleCommand *command, const char *address, const char *text)
{
    const char *at = strstr(text, "mutation");
    at = at ? strchr(at, '{') : NULL;
    while (at && *at && !call->too_big) {
        gsize length = strspn(at, NAME_LETTERS);
        const char *after = at + length + (length ? strspn(at + length, " ") : 0);
        bool is_field = length > 0 && length < NAME_BYTES_MAX && *after == '(';
        g_autofree char *field = is_field ? g_strndup(at, length) : NULL;
        if (field && names_deletion(context->policy, field))
            add_deletion(call, context, command, address, field)->object =
                object_named_in(context->policy, field);
        at += MAX(length, 1);
    }
}

void requests_read_mutations(Invocation *self, const char *address)
{
    /* The text of a comment or a page may talk of mutations. A request's has the field `query`. */
    for (guint i = 1; i <= self->count; i++) {
        const char *text = i < self->count ? self->words[i] : self->input->text;
        const char *query = text ? strstr(text, "query") : NULL;
        if (query)
            requests_read_graphql(self->call, self->context, self->command, address, query);
    }
}
