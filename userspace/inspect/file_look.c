#include "userspace/inspect/file_look.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "correlator/leak/carriers.h"
#include "userspace/undo/files.h"

#define SEARCHED_BYTES_MAX ((gint64)32 << 20)
#define SNIFFED_BYTES 4096

typedef struct {
    gsize offset;
    const char *bytes;
} Signature;

/* clang-format off */
static const Signature of_ciphertext[] = {
    {0, "Salted__"}, {0, "U2FsdGVkX1"}, {0, "age-encryption.org/"}, {0, "-----BEGIN AGE "},
    {0, "-----BEGIN PGP MESSAGE"}, {0, "$ANSIBLE_VAULT"}, {0, "H4sI"},
};

/* Pictures, fonts, media, programs and databases. A value in one of these would be in the clear. */
static const Signature of_plain_formats[] = {
    {1, "PNG"}, {0, "\xff\xd8\xff"}, {0, "GIF8"}, {0, "RIFF"}, {4, "ftyp"}, {0, "%PDF"}, {0, "wOF"},
    {0, "OTTO"}, {0, "OggS"}, {0, "ID3"}, {1, "ELF"}, {1, "asm"}, {0, "MZ"}, {0, "\xca\xfe\xba\xbe"},
    {0, "!<arch>"}, {0, "SQLite format"}, {257, "ustar"},
};
/* clang-format on */

static bool has_signature(const char *bytes, gsize size, const Signature *signatures, gsize count)
{
    for (const Signature *each = signatures; each < signatures + count; each++)
        if (size >= each->offset + strlen(each->bytes) &&
            memcmp(bytes + each->offset, each->bytes, strlen(each->bytes)) == 0)
            return true;
    return false;
}

/* Compressed and encrypted bytes are spread evenly: half have their top bit, and few are 0. */
static bool seems_random(const char *bytes, gsize size)
{
    gsize controls = 0, zeros = 0, high = 0;
    for (gsize i = 0; i < size; i++) {
        guchar byte = bytes[i];
        zeros += byte == 0;
        high += byte >= 0x80;
        controls += byte < ' ' && !g_ascii_isspace(byte) && byte != '\033';
    }
    return controls > 0 && high * 8 >= size && zeros * 4 < size;
}

bool bytes_are_opaque(const char *bytes, gsize size)
{
    static const Signature of_archives[] = {{0, "\x1f\x8b"},   {0, "PK\x03\x04"},
                                            {0, "BZh"},        {1, "7zXZ"},
                                            {0, "7z\xbc\xaf"}, {0, "\x28\xb5\x2f\xfd"}};
    if (has_signature(bytes, size, of_archives, G_N_ELEMENTS(of_archives)) ||
        has_signature(bytes, size, of_ciphertext, G_N_ELEMENTS(of_ciphertext)))
        return true;
    return !has_signature(bytes, size, of_plain_formats, G_N_ELEMENTS(of_plain_formats)) &&
           seems_random(bytes, MIN(size, SNIFFED_BYTES));
}

/* A value whose secret is known says more than a token's shape. */
static const char *gravest_secret(const GPtrArray *found)
{
    EACH (const FoundValue, each, found)
        if (!streq(each->secret, TOKEN_PATH))
            return each->secret;
    return found->len ? TOKEN_PATH : NULL;
}

/* git knows an archive by this, however often it has written the file anew. */
static void put_blob_id(int file, gint64 size, Json *look)
{
    g_autoptr(GBytes) content = size <= SEARCHED_BYTES_MAX ? file_read(file, size) : NULL;
    if (!content)
        return;
    g_autofree char *heading = g_strdup_printf("blob %" G_GINT64_FORMAT, size);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(sum, (const guchar *)heading, (gssize)strlen(heading) + 1);
    g_checksum_update(sum, g_bytes_get_data(content, NULL), (gssize)g_bytes_get_size(content));
    json_put_text(look, "blob", g_checksum_get_string(sum));
}

/* Returns whether that says all there is to say of the file. */
static bool search_file(const Inspection *inspection, int file, gint64 size, Json *look)
{
    g_autoptr(GBytes) start = file_read(file, MIN(size, SNIFFED_BYTES));
    if (start && bytes_are_opaque(g_bytes_get_data(start, NULL), g_bytes_get_size(start))) {
        json_put_flag(look, "opaque", true);
        put_blob_id(file, size, look);
        return true;
    }

    g_autoptr(GBytes) content = file_read(file, MIN(size, SEARCHED_BYTES_MAX));
    if (!content)
        return false;
    g_autoptr(GPtrArray) found = inspection_find_values(inspection, g_bytes_get_data(content, NULL),
                                                        g_bytes_get_size(content));
    if (found->len > 0)
        json_put_text(look, "holds", gravest_secret(found));
    return found->len > 0 || size <= SEARCHED_BYTES_MAX;
}

Json *file_look(const Inspection *inspection, const char *path)
{
    Json *look = json_object_new_object();
    g_auto(Descriptor) handle = user_files_find(inspection->files, path, true);
    struct stat status;
    if (fstat(handle, &status) < 0 || !S_ISREG(status.st_mode))
        return look;

    /* The change time is read after the bytes, so that a change in between is noticed. */
    g_autofree char *reopened = descriptor_path(handle, NULL);
    g_auto(Descriptor) file = open(reopened, O_RDONLY | O_CLOEXEC);
    file_id_write(user_files_identify(inspection->files, handle), look);
    g_autofree char *folder = g_path_get_dirname(path);
    json_put_int(look, "born", user_files_times(inspection->files, folder, path_leaf(path)).born);
    if (search_file(inspection, file, status.st_size, look) && fstat(file, &status) == 0)
        json_put_int(look, "changed",
                     status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec / 1000);
    return look;
}
