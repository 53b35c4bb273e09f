/* Hands one alert to one receiver. This runs in a helper process of its own, without privilege. */
#pragma once

#include "correlator/policy/policy.h"

/*
 * `receiver` is NULL for the host's log, which for `is_daemon` may be stderr. After a failure,
 * `is_final` says that the receiver will never take this alert.
 */
bool alert_deliver(const Alert *receiver, const char *json, bool is_daemon, bool *is_final,
                   GError **error);
