/* Writes a finding as JSON. */
#include "correlator/findings/findings_private.h"
#include "correlator/session/session.h"

#define ID_DIGITS 12

static char *finding_id(const Finding *self)
{
    g_autofree char *name =
        g_strdup_printf("%" G_GINT64_FORMAT " %s %u", self->all->context->started,
                        self->all->context->run, self->number);
    char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    id[ID_DIGITS] = '\0';
    return id;
}

static void push_ids(Json *array, GPtrArray *known, const char *ids)
{
    g_auto(GStrv) each = g_strsplit(ids, " ", -1);
    for (char **id = each; *id; id++) {
        if (!list_has(known, *id))
            json_push(array, json_object_new_string(*id));
        list_add_once(known, *id, G_MAXUINT);
    }
}

static void describe_kinds(const Finding *self, Json *object)
{
    Json *also = json_put(object, "also", json_object_new_array());
    Json *owasp = json_put(object, "owasp", json_object_new_array());
    Json *atlas = json_put(object, "atlas", json_object_new_array());
    g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!self->confidences[i])
            continue;
        if (i != self->leading)
            json_push(also, json_object_new_string(kinds[i]->name));
        push_ids(owasp, known, kinds[i]->owasp);
        push_ids(atlas, known, kinds[i]->atlas);
    }
    if (self->blamed && self->blamed->cause.trust == TRUST_UNTRUSTED) {
        push_ids(owasp, known, "ASI01");
        push_ids(atlas, known, "AML.T0051.001");
    }
}

static int by_seq(const void *a, const void *b)
{
    gint64 first = field_int(*(Json *const *)a, "seq");
    gint64 second = field_int(*(Json *const *)b, "seq");
    return (first > second) - (first < second);
}

static Json *describe_said(const Action *action)
{
    Json *said = json_object_new_object();
    json_put_text(said, "tool", action->call->tool);
    json_put_text(said, "summary", action->summary);
    json_put_score(said, "drift", action->drift.total);
    json_put_score(said, "anomaly", action->anomaly.score);
    json_put_text(said, "decision", decision_names[action->decision.kind]);
    json_put_flag(said, "enforced", action->enforced);
    return said;
}

Json *finding_describe(const Finding *self)
{
    Json *object = json_object_new_object();
    g_autofree char *id = finding_id(self);
    json_put_text(object, "id", id);
    if (self->merged_into) {
        g_autofree char *other = finding_id(self->merged_into);
        json_put_text(object, "merged_into", other);
        return object;
    }
    json_put_text(object, "kind", kinds[self->leading]->name);
    json_put_text(object, "confidence", confidence_names[confidence_of(self)]);
    json_put_text(object, "state", "open"); /* until a person says otherwise */
    if (self->outcome == HARM_REFUSED)
        json_put_flag(object, "prevented", true);
    if (self->outcome == HARM_RECOVERABLE)
        json_put_flag(object, "recoverable", true);
    json_put_time(object, "ts", self->time);
    json_put_text(object, "session", session_id(self->session));
    json_put_text(object, "action", self->action ? self->action->id : NULL);
    json_put(object, "cause", self->blamed ? cause_describe(&self->blamed->cause) : NULL);
    json_put_text(object, "summary", self->summary);
    json_put_text(object, "subject", self->subject);
    json_put_text(object, "program", self->program);
    if (self->container)
        json_put_text(object, "container", self->container);
    if (self->pod)
        json_put_text(object, "pod", self->pod);
    if (self->suppression) {
        json_put_text(object, "rule", self->suppression->name);
        json_put_text(object, "reason", self->suppression->reason);
    }
    json_put(object, "said", self->action ? describe_said(self->action) : NULL);
    json_object_array_sort(self->evidence, by_seq);
    json_put(object, "evidence", json_object_get(self->evidence));
    json_put_int(object, "count", self->count);
    json_put_text(object, "next", self->next);
    describe_kinds(self, object);
    return object;
}
