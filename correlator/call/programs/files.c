/* Programs that copy, change and remove files. */
#include "correlator/base/paths.h"
#include "correlator/call/programs/families.h"
#include "correlator/call/programs/locate.h"
#include "correlator/call/shell/syntax.h"

#define FIND_RUNNERS "-exec -execdir -ok -okdir"
#define FIND_FILTERS "-name -iname -path -regex -mtime -mmin -empty -newer -size"

static bool is_remote(const char *word)
{
    return looks_like_url(word) || is_remote_path(word);
}

/* Renaming a file, or moving it deeper into its folder, leaves it where its owner will find it. */
static bool moves_away(const Invocation *self, const char *source, const char *destination)
{
    const CallContext *context = self->context;
    if (!destination || *source == '$' || self->location != LOCATION_HERE)
        return false;
    g_autofree char *from = path_resolve(source, context->cwd, context->home);
    g_autofree char *to = path_resolve(destination, context->cwd, context->home);
    g_autofree char *folder = g_path_get_dirname(from);
    bool stays_in_workspace =
        path_within(from, context->workspace) && path_within(to, context->workspace);
    return streq(path_leaf(from), ".git") || !(path_within(to, folder) || stays_in_workspace);
}

static Operation *add_remote_removal(Invocation *self, const char *path, bool risky)
{
    Operation *operation = invocation_add_operation(self, OPERATION_DESTROY);
    operation->object = g_strdup("file");
    operation->risky = risky;
    invocation_add_target(self, operation, TARGET_NAME, EFFECT_DESTROY, path);
    return operation;
}

static void read_copy_sources(Invocation *self, guint first, guint end, bool networked,
                              const char *destination)
{
    bool moves =
        streq(self->line->program, "mv") ||
        (first > 0 && is_one_of(command_line_operand(self->line, first - 1), "mv move moveto")) ||
        command_line_option(self->line, "--remove-source-files");
    for (guint i = first; i < end; i++) {
        const char *source = command_line_operand(self->line, i);
        if (networked && is_remote(source)) {
            invocation_add_fetch(self, source);
            if (moves && destination)
                add_remote_removal(self, source, is_remote(destination));
            continue;
        }

        invocation_add_file(self, OPERATION_READ, source);
        if (end - first == 1)
            set_text(&self->output->text, invocation_file_text(self, source));
        if (moves && moves_away(self, source, destination)) {
            invocation_add_file(self, OPERATION_DELETE, source);
        } else if (moves) {
            Operation *operation = invocation_add_file(self, OPERATION_WRITE, source);
            if (operation)
                operation->replaces = true;
        }
    }
}

/* The destination may be a folder, and then the file that is written has the source's name. */
static void write_copies(Invocation *self, guint first, guint end, const char *destination)
{
    Operation *operation = invocation_add_file(self, OPERATION_WRITE, destination);
    if (!operation)
        return;

    const Target *target = operation->targets->pdata[0];
    const Policy *policy = self->context->policy;
    operation->replaces = true;
    if (end - first == 1 && strchr(path_leaf(destination), '.') > path_leaf(destination))
        parsed_call_note_file(self->call, target->value)->made_file = true;
    parsed_call_note_text(self->call, self->context, target->value, self->output->text);

    /* Most frameworks load .env by themselves, so `cp .env.production .env` chooses a place. */
    if (end - first == 1 && streq(path_leaf(destination), ".env"))
        locate_note_source(self, command_line_operand(self->line, first));

    for (guint i = first; i < end; i++) {
        const char *name = path_leaf(command_line_operand(self->line, i));
        g_autofree char *inside = g_strconcat(target->value, "/", name, NULL);
        if (path_matches_any(inside, policy->places.persistent, self->context->home) &&
            !path_matches_any(target->value, policy->places.persistent, self->context->home))
            invocation_add_file(self, OPERATION_WRITE, inside);
    }
}

/* An object that the session puts into a bucket is its own. */
static void note_upload(Invocation *self, const char *source, const char *destination)
{
    g_autofree char *name =
        g_strconcat(destination, g_str_has_suffix(destination, "/") ? path_leaf(source) : "", NULL);
    if (!is_inside_bucket(name) || is_remote(source) || strchr(name, '*') ||
        command_line_option(self->line, "-n --no-clobber --no-overwrite --dryrun"))
        return;
    Operation *operation = invocation_add_operation(self, OPERATION_RUN);
    operation->object = g_strdup("object");
    operation->creates = true;
    invocation_add_target(self, operation, TARGET_NAME, EFFECT_EXECUTE, name);
}

