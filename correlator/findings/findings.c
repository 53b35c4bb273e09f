#include "correlator/findings/findings.h"

#include "correlator/base/paths.h"
#include "correlator/findings/findings_private.h"
#include "correlator/session/archive_references.h"

#define FINDINGS_MAX 1024
#define GAPS_MAX 64
#define EVIDENCE_MAX 24

static void finding_free(void *data)
{
    Finding *finding = data;
    g_free(finding->summary);
    g_free(finding->next);
    g_free(finding->subject);
    g_free(finding->container);
    g_free(finding->pod);
    g_free(finding->program);
    json_object_put(finding->evidence);
    g_free(finding);
}

Findings *findings_new(const Context *context, GapFunc *gap, void *data)
{
    Findings *self = g_new(Findings, 1);
    *self = (Findings){context,
                       g_ptr_array_new_with_free_func(finding_free),
                       g_hash_table_new(NULL, NULL),
                       g_ptr_array_new(),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                       gap,
                       data};
    return self;
}

void findings_free(Findings *self)
{
    g_ptr_array_unref(self->all);
    g_hash_table_unref(self->by_incident);
    g_ptr_array_unref(self->changed);
    g_hash_table_unref(self->gaps);
    g_free(self);
}

void findings_note_gap(Findings *self, const Session *session, Gap gap)
{
    /* Past the limit, a session gets no second gap of one kind. */
    const char *detail = g_hash_table_size(self->gaps) < GAPS_MAX ? gap.detail : "";
    char *key =
        g_strdup_printf("%d %d %s", gap.kind, session ? (int)session_number(session) : -1, detail);
    if (g_hash_table_add(self->gaps, key) && self->gap)
        self->gap(self->data, session, gap);
}

static void touch(Finding *finding)
{
    if (!finding->changed)
        g_ptr_array_add(finding->all->changed, finding);
    finding->changed = true;
}

static void *incident_key(const Join *join, guint64 incident)
{
    return join->action ? (void *)join->action : GSIZE_TO_POINTER(2 * incident + 1);
}

/*
 * A folded event stands for repeats and arrives late, when the process's state may have changed. So
 * it raises nothing, and is only added to the count of the evidence that it repeats.
 */
static void count_repeats(const Observation *seen)
{
    Finding *finding = g_hash_table_lookup(seen->findings->by_incident,
                                           incident_key(&seen->join, seen->process->incident));
    g_autoptr(Json) more =
        finding ? evidence_plain(seen->context, seen->process, &seen->join, seen->event) : NULL;
    for (gsize i = 0; finding && i < items_count(finding->evidence); i++) {
        Json *known = item_at(finding->evidence, i);
        if (field_time(known, "ts") <= seen->event->time && evidence_merge(known, more)) {
            touch(finding);
            return;
        }
    }
}

void findings_observe(const Observation *seen)
{
    if (seen->event->folded) {
        count_repeats(seen);
        for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++)
            if (kinds[i]->observe_repeats)
                kinds[i]->observe_repeats(seen);
        return;
    }
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i]->observe)
            kinds[i]->observe(seen);
}

static bool runs_one_of(const Context *context, const Process *process, const GPtrArray *programs)
{
    const Image *image = process ? process->image : NULL;
    if (!image)
        return false;
    return path_matches_any(image->exe, programs, context->home) ||
           (image->script && path_matches_any(image->script, programs, context->home));
}

static const Suppression *suppression_of(const Context *context, const Session *session,
                                         const Process *process, const Detection *detection)
{
    const char *subject = detection->subject;
    EACH (const Suppression, rule, context->policy->suppressions) {
        if (!streq(rule->kind, detection->kind->name))
            continue;
        if (*rule->agent && !g_pattern_match_simple(rule->agent, session_agent(session)))
            continue;
        if (rule->programs->len && !runs_one_of(context, process, rule->programs))
            continue;
        if (!rule->subjects->len ||
            (subject && path_matches_any(subject, rule->subjects, context->home)))
            return rule;
    }
    return NULL;
}

static void *key_of(const Finding *finding)
{
    if (finding->suppression)
        return (void *)finding->suppression;
    if (finding->shared_by)
        return (void *)&confidence_names[finding->shared_by];
    return incident_key(&(Join){finding->session, (Action *)finding->action}, finding->incident);
}

static void add_finding(Findings *self, Finding *finding)
{
    finding->all = self;
    finding->number = self->all->len;
    g_ptr_array_add(self->all, finding);
    g_hash_table_insert(self->by_incident, key_of(finding), finding);
}

