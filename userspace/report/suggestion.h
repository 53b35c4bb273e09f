/* The narrowest policy lines that would have allowed a stored session. */
#pragma once

#include "correlator/policy/policy.h"
#include "userspace/report/report.h"

/* Text for a policy file. What no line should allow is named in comments. */
char *suggestion_for(const Selection *selection, GError **error);

/* The lines that would keep a false alarm from coming again, or a comment that there are none. */
char *suggestion_against(const StoredFinding *finding, const Policy *policy);

/* Appends a comment, in which the text can't start a new line. */
void suggestion_remark(GString *out, const char *about, const char *text);

/* Appends the lines that let the secret at `subject` go to the host. Returns false if there are
 * none. */
bool suggestion_append_destination(GString *out, const char *subject, const char *host,
                                   const Policy *policy);