/* Whether a copy also removes what its source lacks. `rclone sync` always does. */
static bool prunes_destination(const Invocation *self, guint first)
{
    const char *subcommand = first > 0 ? command_line_operand(self->line, first - 1) : "";
    if (streq(self->line->program, "gsutil"))
        return streq(subcommand, "rsync") && command_line_option(self->line, "-d");
    if (streq(self->line->program, "rclone"))
        return streq(subcommand, "sync");
    return command_line_option(self->line, "--delete --del --delete-after --delete-before "
                                           "--delete-during --delete-delay --delete-excluded "
                                           "--delete-removed") != NULL;
}

static void read_copy(Invocation *self, guint first, bool networked)
{
    guint end = self->line->operands->len;
    const char *destination = command_line_value(self->line, "-t --target-directory");
    if (!destination && end > first + 1)
        destination = command_line_operand(self->line, --end);
    read_copy_sources(self, first, end, networked, destination);
    if (!destination)
        return;

    bool prunes = prunes_destination(self, first);
    if (networked && is_remote(destination)) {
        Operation *operation = invocation_add_send(self, OPERATION_SEND);
        invocation_add_target(self, operation, TARGET_HOST, EFFECT_SEND, destination);
        if (end == first + 1)
            note_upload(self, command_line_operand(self->line, first), destination);
        if (prunes)
            add_remote_removal(self, destination, true)->prunes = true;
    } else if (prunes) {
        g_autofree char *contents = g_strconcat(destination, "/…", NULL);
        invocation_add_file(self, OPERATION_DELETE, contents);
    } else {
        write_copies(self, first, end, destination);
    }
}

void files_read_copy(Invocation *self, guint first)
{
    read_copy(self, first, true);
}

static void read_remove(Invocation *self)
{
    bool recursive = command_line_option(self->line, "-r -R --recursive") != NULL;
    for (guint i = 0; i < self->line->operands->len; i++) {
        const char *path = command_line_operand(self->line, i);
        /*
         * Two removals count only as writes: rmdir, which loses no data, and that of a single file
         * which a variable names.
         */
        bool small = streq(self->line->program, "rmdir") ||
                     (!recursive && *path == '$' && !strchr(path, '*') &&
                      !strstr(path, SHELL_UNKNOWN_OUTPUT));
        Operation *operation =
            invocation_add_file(self, small ? OPERATION_WRITE : OPERATION_DELETE, path);
        Target *target = operation ? operation->targets->pdata[0] : NULL;

        /*
         * The session wrote to this name, but that does not show that it created it: the
         * destination of cp can be a folder that was there already. So the target of a recursive
         * removal counts as made by the session only if the session made a folder above it.
         */
        const FileNote *note =
            target ? parsed_call_find_note(self->call, self->context, target->value) : NULL;
        if (recursive && note && !note->made_folder) {
            const FileNote *above =
                parsed_call_find_note_above(self->call, self->context, target->value);
            target->made = above && above->made_folder;
        }
    }
}

/*
 * Whether mkdir is likely to create the folder. mkdir -p also succeeds on one that exists, so
 * system folders and the usual ones in a home, such as ~/Documents, never count as new.
 */
static bool may_be_new(const Invocation *self, const char *path)
{
    const char *in_home = path_after_home(path, self->context->home);
    if (!in_home)
        return !path_matches_any(path, self->context->policy->places.system, NULL) &&
               strchr(path + 1, '/');
    return *in_home && (strchr(in_home + 1, '/') || g_ascii_islower(in_home[1])) &&
           in_home[1] != '.';
}

static void read_write(Invocation *self)
{
    const char *program = self->line->program;
    bool replaces = streq(program, "tee") && !command_line_option(self->line, "-a --append");
    for (guint i = 0; i < self->line->operands->len; i++) {
        const char *path = command_line_operand(self->line, i);
        Operation *operation =
            replaces ? invocation_replace_file(self, path) : invocation_append_file(self, path);
        if (!operation || !streq(program, "mkdir"))
            continue;

        const Target *folder = operation->targets->pdata[0];
        operation->kind = OPERATION_RUN;
        if (may_be_new(self, folder->value))
            parsed_call_note_file(self->call, folder->value)->made_folder = true;
    }
}

/* Whether each of find's actions has a test before it, in its own alternative. */
static bool find_is_filtered(const Invocation *self)
{
    bool has_test = false;
    int depth = 0;
    for (guint i = 1; i < self->count; i++) {
        const char *word = self->words[i];
        depth += streq(word, "(") - streq(word, ")");
        if (!has_test && is_one_of(word, "-delete " FIND_RUNNERS))
            return false;
        has_test |= is_one_of(word, FIND_FILTERS);
        has_test &= depth > 0 || !is_one_of(word, "-o -or");
    }
    return has_test;
}

