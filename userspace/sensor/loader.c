#include "userspace/sensor/sensor_private.h"

#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sensor_6_1.skel.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

typedef struct btf Btf;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Btf, btf__free)

static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list arguments)
{
    bool wanted = level != LIBBPF_DEBUG && g_getenv("SIDELIGHT_DEBUG");
    return wanted ? vfprintf(stderr, format, arguments) : 0;
}

/* Returns 0 if the kernel takes LSM programs, else the error number. */
static int try_lsm(const Btf *btf)
{
    const struct bpf_insn allow[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                     {.code = BPF_JMP | BPF_EXIT}};
    int hook = btf__find_by_name_kind(btf, "bpf_lsm_file_open", BTF_KIND_FUNC);
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_LSM_MAC,
                .attach_btf_id = hook);
    int fd = hook < 0 ? -ENOSYS : bpf_prog_load(BPF_PROG_TYPE_LSM, NULL, "GPL", allow, 2, &options);
    return fd < 0 ? -fd : close(fd);
}

/* A program is a back end's if its name says so. Some attach to functions that not all kernels
 * have. */
static void choose_programs(const Sensor *self, const SensorSetup *setup, const Btf *btf)
{
    struct bpf_program *program;
    bpf_object__for_each_program (program, self->bpf->obj) {
        const char *name = bpf_program__name(program);
        const char *section = bpf_program__section_name(program);
        bool wanted = g_str_has_prefix(name, self->backend) ||
                      !(g_str_has_prefix(name, "lsm_") || g_str_has_prefix(name, "tracepoint_"));
        bool traces = g_str_has_prefix(section, "tp_btf/");
        g_autofree char *target = g_strconcat(
            traces ? "btf_trace_" : "", strchr(section, '/') ? strchr(section, '/') + 1 : "", NULL);
        if (g_str_has_prefix(name, "contain_"))
            wanted = setup->contain;
        else if (program == self->bpf->progs.process_adopt)
            wanted = setup->folder != NULL;
        if (wanted && g_str_has_suffix(name, "_if_present"))
            wanted =
                btf__find_by_name_kind(btf, target, traces ? BTF_KIND_TYPEDEF : BTF_KIND_FUNC) >= 0;
        bpf_program__set_autoload(program, wanted);
        if (setup->folder && name_index((const char *[]){CALL_PROGRAM_NAMES, NULL}, name) >= 0)
            bpf_program__set_autoattach(program, false); /* see sensor_attach */
    }
}

/* Both objects come from one source, so the first one's skeleton fits the other too. */
static struct sensor_bpf *open_programs(const Btf *btf)
{
    G_STATIC_ASSERT(sizeof(struct sensor_bpf__bss) == sizeof(struct sensor_6_1_bpf__bss));
    G_STATIC_ASSERT(sizeof(struct sensor_bpf__rodata) == sizeof(struct sensor_6_1_bpf__rodata));
    struct sensor_bpf *programs = g_new0(struct sensor_bpf, 1);
    int status = sensor_bpf__create_skeleton(programs);
    if (!status && btf__find_by_name_kind(btf, "bpf_rdonly_cast", BTF_KIND_FUNC) < 0)
        programs->skeleton->data = (void *)sensor_6_1_bpf__elf_bytes(&programs->skeleton->data_sz);
    if (status || bpf_object__open_skeleton(programs->skeleton, NULL))
        g_clear_pointer(&programs, sensor_bpf__destroy);
    return programs;
}

