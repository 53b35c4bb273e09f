#include "userspace/alert/receivers.h"

#include "userspace/alert/delivery.h"
#include "userspace/model/http.h"

static const Alert *find_receiver(const Policy *policy, const char *name)
{
    EACH (const Alert, receiver, policy->alerts)
        if (streq(receiver->name, name))
            return receiver;
    return NULL;
}

void alert_receiver_prepare(const Policy *policy, const char *name)
{
    const Alert *receiver = find_receiver(policy, name);
    if (receiver && *receiver->webhook)
        http_prepare();
}

bool alert_receiver_send(const Policy *policy, const char *name, const char *json, bool is_daemon,
                         GString *refusal, GError **error)
{
    const Alert *receiver = find_receiver(policy, name);
    if (!receiver && *name) {
        g_string_append(refusal, "the policy no longer has that section");
        return true;
    }

    bool is_final = false;
    g_autoptr(GError) failure = NULL;
    if (alert_deliver(receiver, json, is_daemon, &is_final, &failure))
        return true;
    if (!is_final)
        return fail(error, "%s", failure->message);
    g_string_append(refusal, failure->message);
    return true;
}