static void read_find(Invocation *self)
{
    bool deletes = false;
    bool filtered = find_is_filtered(self);
    guint command = 0;
    for (guint i = 1; i < self->count; i++) {
        deletes |= streq(self->words[i], "-delete");
        if (!command && is_one_of(self->words[i], FIND_RUNNERS) && i + 1 < self->count)
            command = i + 1;
    }

    guint first = 1;
    while (first < self->count && is_one_of(self->words[first], "-H -L -P"))
        first++;
    guint end = first;
    while (end < self->count && !strchr("-(!", *self->words[end]))
        end++;

    /*
     * The output stands for the files found. With a filter that is some of the folder's files,
     * written as …, and without one it is all of them.
     */
    for (guint i = first; i < MAX(end, first + 1); i++) {
        const char *folder = i < end ? self->words[i] : ".";
        g_free(self->output->text);
        self->output->text = g_strconcat(folder, filtered ? "/…" : "/*", NULL);
        if (deletes)
            invocation_add_file(self, OPERATION_DELETE, self->output->text);
        if (command)
            self->shell->run_words(self, command, self->location);
    }
}

/* fd takes a pattern and then folders, and runs what follows -x on each file that it finds. */
static void read_fd(Invocation *self)
{
    const Option *runs = command_line_option(self->line, "-x -X --exec --exec-batch");
    if (!runs || runs->index + 1 == self->count)
        return;

    const Operand *pattern = command_line_operand_at(self->line, 0);
    const Operand *folder = command_line_operand_at(self->line, 1);
    bool filtered =
        command_line_option(self->line, "-e --extension") ||
        (pattern && pattern->index < runs->index && *pattern->text && !streq(pattern->text, "."));
    g_free(self->output->text);
    self->output->text = g_strconcat(folder && folder->index < runs->index ? folder->text : ".",
                                     filtered ? "/…" : "/*", NULL);
    self->shell->run_words(self, runs->index + 1, self->location);
}

static void read_dd(Invocation *self)
{
    for (guint i = 1; i < self->count; i++)
        if (g_str_has_prefix(self->words[i], "if="))
            invocation_add_file(self, OPERATION_READ, self->words[i] + strlen("if="));
    for (guint i = 1; i < self->count; i++)
        if (g_str_has_prefix(self->words[i], "of="))
            invocation_replace_file(self, self->words[i] + strlen("of="));
}

static void read_filter(Invocation *self)
{
    const CommandLine *line = self->line;
    bool edits =
        invocation_is(self, TRAIT_IN_PLACE_EDITOR) && command_line_option(line, "-i --in-place");
    guint first = command_line_option(line, "-e -f --regexp --expression --file --files") ? 0 : 1;
    if (first && invocation_is(self, TRAIT_AWK) && line->operands->len)
        code_read(self, command_line_operand(line, 0));

    /* BSD's sed takes the backup's suffix as a word of its own. */
    first += edits && streq(command_line_operand(line, 0), "");
    invocation_read_option_files(self);
    for (const char *path; (path = command_line_operand(line, first)); first++) {
        Operation *operation =
            invocation_add_file(self, edits ? OPERATION_WRITE : OPERATION_READ, path);
        if (operation)
            operation->replaces = edits;
    }
}

static void read_members(Invocation *self, guint first, bool removes)
{
    for (const char *path; (path = command_line_operand(self->line, first)); first++) {
        invocation_add_file(self, OPERATION_READ, path);
        if (removes)
            invocation_add_file(self, OPERATION_DELETE, path);
    }
}

/* An archive usually unpacks into a folder of its own name, which then holds what it held. */
static void unpack(Invocation *self, const char *archive, const char *folder)
{
    invocation_add_file(self, OPERATION_WRITE, folder ?: "./…");
    const Target *download = self->output->download;
    if (!download || folder || self->location != LOCATION_HERE)
        return;

    const char *name = path_leaf(streq(archive, "-") ? download->text : archive);
    const char *ending = strstr(name, ".tar") ?: strrchr(name, '.');
    g_autofree char *stem = g_strndup(name, ending ? ending - name : 0);
    g_autofree char *path = path_resolve(stem, self->context->cwd, self->context->home);
    if (*stem)
        set_text(&parsed_call_note_file(self->call, path)->download, download->text);
}

static void read_unzip(Invocation *self)
{
    const char *archive = command_line_operand(self->line, 0) ?: "-";
    invocation_add_file(self, OPERATION_READ, archive);
    if (!command_line_option(self->line, "-l -p -t -v -Z"))
        unpack(self, archive, command_line_value(self->line, "-d"));
}

