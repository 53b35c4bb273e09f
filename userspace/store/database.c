#include "userspace/store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "userspace/store/file.h"

#define APPLICATION_ID 0x53644c74 /* "SdLt" */
#define BUSY_MILLISECONDS 2000
#define RUN_LOCKS ((off_t)1 << 40) /* far from the bytes that SQLite locks */

/*
 * With these settings a commit survives the death of this process, though not a loss of power.
 * Temporary tables stay in memory, because a process without privilege can't create files.
 */
#define SETTINGS                                                                                   \
    "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 67108864; PRAGMA temp_store = "      \
    "MEMORY"

EMBED_TEXT(schema_1, "userspace/store/schema-1.sql");
EMBED_TEXT(schema_2, "userspace/store/schema-2.sql");

/* Entry N takes a store from version N to version N + 1. */
static const char *const migrations[] = {schema_1, schema_2};

static const char *advice_for(int code)
{
    switch (code) {
    case SQLITE_FULL:
        return "; free some space";
    case SQLITE_BUSY:
        return "; another program holds it";
    case SQLITE_NOTADB:
        return "; name another file with --store";
    default:
        return "";
    }
}

bool database_fail(const Store *self, GError **error)
{
    return fail(error, "the store %s: %s%s", self->path, sqlite3_errmsg(self->db),
                advice_for(sqlite3_errcode(self->db)));
}

Statement *database_prepare(Store *self, GError **error, const char *sql, const char *types, ...)
{
    Statement *statement = g_hash_table_lookup(self->statements, sql);
    if (!statement && sqlite3_prepare_v2(self->db, sql, -1, &statement, NULL) != SQLITE_OK) {
        database_fail(self, error);
        return NULL;
    }
    if (!g_hash_table_contains(self->statements, sql))
        g_hash_table_insert(self->statements, (char *)sql, statement);
    sqlite3_reset(statement);
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; types[i]; i++) {
        if (types[i] == 'i')
            sqlite3_bind_int64(statement, i + 1, va_arg(arguments, gint64));
        else
            sqlite3_bind_text(statement, i + 1, va_arg(arguments, const char *), -1,
                              SQLITE_TRANSIENT);
    }
    va_end(arguments);
    return statement;
}

bool database_step(Store *self, Statement *statement, GError **error)
{
    int status = statement ? sqlite3_step(statement) : SQLITE_DONE;
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        database_fail(self, error);
    if (status != SQLITE_ROW)
        sqlite3_reset(statement);
    return status == SQLITE_ROW;
}

