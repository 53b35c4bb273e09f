/* The running kernel's description of its own types and functions. */
#pragma once

#include <bpf/btf.h>
#include <glib.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

typedef struct btf Btf;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Btf, btf__free)

/* In bytes, or -1 if the structure has no such member. */
int kernel_btf_offset(const Btf *btf, const char *structure, const char *member);