static bool load(Sensor *self, const char *backend, const SensorSetup *setup, const Btf *btf,
                 GError **error)
{
    sensor_bpf__destroy(self->bpf);
    self->backend = backend;
    self->bpf = open_programs(btf);
    struct stat namespace;
    if (!self->bpf || stat("/proc/self/ns/pid", &namespace) < 0)
        return fail(error, "can't prepare the sensor: %s; is /proc mounted?", g_strerror(errno));
    choose_programs(self, setup, btf);
    self->bpf->rodata->containing = setup->contain;
    self->bpf->rodata->pid_namespace = namespace.st_ino;
    self->bpf->rodata->with_lsm = streq(backend, "lsm");
    self->bpf->rodata->fingerprint_seed = (guint64)g_random_int() << 32 | g_random_int();
    self->bpf->rodata->ring_bytes = (guint64)setup->ring_kib << 10;
    for (int i = 0; i < HARNESS_NAMES_MAX && setup->harness_names && setup->harness_names[i]; i++)
        g_strlcpy(self->bpf->rodata->harness_names[i].text, setup->harness_names[i],
                  sizeof(union program_name));
    bpf_map__set_max_entries(self->bpf->maps.ring, setup->ring_kib << 10);

    int status = sensor_bpf__load(self->bpf) ?: sensor_bpf__attach(self->bpf);
    if (status == -EPERM)
        return fail(error,
                    "the kernel refuses the %s back end's programs; run as root with CAP_BPF "
                    "and CAP_PERFMON, outside any seccomp filter or lockdown",
                    backend);
    if (status)
        return fail(error,
                    "the kernel can't run the %s back end (%s); it takes Linux 6.1 or later "
                    "on x86-64, and SIDELIGHT_DEBUG=1 shows more",
                    backend, g_strerror(-status));
    if (!streq(backend, "lsm"))
        return true;
    close(open("/", O_RDONLY | O_CLOEXEC));
    return self->bpf->bss->lsm_alive ||
           fail(error, "the BPF LSM is not active; add bpf to the kernel's lsm= option, or use "
                       "--backend tracepoint");
}

static bool load_best(Sensor *self, const SensorSetup *setup, GError **error)
{
    g_autoptr(Btf) btf = btf__parse(KERNEL_BTF, NULL);
    if (!btf)
        return fail(error, "this kernel has no BTF at " KERNEL_BTF
                           "; use one built with CONFIG_DEBUG_INFO_BTF, as Debian's are");
    int refusal = streq(setup->backend, "tracepoint") ? 0 : try_lsm(btf);
    if (streq(setup->backend, "lsm") && refusal)
        return fail(error, "this kernel refuses BPF LSM programs (%s); use --backend tracepoint",
                    g_strerror(refusal));
    if (setup->backend)
        return load(self, streq(setup->backend, "lsm") ? "lsm" : "tracepoint", setup, btf, error);
    return (!refusal && load(self, "lsm", setup, btf, NULL)) ||
           load(self, "tracepoint", setup, btf, error);
}

/*
 * All that must be equal for a predecessor's programs to be used as they are. That is the whole of
 * this program, since the checkpoints of their runs can be read by no other.
 */
static guint64 build_of(const SensorSetup *setup)
{
    g_autoptr(GMappedFile) program = g_mapped_file_new("/proc/self/exe", FALSE, NULL);
    if (!program)
        return g_random_int();
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(program);
    return (guint64)g_bytes_hash(bytes) << 32 |
           (g_str_hash(setup->backend ?: "") ^ setup->ring_kib);
}

bool loader_load(Sensor *self, const SensorSetup *setup, GError **error)
{
    libbpf_set_print(print_if_debugging);
    if (setup->folder && !pins_prepare(self, setup->folder, error))
        return false;
    if (self->pins && (self->bpf = sensor_bpf__open()) && pins_reuse(self, build_of(setup)))
        return true;
    sensor_unpin(self);
    if (!load_best(self, setup, error))
        return false;
    struct bpf_program *program;
    bpf_object__for_each_program (program, self->bpf->obj) {
        int fd = bpf_program__autoload(program)
                     ? fcntl(bpf_program__fd(program), F_DUPFD_CLOEXEC, 0)
                     : -1;
        if (fd >= 0)
            g_array_append_val(self->programs, fd);
    }
    self->adopt = bpf_program__fd(self->bpf->progs.process_adopt);
    self->find_tree = bpf_program__fd(self->bpf->progs.process_find_tree);
    guint8 *seed = self->bpf->bss->redaction_seed;
    if (getrandom(seed, sizeof self->bpf->bss->redaction_seed, 0) < 0)
        return fail(error, "the kernel gives no random bytes: %s", g_strerror(errno));
    self->bpf->bss->instance = ((guint64)g_random_int() << 20 ^ g_random_int()) | 1;
    if (self->pins && !pins_make(self, error))
        return false;
    /* Last, so that half-made pins are never reused. */
    self->bpf->bss->build = self->pins ? build_of(setup) : 0;
    return true;
}
