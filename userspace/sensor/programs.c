#include "userspace/sensor/programs.h"

#include <errno.h>
#include <unistd.h>

#define TRACEPOINT_SECTION "tp_btf/"

int programs_try_function_hook(const Btf *kernel)
{
    const struct bpf_insn do_nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                          {.code = BPF_JMP | BPF_EXIT}};
    int function = btf__find_by_name_kind(kernel, "vfs_write", BTF_KIND_FUNC);
    if (function < 0)
        return ENOSYS;

    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY,
                .attach_btf_id = function);
    int fd = bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "GPL", do_nothing, 2, &options);
    return fd < 0 ? -fd : close(fd);
}

/*
 * Whether to load a program. One whose name starts with a back end's name is loaded only for that
 * back end.
 */
static bool is_wanted(const Sensor *self, const SensorSetup *setup,
                      const struct bpf_program *program)
{
    const char *name = bpf_program__name(program);
    for (const char *const *backend = sensor_backends; *backend; backend++)
        if (g_str_has_prefix(name, *backend) && !streq(*backend, self->backend))
            return false;

    if (program == self->bpf->progs.lsm_refuse_open)
        return setup->contain || setup->folder;
    if (g_str_has_prefix(name, "packets_connect") && !setup->contain && !setup->folder)
        return false;
    if (g_str_has_prefix(name, "packets_"))
        return libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_CGROUP_SOCKOPT, NULL) == 1;
    if (program == self->bpf->progs.process_adopt)
        return setup->folder != NULL;
    return true;
}

static bool has_tracepoint(const Btf *kernel, const char *name)
{
    g_autofree char *type = g_strconcat("btf_trace_", name, NULL);
    return btf__find_by_name_kind(kernel, type, BTF_KIND_TYPEDEF) >= 0;
}

/* Aims the program at the first of `names`, "a|b", that the kernel has. False if it has none. */
static bool aim_at_function(struct bpf_program *program, const Btf *kernel, const char *names)
{
    g_auto(GStrv) choices = g_strsplit(names, "|", -1);
    for (char **name = choices; *name; name++)
        if (btf__find_by_name_kind(kernel, *name, BTF_KIND_FUNC) >= 0)
            return !choices[1] || bpf_program__set_attach_target(program, 0, *name) == 0;
    return false;
}

static bool choose(const Sensor *self, const SensorSetup *setup, const Btf *kernel,
                   struct bpf_program *program, GError **error)
{
    const char *name = bpf_program__name(program);
    const char *section = bpf_program__section_name(program);
    bool wanted = is_wanted(self, setup, program);
    bool is_optional = g_str_has_suffix(name, "_if_present");

    if (wanted && g_str_has_prefix(name, "lsm_")) {
        const char *functions = strchr(section, '/') + 1;
        wanted = aim_at_function(program, kernel, functions);
        if (!wanted && !is_optional)
            return fail(error, "this kernel has no function %s to hook; use --backend tracepoint",
                        functions);
    } else if (wanted && is_optional) {
        wanted = has_tracepoint(kernel, section + strlen(TRACEPOINT_SECTION));
    }

    bpf_program__set_autoload(program, wanted);
    if (setup->folder && name_index(busiest_programs(self), name) >= 0)
        bpf_program__set_autoattach(program, false); /* see sensor_attach */
    return true;
}

bool programs_choose(const Sensor *self, const SensorSetup *setup, const Btf *kernel,
                     GError **error)
{
    struct bpf_program *program;
    bpf_object__for_each_program (program, self->bpf->obj)
        if (!choose(self, setup, kernel, program, error))
            return false;
    return true;
}