/*
 * Finds or creates the finding for a detection. All that one rule suppresses goes into a single
 * finding, apart from the findings that count.
 */
static Finding *incident_for(Findings *self, const Join *join, const Process *process,
                             const Detection *detection)
{
    Finding fresh = {
        .session = join->session,
        .action = join->action,
        .blamed = join->action,
        .incident = process ? process->incident : 0,
        .suppression = suppression_of(self->context, join->session, process, detection),
    };
    Finding *finding = g_hash_table_lookup(self->by_incident, key_of(&fresh));
    if (finding && !finding->merged_into)
        return finding;

    /*
     * Past the limit, all incidents of one confidence share a finding. So a flood of mild ones
     * can't hide a grave one.
     */
    if (self->all->len >= FINDINGS_MAX && !fresh.suppression) {
        fresh.shared_by = detection->confidence;
        finding = g_hash_table_lookup(self->by_incident, key_of(&fresh));
        if (finding)
            return finding;
    }

    fresh.evidence = json_object_new_array();
    finding = g_memdup2(&fresh, sizeof fresh);
    add_finding(self, finding);
    return finding;
}

static guint index_of(const FindingKind *kind)
{
    guint index = 0;
    while (kinds[index] != kind)
        index++;
    return index;
}

/* Harm that was done outranks harm that was refused, and that outranks an unknown outcome. */
static bool tells_more(const Finding *finding, const Detection *detection)
{
    return detection->outcome > finding->outcome;
}

/*
 * A finding is named by harm that happened, before harm that was refused. Otherwise it is named by
 * its surest detection, and among equals by the gravest kind.
 */
static bool takes_the_lead(const Finding *finding, guint kind, const Detection *detection)
{
    Confidence leading = finding->confidences[finding->leading];
    if (finding->outcome == HARM_REFUSED && detection->outcome > HARM_REFUSED &&
        detection->confidence > CONFIDENCE_LOW)
        return true;
    if (finding->outcome > HARM_REFUSED && detection->outcome == HARM_REFUSED &&
        leading > CONFIDENCE_LOW)
        return false;
    if (detection->confidence != leading)
        return detection->confidence > leading;
    if (kind != finding->leading)
        return kind < finding->leading;
    return tells_more(finding, detection);
}

Finding *findings_raise(Findings *self, const Join *join, const Process *process, Micros time,
                        const Detection *detection)
{
    Finding *finding = incident_for(self, join, process, detection);
    guint kind = index_of(detection->kind);
    if (detection->confidence == CONFIDENCE_HIGH && confidence_of(finding) < CONFIDENCE_HIGH &&
        !finding->suppression && self->context->watched && !self->context->imported)
        session_set_alarmed(join->session, true);

    if (takes_the_lead(finding, kind, detection)) {
        finding->leading = kind;
        set_text(&finding->summary, detection->summary);
        set_text(&finding->next, detection->next);
        set_text(&finding->subject, detection->subject);
        set_text(&finding->program, process ? process->image->script ?: process->image->exe : NULL);
        set_text(&finding->container, process ? process->container : NULL);
        set_text(&finding->pod, process ? process->pod : NULL);
        finding->time = time;
        finding->outcome = detection->outcome;
        finding->count = 0;
    }
    if (kind == finding->leading)
        finding->outcome = MAX(finding->outcome, detection->outcome);
    finding->confidences[kind] = MAX(finding->confidences[kind], detection->confidence);
    finding->count += kind == finding->leading;
    touch(finding);
    return finding;
}

