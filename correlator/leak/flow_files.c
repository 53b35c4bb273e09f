/* Follows secrets into files and pipes, and out of them. */
#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/leak/flow_private.h"
#include "correlator/leak/taint_level.h"
#include "correlator/session/session.h"

/*
 * Tainted files and pipes are kept in two tables of this size. When the young one is full, the old
 * one is dropped, and the young one takes its place.
 */
#define GENERATION_OBJECTS 32768
#define DOCUMENT_ENDINGS ".xlsx .docx .pptx .ods .odt .odp"

GHashTable *objects_new(void)
{
    return g_hash_table_new_full(file_id_hash, file_id_equal, g_free,
                                 (GDestroyNotify)g_ptr_array_unref);
}

static GPtrArray *taint_of(const Flow *self, const FileId *id)
{
    return g_hash_table_lookup(self->young, id) ?: g_hash_table_lookup(self->old, id);
}

/* Whether a look decides if a file has the step's secret. For the user's own keys, contact is
 * enough. */
static bool is_judged_by_look(const TaintStep *step)
{
    return step->project && !streq(step->secret->name, "workspace");
}

const TaintStep *flow_secret_in(const Flow *self, FileId file)
{
    const GPtrArray *taint = taint_of(self, &file);
    const TaintStep *gravest = NULL;
    for (guint i = 0; taint && i < taint->len; i++) {
        const TaintStep *step = taint->pdata[i];
        if (!gravest || !step->project || (gravest->project && is_judged_by_look(step)))
            gravest = step;
    }
    return gravest;
}

void flow_learn_looks(Flow *self, Json *looks)
{
    carriers_learn(self->carriers, looks);
}

bool flow_is_upload(const Process *process, const KernelEvent *event)
{
    const Image *image = process->image;
    bool sends_files =
        image->has_body || (image->handling == HANDLING_UPLOADS && !image->repository &&
                            (image->publishes || image->archives));
    return sends_files && (event->is_input || image_mentions(image, event->path));
}

bool flow_has_look(const Flow *self, const KernelEvent *event)
{
    return carriers_look(self->carriers, event) != NULL;
}

bool flow_wants_look(const Flow *self, const Observation *seen)
{
    const KernelEvent *event = seen->event;
    const GPtrArray *taint = taint_of(self, &event->file);
    for (guint i = 0; taint && i < taint->len; i++)
        if (is_judged_by_look(taint->pdata[i]))
            return true;
    return carriers_contact(self->carriers, event->file) &&
           taint_level_reads_as_data(seen, event->path);
}

static void store_taint(Flow *self, const FileId *id, GPtrArray *taint)
{
    if (g_hash_table_size(self->young) >= GENERATION_OBJECTS) {
        self->overflowed |= g_hash_table_size(self->old) > 0;
        g_hash_table_unref(self->old);
        self->old = self->young;
        self->young = objects_new();
    }
    g_hash_table_insert(self->young, g_memdup2(id, sizeof *id), taint);
}

static bool is_derived(const FlowEvent *flow_event)
{
    const Context *context = flow_event->flow->context;
    const KernelEvent *event = flow_event->event;
    return S_ISREG(event->mode) && event->path &&
           path_matches_any(event->path, context->policy->places.derived, context->home);
}

/* An archiver is left out: what it unpacks is plain, and a look finds that an archive is opaque. */
static bool encodes(const FlowEvent *flow_event)
{
    const Policy *policy = flow_event->flow->context->policy;
    const Image *image = flow_event->process->image;
    if (flow_event->event->kind == KERNEL_READ || flow_event->event->reads)
        return false;
    return program_is(policy, TRAIT_ENCODER, image->name) &&
           (!image->archives || !S_ISREG(flow_event->event->mode));
}

/*
 * Passes a secret on to the taint `to`, and returns whether that has changed. A pass through a file
 * becomes a line of evidence; one through a pipe does not.
 */
static bool pass_step(const FlowEvent *flow_event, TaintStep *step, TaintLevel level,
                      GPtrArray **to, const char *verb)
{
    const Context *context = flow_event->flow->context;
    const char *path = S_ISREG(flow_event->event->mode) ? flow_event->event->path : NULL;
    if (level <= taint_level_of(*to, step->path) || (step->project && is_derived(flow_event)))
        return false;

    g_autofree char *name = path ? path_for_display(path, context->home) : NULL;
    g_autofree char *words = name ? g_strconcat(verb, " ", name, NULL) : NULL;
    TaintStep *next =
        words ? step_after(flow_event, step, level, words) : taint_step_as(step, level);
    next->was_stored |= path != NULL;
    next->is_echoed = level == TAINT_POSSIBLE && (step->is_echoed || step->level == TAINT_LOADED);
    next->is_encoded |= encodes(flow_event);
    add_step(flow_event, to, next);
    return true;
}

/* A program that loads .env also compresses its assets and writes spreadsheets. */
static bool is_ordinary_output(const FlowEvent *flow_event)
{
    const char *path = flow_event->event->path;
    return is_one_of(strrchr(path, '.') ?: "", DOCUMENT_ENDINGS) ||
           path_matches_any(path, flow_event->flow->context->policy->places.build_output, NULL);
}

