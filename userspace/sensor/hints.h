/* Turns a policy's pattern into something that the kernel can match at each open. */
#pragma once

#include "bpf/records.h"
#include "correlator/base/base.h"

/*
 * A hint that every path of the pattern matches, and maybe others. `depth` is how many folders
 * above a file the kernel must look for it.
 */
struct secret_hint hint_for(const char *pattern, guint *depth);

struct secret_hint hint_for_program(const char *name);

/* `address` is an IPv4 or IPv6 address as text. */
struct secret_hint hint_for_address(const char *address);

/* Makes the kernel's prefilter let through every text that the hint matches. */
void hint_add_to_prefilter(const struct secret_hint *hint, guint8 prefilter[PREFILTER_SLOTS]);
