/* The archive's bin/sidelight. It starts lib/sidelight/sidelight with the libraries beside it,
 * wherever the folder lies, and on a host that need not have glibc.
 *
 * A program names its dynamic loader by an absolute path, which a folder that can be moved does not
 * have. Executing the loader by hand would make that the process's executable, but Sidelight finds
 * its hook by /proc/self/exe, and the daemon knows the MCP proxy by its executable. So this does
 * the kernel's part: it maps the loader into this very process and jumps to it, with the command
 * line
 *
 *     ld.so --library-path FOLDERS --argv0 NAME PROGRAM WORD...
 *
 * Of the host's glibc and the archive's, it takes the newer. A library runs with any glibc that is
 * no older than the one that it was built for. So both the archive's libraries and the host's NSS
 * modules, which know the users of LDAP or sssd, can be loaded.
 *
 * It uses no C library and no relocation, and so no data that holds a pointer. */
#include <asm/unistd.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

#define LIBRARY_FOLDER "/../lib/sidelight"
#define VERSION_PREFIX "stable release version 2."
#define EXIT_CANT_RUN 126

#if defined(__x86_64__)

#define HOST_LOADER "/lib64/ld-linux-x86-64.so.2"

__asm__(".globl _start\n_start: mov %rsp, %rdi\n call launch");

static long system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static _Noreturn void jump(long entry, long *stack)
{
    __asm__ volatile("mov %1, %%rsp\n jmp *%0" : : "r"(entry), "r"(stack) : "memory");
    __builtin_unreachable();
}

#elif defined(__aarch64__)

#define HOST_LOADER "/lib/ld-linux-aarch64.so.1"

__asm__(".globl _start\n_start: mov x0, sp\n bl launch");

static long system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

static _Noreturn void jump(long entry, long *stack)
{
    __asm__ volatile("mov sp, %1\n br %0" : : "r"(entry), "r"(stack) : "memory");
    __builtin_unreachable();
}

#endif

/* An ELF file, mapped whole to be read. */
typedef struct {
    long fd, size;
    const char *bytes;
} File;

