/*
 * The helper's side of REQUEST_ALERT: finds a receiver in the policy by its name, and sends to it.
 */
#pragma once

#include "correlator/policy/policy.h"

/* Loads what that receiver needs, while the helper is still root. "" names the host's log. */
void alert_receiver_prepare(const Policy *policy, const char *name);

/*
 * Returns false if the alert should be tried again. If the receiver will never take it, this
 * appends the reason to `refusal` and returns true.
 */
bool alert_receiver_send(const Policy *policy, const char *name, const char *json, bool is_daemon,
                         GString *refusal, GError **error);
