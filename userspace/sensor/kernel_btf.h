/* The running kernel's description of its own types and functions. */
#pragma once

#include <bpf/btf.h>
#include <glib.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

typedef struct btf Btf;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Btf, btf__free)
