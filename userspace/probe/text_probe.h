/* What the probes that hand a file's text to the worker have in common: they reveal no secret. */
#pragma once

#include "correlator/policy/policy.h"
#include "userspace/probe/account.h"
#include "userspace/probe/file_list.h"
#include "userspace/probe/user_files.h"

typedef struct {
    const UserFiles *files;
    const Policy *policy;
    const Account *account; /* whose files they are */
    const char *home;       /* the HOME in force */
    const char *first_home; /* the HOME when the watch began, which a wrapper may have changed */
} TextProbe;

/* Whether the text of a file may be revealed. `real` is its path without links, or NULL. */
bool text_probe_may_reveal(const TextProbe *self, const char *real);