static size_t length_of(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

static void say(const char *text)
{
    system_call(__NR_write, 2, (long)text, (long)length_of(text), 0, 0, 0);
}

static _Noreturn void die(const char *what, const char *path, const char *advice)
{
    say("sidelight: can't ");
    say(what);
    say(path);
    say(advice);
    for (;;)
        system_call(__NR_exit_group, EXIT_CANT_RUN, 0, 0, 0, 0, 0);
}

/* Writes the path of this program's folder, followed by `name`. */
static void find_from_own_folder(char path[PATH_MAX], const char *name)
{
    long room = PATH_MAX - (long)length_of(name) - 1;
    long end =
        system_call(__NR_readlinkat, AT_FDCWD, (long)"/proc/self/exe", (long)path, room, 0, 0);
    if (end <= 0 || end == room)
        die("read ", "/proc/self/exe", "; is /proc mounted?\n");

    do
        end--;
    while (end > 0 && path[end] != '/');
    for (size_t i = 0; i <= length_of(name); i++)
        path[end + i] = name[i];
}

static bool file_open(File *self, const char *path)
{
    self->fd = system_call(__NR_openat, AT_FDCWD, (long)path, O_RDONLY, 0, 0, 0);
    if (self->fd < 0)
        return false;

    self->size = system_call(__NR_lseek, self->fd, 0, SEEK_END, 0, 0, 0);
    long address = system_call(__NR_mmap, 0, self->size, PROT_READ, MAP_PRIVATE, self->fd, 0);
    if (address < 0) {
        system_call(__NR_close, self->fd, 0, 0, 0, 0, 0);
        return false;
    }
    self->bytes = (const char *)address;
    return true;
}

static void file_close(const File *self)
{
    system_call(__NR_munmap, (long)self->bytes, self->size, 0, 0, 0, 0);
    system_call(__NR_close, self->fd, 0, 0, 0, 0, 0);
}

static bool starts_with(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return false;
    return true;
}

/* The 36 of 2.36, from what the loader would print for --version. 0 for a loader from before 2.33,
 * or a stand-in such as Alpine's or NixOS's. The text lies near the end. */
static int minor_version_of(const File *loader)
{
    for (long at = loader->size - (long)sizeof VERSION_PREFIX - 1; at >= 0; at--) {
        if (!starts_with(loader->bytes + at, VERSION_PREFIX))
            continue;
        const char *digits = loader->bytes + at + length_of(VERSION_PREFIX);
        return (digits[0] - '0') * 10 + digits[1] - '0';
    }
    return 0;
}

static bool open_host_loader_if_new_enough(File *loader)
{
    if (!file_open(loader, HOST_LOADER))
        return false;
    if (minor_version_of(loader) >= __GLIBC_MINOR__)
        return true;
    file_close(loader);
    return false;
}

static bool map_segment(const File *file, const Elf64_Phdr *segment, long base, long page)
{
    long protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
                      (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                      (segment->p_flags & PF_X ? PROT_EXEC : 0);
    long start = base + (long)segment->p_vaddr;
    long first_page = start & -page;
    long file_end = start + (long)segment->p_filesz;
    if (system_call(__NR_mmap, first_page, file_end - first_page, protection,
                    MAP_PRIVATE | MAP_FIXED, file->fd, (long)segment->p_offset & -page) < 0)
        return false;
    if (segment->p_memsz == segment->p_filesz)
        return true;

    /* The rest is zeros: to the end of this page, then pages of the reservation. */
    long at = file_end;
    for (; at % page; at++)
        *(char *)at = 0;
    long rest = start + (long)segment->p_memsz - at;
    return rest <= 0 || system_call(__NR_mprotect, at, rest, protection, 0, 0, 0) == 0;
}

/* Returns the address of the file's start, or a negative number. */
static long map_program(const File *file, long page)
{
    const Elf64_Ehdr *header = (const void *)file->bytes;
    if (!starts_with(file->bytes, ELFMAG) ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > (size_t)file->size)
        return -1;

    const Elf64_Phdr *segments = (const void *)(file->bytes + header->e_phoff);
    long size = 0;
    for (int i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD)
            size = (long)(segments[i].p_vaddr + segments[i].p_memsz);

    long base = system_call(__NR_mmap, 0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; base >= 0 && i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && !map_segment(file, &segments[i], base, page))
            return -1;
    return base;
}

/* The kernel gives each of the types that are asked for here. */
static Elf64_auxv_t *auxiliary_entry(Elf64_auxv_t *vector, unsigned type)
{
    while (vector->a_type != type)
        vector++;
    return vector;
}

/* Maps the loader, and has the auxiliary vector say that the kernel executed it. Returns its entry.
 */
static long map_loader(const File *loader, const char *path, Elf64_auxv_t *vector)
{
    long base = map_program(loader, (long)auxiliary_entry(vector, AT_PAGESZ)->a_un.a_val);
    if (base < 0)
        die("load ", path, "; unpack the archive again\n");

    const Elf64_Ehdr *header = (const void *)loader->bytes;
    auxiliary_entry(vector, AT_PHDR)->a_un.a_val = base + header->e_phoff;
    auxiliary_entry(vector, AT_PHNUM)->a_un.a_val = header->e_phnum;
    auxiliary_entry(vector, AT_ENTRY)->a_un.a_val = base + header->e_entry;
    return base + (long)header->e_entry;
}

/* `stack` is as the kernel made it: argc, argv, the environment and the auxiliary vector. */
__attribute__((used)) static _Noreturn void launch(long *stack)
{
    long argc = stack[0];
    long *environment_end = stack + argc + 2;
    while (*environment_end)
        environment_end++;
    Elf64_auxv_t *vector = (Elf64_auxv_t *)(environment_end + 1);

    /* They stay where they are for good, since the new stack starts below them. */
    char program[PATH_MAX], own_loader[PATH_MAX];
    find_from_own_folder(program, LIBRARY_FOLDER "/sidelight");
    if (system_call(__NR_faccessat, AT_FDCWD, (long)program, R_OK, 0, 0, 0) < 0)
        die("read ", program, "; keep bin/ and lib/ together, or run ./install\n");

    File loader;
    const char *loader_path = HOST_LOADER;
    const char *folders = "$ORIGIN";
    if (!open_host_loader_if_new_enough(&loader)) {
        find_from_own_folder(own_loader, LIBRARY_FOLDER "/glibc/ld.so");
        loader_path = own_loader;
        folders = "$ORIGIN:$ORIGIN/glibc";
        if (!file_open(&loader, own_loader))
            die("read ", own_loader, "; unpack the archive again\n");
    }
    long entry = map_loader(&loader, loader_path, vector);
    file_close(&loader);

    enum { ADDED_WORDS = 5 };
    const long *end = (long *)(auxiliary_entry(vector, AT_NULL) + 1);
    long new_stack[end - stack + ADDED_WORDS] __attribute__((aligned(16)));
    long *word = new_stack;
    *word++ = argc + ADDED_WORDS;
    *word++ = (long)loader_path;
    *word++ = (long)"--library-path";
    *word++ = (long)folders;
    *word++ = (long)"--argv0";
    *word++ = stack[1];
    *word++ = (long)program;
    for (const long *old = stack + 2; old < end; old++)
        *word++ = *old;
    jump(entry, new_stack);
}