bool database_propagate(GError *failure, GError **error)
{
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

gint64 database_number(Store *self, Statement *row, GError **error)
{
    gint64 number = database_step(self, row, error) ? sqlite3_column_int64(row, 0) : 0;
    sqlite3_reset(row);
    return number;
}

bool database_finish(Store *self, Statement *statement, GError **error)
{
    GError *failure = NULL;
    while (database_step(self, statement, &failure))
        continue;
    return database_propagate(failure, error) && statement;
}

static bool execute(Store *self, const char *sql, GError **error)
{
    return sqlite3_exec(self->db, sql, NULL, NULL, NULL) == SQLITE_OK || database_fail(self, error);
}

void database_hold_run(const Store *self, gint64 run, bool held)
{
    struct flock lock = {
        .l_type = held ? F_WRLCK : F_UNLCK, .l_start = RUN_LOCKS + run, .l_len = 1};
    fcntl(self->fd, F_OFD_SETLK, &lock);
}

bool database_run_is_held(const Store *self, gint64 run)
{
    struct flock lock = {.l_type = F_RDLCK, .l_start = RUN_LOCKS + run, .l_len = 1};
    return g_hash_table_contains(self->open_runs, GSIZE_TO_POINTER(run)) ||
           (fcntl(self->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK);
}

/* Returns the store's version, 0 for an empty file, or -1. */
static int read_version(Store *self, GError **error)
{
    Statement *row = database_prepare(
        self, error,
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
        "FROM pragma_application_id, pragma_user_version",
        "");
    if (!database_step(self, row, error))
        return -1;
    bool ours = sqlite3_column_int(row, 0) == APPLICATION_ID || sqlite3_column_int(row, 2) == 0;
    int version = sqlite3_column_int(row, 1);
    sqlite3_reset(row);
    if (!ours)
        fail(error, "%s is a database of some other program; name another file with --store",
             self->path);
    else if (version > (int)G_N_ELEMENTS(migrations))
        fail(error,
             "the store %s has format %d, and this version knows only %zu; upgrade Sidelight",
             self->path, version, G_N_ELEMENTS(migrations));
    else
        return version;
    return -1;
}

static bool migrate(Store *self, GError **error)
{
    if (!execute(self, "BEGIN IMMEDIATE", error))
        return false;
    /*
     * Read the version again inside the transaction: another process may have migrated meanwhile.
     */
    int version = read_version(self, error);
    while (version >= 0 && version < (int)G_N_ELEMENTS(migrations))
        version = execute(self, migrations[version], error) ? version + 1 : -1;
    g_autofree char *stamp = g_strdup_printf(
        "PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT", APPLICATION_ID, version);
    return version >= 0 && execute(self, stamp, error);
}

static bool enter_wal_mode(Store *self, GError **error)
{
    /* SQLite's busy timeout does not apply to the lock that this takes, so retry by hand. */
    for (int waited = 0; waited < BUSY_MILLISECONDS; waited += 10) {
        if (sqlite3_exec(self->db, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL",
                         NULL, NULL, NULL) != SQLITE_BUSY)
            break;
        g_usleep(10000);
    }
    return sqlite3_errcode(self->db) == SQLITE_OK || database_fail(self, error);
}

static bool connect_to_file(Store *self, const char *read_only_uri, GError **error)
{
    /*
     * A reader opens the file read-write where it can, so that SQLite may remove the log on
     * closing.
     */
    g_autofree char *path = g_canonicalize_filename(self->path, NULL);
    int flags = read_only_uri ? SQLITE_OPEN_READONLY | SQLITE_OPEN_URI : SQLITE_OPEN_READWRITE;
    if (sqlite3_open_v2(read_only_uri ?: path, &self->db, flags | SQLITE_OPEN_NOMUTEX, NULL) !=
        SQLITE_OK)
        return database_fail(self, error);
    sqlite3_busy_timeout(self->db, BUSY_MILLISECONDS);

    /*
     * The VFS without locks can read a log only in exclusive mode, which keeps its index in memory.
     */
    if (read_only_uri && g_str_has_suffix(read_only_uri, "unix-none"))
        return execute(self, "PRAGMA locking_mode = EXCLUSIVE", error);
    return true;
}

/* A reader never migrates the store, so every query must work on the older formats too. */
static bool open_for_reading(Store *self, GError **error)
{
    g_autofree char *read_only_uri = store_file_read_only_uri(self->path);
    if (!connect_to_file(self, read_only_uri, error))
        return false;

    int version = read_version(self, error);
    if (version == 0)
        return fail(error, "the store %s is empty; record a run first", self->path);
    return version > 0 && execute(self, SETTINGS, error);
}

/*
 * A copy made by a backup tool may use a rollback journal, which each commit would have to create.
 */
static bool is_in_wal_mode(Store *self)
{
    Statement *row =
        database_prepare(self, NULL, "SELECT journal_mode = 'wal' FROM pragma_journal_mode", "");
    return database_number(self, row, NULL) != 0;
}

static bool open_for_writing(Store *self, GError **error)
{
    int version = connect_to_file(self, NULL, error) ? read_version(self, error) : -1;
    if (version < 0)
        return false;
    if (fchmod(self->fd, 0600) < 0)
        return fail(error, "can't close the store %s to other users: %s", self->path,
                    g_strerror(errno));
    /* Reading once more makes SQLite open the log now, while the process may still open files. */
    if (!is_in_wal_mode(self) && (!enter_wal_mode(self, error) || read_version(self, error) < 0))
        return false;
    if (version < (int)G_N_ELEMENTS(migrations) && !migrate(self, error))
        return false;
    self->is_writer = true;
    if (g_file_get_contents("/proc/sys/kernel/random/boot_id", &self->boot, NULL, NULL))
        g_strchomp(self->boot);
    return execute(self, SETTINGS, error);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static Store *store_new(const char *path)
{
    Store *self = g_new0(Store, 1);
    self->path = g_strdup(path);
    self->fd = -1;
    self->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    self->backlog = g_ptr_array_new_with_free_func(g_free);
    self->open_runs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_rec_mutex_init(&self->lock);
    return self;
}

Store *store_open_file(int fd, const char *path, GError **error)
{
    g_autoptr(Store) self = store_new(path);
    self->fd = fd;
    store_file_expect(fd);
    bool opened = open_for_writing(self, error);
    store_file_expect_nothing();
    return opened ? g_steal_pointer(&self) : NULL;
}

/* It changes when the file is renamed or removed, and takes no right to the folder. */
static char *name_of_descriptor(int fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    return g_file_read_link(link, NULL);
}

Store *store_open(const char *path, bool writable, GError **error)
{
    int fd = store_file_open(path, writable, error);
    if (fd < 0)
        return NULL;
    if (writable)
        return store_open_file(fd, path, error);

    g_autoptr(Store) self = store_new(path);
    self->fd = fd;
    self->name_when_opened = name_of_descriptor(fd);
    return open_for_reading(self, error) ? g_steal_pointer(&self) : NULL;
}

Store *store_open_remote(const char *socket, GError **error)
{
    g_autoptr(Store) self = store_new(socket);
    self->remote = client_new(socket, error);
    return self->remote ? g_steal_pointer(&self) : NULL;
}

void store_close(Store *self)
{
    g_clear_pointer(&self->readers, g_async_queue_unref);
    g_hash_table_unref(self->statements);
    /* SQLite merges and removes its log on closing only if it can still reach the files by name. */
    if (self->is_writer)
        store_empty_log(self);
    sqlite3_close(self->db);
    /* Close this last: closing any descriptor of the file drops SQLite's POSIX locks on it. */
    if (self->fd >= 0)
        close(self->fd);
    g_clear_pointer(&self->remote, client_free);
    g_ptr_array_unref(self->backlog);
    g_hash_table_unref(self->open_runs);
    g_rec_mutex_clear(&self->lock);
    g_free(self->name_when_opened);
    g_free(self->boot);
    g_free(self->path);
    g_free(self);
}

void store_tidy(const char *path)
{
    Store *store = store_open(path, false, NULL);
    g_clear_pointer(&store, store_close);
}

/* SQLite does not tell which descriptor is its log's. */
static bool has_lost_log(const Store *self)
{
    g_autofree char *lost = g_strconcat(self->name_when_opened, "-wal (deleted)", NULL);
    g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *number; descriptors && (number = g_dir_read_name(descriptors));) {
        g_autofree char *name = name_of_descriptor((int)g_ascii_strtoll(number, NULL, 10));
        if (streq(name, lost))
            return true;
    }
    return false;
}

bool store_is_gone(const Store *self)
{
    g_autofree char *name = self->name_when_opened ? name_of_descriptor(self->fd) : NULL;
    return name && (!streq(name, self->name_when_opened) || has_lost_log(self));
}

const char *store_path(const Store *self)
{
    return self->path;
}