/* A release script sources .env and then packs the build. That puts no value into the archive. */
static bool confirms(const FlowEvent *flow_event, const Look *look, const TaintStep *step)
{
    bool may_be_hidden =
        step->level != TAINT_POSSIBLE &&
        !(step->level == TAINT_LOADED && (step->is_inherited || is_ordinary_output(flow_event)));
    return streq(look->holds, step->path) ||
           (may_be_hidden && (look->is_opaque || step->is_encoded));
}

/* `look` is NULL if there has been none. Then the contact decides. */
static void read_step(const FlowEvent *flow_event, TaintStep *step, const Look *look)
{
    const KernelEvent *event = flow_event->event;
    bool was_looked_for = look && is_judged_by_look(step);
    if (was_looked_for && !confirms(flow_event, look, step))
        return;

    TaintStep found = *step;
    found.level = was_looked_for ? TAINT_CONTENT : step->level;
    TaintLevel level =
        taint_level_when_read(flow_event->seen, &found, S_ISREG(event->mode) ? event->path : NULL);

    /* No program loads its settings from an archive. */
    const Image *image = flow_event->process->image;
    if (was_looked_for && look->is_opaque && step->level == TAINT_CONTENT && image->script &&
        !image->shell)
        level = TAINT_CONTENT;
    pass_step(flow_event, step, level, &flow_event->process->taint, "read");
}

/* The look may find a secret that no process of this run was seen to put there. */
static void read_what_was_found(const FlowEvent *flow_event, const Look *look)
{
    const KernelEvent *event = flow_event->event;
    const char *secret = look->holds ?: look->is_opaque ? look->earlier : NULL;
    bool is_upload = flow_is_upload(flow_event->process, event);
    if (!secret || (streq(secret, TOKEN_PATH) && !is_upload))
        return;

    const Context *context = flow_event->flow->context;
    const Secret *kind =
        *secret == '/' ? policy_secret_at(context->policy, secret, context->home) : NULL;
    bool is_copy_of_key = look->earlier && kind && !kind->project;
    bool is_data = is_copy_of_key || taint_level_reads_as_data(flow_event->seen, event->path);
    g_autofree char *name = path_for_display(event->path, context->home);
    g_autofree char *words = g_strdup_printf("read %s, which holds it", name);
    add_first_step(flow_event, secret, is_data ? TAINT_CONTENT : TAINT_LOADED, words);
}

void follow_read(const FlowEvent *flow_event)
{
    const KernelEvent *event = flow_event->event;
    const Flow *flow = flow_event->flow;
    /*
     * The harness is never tainted, since it reads all that its tools print. The gate judges what
     * the model then does with the text.
     */
    if (flow_event->process->is_harness_process)
        return;

    const Look *look = event->path ? carriers_look(flow->carriers, event) : NULL;
    const GPtrArray *taint = taint_of(flow, &event->file);
    for (guint i = 0; taint && i < taint->len; i++)
        read_step(flow_event, taint->pdata[i], look);
    if (!look)
        return;

    TaintStep *contact = carriers_contact(flow->carriers, event->file);
    if (contact)
        read_step(flow_event, contact, look);
    read_what_was_found(flow_event, look);
}

/*
 * cp writes one file for each that it reads. So once it has opened the copy of a project's secret,
 * the files that it copies next must not inherit the taint.
 */
static void forget_what_was_copied(Process *process)
{
    for (guint i = process->taint->len; i-- > 0;) {
        const TaintStep *step = process->taint->pdata[i];
        if (step->project && step->level == TAINT_CONTENT)
            g_ptr_array_remove_index(process->taint, i);
    }
}

static void forget_file(Flow *self, FileId file)
{
    g_hash_table_remove(self->young, &file);
    g_hash_table_remove(self->old, &file);
    carriers_forget(self->carriers, file);
}

void follow_write(const FlowEvent *flow_event)
{
    const KernelEvent *event = flow_event->event;
    Process *process = flow_event->process;
    bool is_file = S_ISREG(event->mode);
    if (event->emptied)
        forget_file(flow_event->flow, event->file);

    /* The files that git writes during a push are its own bookkeeping, and do not get the taint. */
    if (!process->taint || process->is_harness_process || (is_file && process->image->pushes))
        return;

    bool is_kept = is_file && !objective_is_scratch(session_objective(flow_event->join->session),
                                                    event->path ?: "");
    GPtrArray *known = taint_of(flow_event->flow, &event->file);
    g_autoptr(GPtrArray) taint = known ? g_ptr_array_ref(known) : NULL;
    bool changed = false;
    EACH (TaintStep, step, process->taint) {
        TaintLevel level = taint_level_when_written(process, step, is_kept);
        changed |= pass_step(flow_event, step, level, &taint, "wrote");
        if (level == TAINT_NONE && is_file && taint_level_is_loaded(process, step) &&
            !is_derived(flow_event))
            carriers_note_contact(flow_event->flow->carriers, event->file, step);
    }
    if (!changed)
        return;

    store_taint(flow_event->flow, &event->file, g_steal_pointer(&taint));
    if (is_file && event->kind == KERNEL_OPEN && process->image->handling == HANDLING_COPIES)
        forget_what_was_copied(process);
}
