#include "correlator/gate/remedy.h"

#include "correlator/base/log.h"

#define ITEMS_MAX 256

bool remedy_is_plain(const char *text)
{
    if (!text || !*text)
        return false;
    g_autofree char *visible = text_visible(text);
    return streq(visible, text) && !strpbrk(text, "\"'*#\\[]");
}

/* Whether no `scope` or `destinations` line could allow it, as with a grave operation or a rule. */
static bool is_beyond_policy(const Action *action)
{
    const Assessment *deciding = action->decision.deciding;
    return action->decision.rule || action->decision.ground == GROUND_MEMORY ||
           (deciding && deciding->consequence.kind == CONSEQUENCE_GRAVE) ||
           (action->cause.input && action->cause.input->untrusted_memory);
}

Remedy remedy_for(const Action *action)
{
    Remedy self = {list_new(), list_new()};
    if (is_beyond_policy(action))
        return self;

    bool lacks_some = false;
    EACH (const Target, target, action->call->targets) {
        bool remote = target->kind == TARGET_HOST || target->kind == TARGET_MAILBOX;
        const char *item = target->kind == TARGET_MAILBOX ? target->text : target->value;
        if (!action_target_status(action, target)->flagged)
            continue;
        if (target->secret || target->unknown || !remedy_is_plain(item) || strpbrk(item, "$`{") ||
            !(remote || target->kind == TARGET_PATH))
            lacks_some = true;
        else
            list_add_once(remote ? self.destinations : self.scope, item, ITEMS_MAX);
    }
    self.is_enough = !lacks_some && self.destinations->len + self.scope->len > 0;
    return self;
}

void remedy_clear(Remedy *self)
{
    g_ptr_array_unref(self->destinations);
    g_ptr_array_unref(self->scope);
}