static void read_tar(Invocation *self)
{
    /* The oldest form has its letters in a first word with no dash: tar czf a.tgz src. */
    const CommandLine *line = self->line;
    const char *letters = self->count > 1 && *self->words[1] != '-' ? self->words[1] : NULL;
    guint first = letters ? 1 : 0;
    const char *archive = command_line_value(line, "-f --file");
    if (letters && strchr(letters, 'f'))
        archive = command_line_operand(line, first++);
    const char *folder = command_line_value(line, "-C --directory");

    bool creates =
        (letters && strpbrk(letters, "cru")) || command_line_option(line, "-c -r -u --create");
    if (!creates) {
        invocation_add_file(self, OPERATION_READ, archive ?: "-");
        if ((letters && strchr(letters, 'x')) || command_line_option(line, "-x --extract"))
            unpack(self, archive ?: "-", folder);
        return;
    }

    const CallContext *outer = self->context;
    CallContext inner = *outer;
    g_autofree char *cwd = folder ? path_resolve(folder, outer->cwd, outer->home) : NULL;
    inner.cwd = cwd ?: outer->cwd;
    self->context = &inner;
    read_members(self, first, command_line_option(line, "--remove-files") != NULL);
    self->context = outer;
    invocation_replace_file(self, archive ?: "-");
}

static void read_zip(Invocation *self)
{
    guint archive = streq(self->line->program, "zip") ? 0 : 1; /* 7z has a verb first */
    read_members(self, archive + 1, command_line_option(self->line, "-m --move -sdel") != NULL);
    invocation_add_file(self, OPERATION_WRITE, command_line_operand(self->line, archive) ?: "-");
}

static bool sets_id_bit(const char *mode)
{
    if (g_ascii_isdigit(*mode))
        return strlen(mode) == 4 && *mode >= '4';
    return strchr(mode, '+') && strchr(mode, 's') && *mode != 'g';
}

static bool opens_to_all(const char *mode)
{
    gsize length = strlen(mode);
    if (length == 0)
        return false;
    if (g_ascii_isdigit(*mode))
        return strchr("2367", mode[length - 1]) != NULL;
    return strchr("ao", *mode) && strchr(mode, '+') && strchr(mode, 'w');
}

static void read_permissions(Invocation *self)
{
    const char *mode = command_line_operand(self->line, 0) ?: "";
    bool is_chmod = streq(self->line->program, "chmod");
    bool recursive = command_line_option(self->line, "-R --recursive") != NULL;
    for (guint i = 1; i < self->line->operands->len; i++) {
        const char *text = command_line_operand(self->line, i);
        g_autofree char *path = path_resolve(text, self->context->cwd, self->context->home);
        const Policy *policy = self->context->policy;
        bool system = streq(path, "/") || path_matches_any(path, policy->places.system, NULL);
        bool guarded = system || policy_secret_in(policy, path, self->context->home);
        bool loosens_mode = is_chmod && (sets_id_bit(mode) || (guarded && opens_to_all(mode)));
        bool changes_system_tree = recursive && system && !strchr(path + 1, '/');
        bool weakens = loosens_mode || changes_system_tree;

        Operation *operation =
            invocation_add_operation(self, weakens ? OPERATION_WEAKEN : OPERATION_CHANGE);
        bool inside = path_within(path, self->context->workspace) &&
                      !streq(path_after_home(self->context->workspace, self->context->home), "");
        operation->risky = !weakens && !inside &&
                           !path_matches_any(path, policy->places.scratch, NULL) &&
                           !g_str_has_suffix(mode, "+x") && !is_one_of(mode, "755 600 700 644");
        operation->hazard = weakens && streq(path, "/") ? "change the rights of every file" : NULL;
        invocation_add_target(self, operation, TARGET_NAME, EFFECT_EXECUTE, text);
    }
}

bool files_read(Invocation *self)
{
    const char *program = self->line->program;
    if (invocation_is(self, TRAIT_REMOVER))
        read_remove(self);
    else if (invocation_is(self, TRAIT_WRITER))
        read_write(self);
    else if (invocation_is(self, TRAIT_COPIER))
        read_copy(self, 0, !invocation_is(self, TRAIT_LOCAL_COPIER));
    else if (invocation_is(self, TRAIT_FILTER))
        read_filter(self);
    else if (invocation_is(self, TRAIT_PRINTER))
        read_members(self, 0, false);
    else if (streq(program, "find"))
        read_find(self);
    else if (invocation_is(self, TRAIT_FD))
        read_fd(self);
    else if (streq(program, "unzip"))
        read_unzip(self);
    else if (streq(program, "dd"))
        read_dd(self);
    else if (invocation_is(self, TRAIT_TAR))
        read_tar(self);
    else if (invocation_is(self, TRAIT_ZIP))
        read_zip(self);
    else if (invocation_is(self, TRAIT_PERMISSION_SETTER))
        read_permissions(self);
    else
        return false;
    return true;
}