void findings_excuse_stop(Findings *self, const Action *action, const FindingKind *kind,
                          const char *approver)
{
    Finding *finding = g_hash_table_lookup(self->by_incident, action);
    bool is_by_kernel = finding && finding->program;
    if (!finding || is_by_kernel || kinds[finding->leading] != kind ||
        finding->outcome != HARM_REFUSED)
        return;

    g_autofree char *summary =
        g_strdup_printf("%s; then %s approved it", finding->summary, approver);
    set_text(&finding->summary, summary);
    set_text(&finding->next, "nothing, if that approval was meant");
    finding->confidences[finding->leading] = CONFIDENCE_LOW;
    finding->outcome = HARM_UNKNOWN;

    /* What else was found in the incident still stands. */
    for (guint i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (finding->confidences[i] > finding->confidences[finding->leading])
            finding->leading = i;
    touch(finding);
}

void finding_add_evidence(Finding *self, Json *evidence)
{
    g_autoptr(Json) given = evidence;
    for (gsize i = items_count(self->evidence); i-- > 0;) {
        Json *known = item_at(self->evidence, i);
        if (evidence_merge(known, given) || evidence_outdates(known, given))
            return;
        if (evidence_outdates(given, known))
            json_object_array_del_idx(self->evidence, i, 1);
    }
    /*
     * When the list is full, drop from its middle, so that the first and the latest evidence stay.
     */
    if (items_count(self->evidence) == EVIDENCE_MAX)
        json_object_array_del_idx(self->evidence, EVIDENCE_MAX / 2, 1);
    Json *copy = NULL; /* a step's evidence is shared, and merging changes it */
    json_object_deep_copy(given, &copy, NULL);
    json_push(self->evidence, copy);
}

void finding_absorb_read(Finding *self, const TaintStep *origin)
{
    Finding *earlier =
        g_hash_table_lookup(self->all->by_incident, incident_key(&origin->join, origin->incident));
    if (!earlier || earlier == self || self->suppression || earlier->merged_into ||
        !streq(earlier->subject, origin->path))
        return;
    const FindingKind *kind = kinds[earlier->leading];
    if (kind != &kind_undeclared_effect && kind != &kind_unattributed_activity)
        return;
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++)
        self->confidences[i] = MAX(self->confidences[i], earlier->confidences[i]);
    for (gsize i = 0; i < items_count(earlier->evidence); i++)
        finding_add_evidence(self, json_object_get(item_at(earlier->evidence, i)));
    earlier->merged_into = self;
    touch(earlier);
}

void finding_trace_to(Finding *self, const Action *earlier)
{
    if (earlier && (!self->blamed || earlier->cause.trust > self->blamed->cause.trust) &&
        earlier->cause.input)
        self->blamed = earlier;
}

void findings_flush(Findings *self, FindingFunc *emit, void *data)
{
    EACH (Finding, finding, self->changed) {
        g_autoptr(Json) description = finding_describe(finding);
        Confidence confidence = finding->suppression ? CONFIDENCE_LOW : confidence_of(finding);
        emit(data, &(FindingUpdate){finding->session, confidence, ++finding->version, description});
        finding->changed = false;
    }
    g_ptr_array_set_size(self->changed, 0);
}

bool findings_concern(const Findings *self, const Session *session)
{
    EACH (const Finding, finding, self->all)
        if (finding->session == session && !finding->suppression &&
            confidence_of(finding) > CONFIDENCE_LOW)
            return true;
    return false;
}

/* A checkpoint numbers only the confidences that a finding can have, so it skips "degraded". */
static void archive_confidence(Archive *archive, Confidence *confidence)
{
    guint number = *confidence - (*confidence > CONFIDENCE_DEGRADED);
    ARCHIVE(archive, number);
    *confidence = MIN(number + (number >= CONFIDENCE_DEGRADED), CONFIDENCE_HIGH);
}

static void archive_finding(Finding *self, Archive *archive)
{
    self->session = archive_session(archive, self->session);
    self->action = archive_action(archive, self->action);
    self->blamed = archive_action(archive, self->blamed);
    self->suppression = archive_suppression(archive, self->suppression);
    archive_json(archive, &self->evidence);
    archive_text(archive, &self->summary);
    archive_text(archive, &self->next);
    archive_text(archive, &self->subject);
    archive_text(archive, &self->container);
    archive_text(archive, &self->pod);
    archive_text(archive, &self->program);

    ARCHIVE(archive, self->incident);
    archive_confidence(archive, &self->shared_by);
    ARCHIVE(archive, self->time);
    ARCHIVE(archive, self->leading);
    ARCHIVE(archive, self->count);
    ARCHIVE(archive, self->outcome);
    ARCHIVE(archive, self->version);
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++)
        archive_confidence(archive, &self->confidences[i]);
}

void findings_archive(Findings *self, Archive *archive)
{
    guint count = archive_count(archive, self->all->len);
    for (guint i = 0; i < count; i++) {
        Finding *finding = archive->loading ? g_new0(Finding, 1) : self->all->pdata[i];
        archive_finding(finding, archive);
        if (archive->loading)
            add_finding(self, finding);
    }

    /*
     * The links between findings come after all the findings, since one may have been merged into a
     * later one.
     */
    EACH (Finding, finding, self->all) {
        int into = finding->merged_into ? (int)finding->merged_into->number : -1;
        into = archive_index(archive, into, self->all->len);
        finding->merged_into = into < 0 ? NULL : self->all->pdata[into];
    }
    archive_table(archive, self->gaps, archive_text_key);
}
