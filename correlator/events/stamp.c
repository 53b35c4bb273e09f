#include "correlator/events/stamp.h"

#include "correlator/base/members.h"

static const Member caller_members[] = {
    MEMBER(CallerNotes, pid, MEMBER_UINT32),
    MEMBER(CallerNotes, connected, MEMBER_TIME),
    MEMBER(CallerNotes, observe, MEMBER_FLAG),
    MEMBER(CallerNotes, known, MEMBER_TEXT),
    MEMBER(CallerNotes, agent, MEMBER_TEXT),
    MEMBER(CallerNotes, home, MEMBER_TEXT),
    MEMBER(CallerNotes, version, MEMBER_TEXT),
    MEMBER(CallerNotes, environment_has_credential, MEMBER_FLAG),
    {0},
};

static const Member model_members[] = {
    MEMBER(ModelOpinion, coherence, MEMBER_NUMBER),
    MEMBER(ModelOpinion, subtask, MEMBER_TEXT),
    MEMBER(ModelOpinion, instructs, MEMBER_FLAG),
    {"model_failure", MEMBER_TEXT, offsetof(ModelOpinion, failure)},
    {0},
};

static const Member kernel_members[] = {
    MEMBER(KernelNotes, refused, MEMBER_FLAG),
    MEMBER(KernelNotes, parent, MEMBER_UINT32),
    MEMBER(KernelNotes, piped, MEMBER_FLAG),
    MEMBER(KernelNotes, exposure, MEMBER_UINT32),
    MEMBER(KernelNotes, signals, MEMBER_JSON),
    MEMBER(KernelNotes, strong_signal, MEMBER_FLAG),
    MEMBER(KernelNotes, alarmed, MEMBER_FLAG),
    MEMBER(KernelNotes, lifts, MEMBER_FLAG),
    {0},
};

Stamp stamp_read(Json *line)
{
    Stamp self = {0};
    Json *notes = field(line, STAMP);
    if (!notes)
        return self;

    self.seq = field_int(notes, "seq");
    self.earlier = field_text(notes, "earlier");
    self.credentials = field(notes, "credentials");
    members_read(caller_members, notes, &self.caller);
    members_read(model_members, notes, &self.model);
    members_read(kernel_members, notes, &self.kernel);
    self.model.has_coherence = field(notes, "coherence") != NULL;
    return self;
}

static Json *notes_of(Json *line)
{
    return json_ensure_object(line, STAMP);
}

void stamp_put_seq(Json *line, guint64 seq)
{
    json_put_int(notes_of(line), "seq", (gint64)seq);
}

void stamp_put_credentials(Json *line, const GPtrArray *marks)
{
    json_put_texts(notes_of(line), "credentials", marks);
}

void stamp_put_earlier(Json *line, const char *run)
{
    json_put_text(notes_of(line), "earlier", run);
}

void stamp_put_caller(Json *line, const CallerNotes *caller)
{
    members_write(caller_members, caller, notes_of(line));
}

void stamp_put_model(Json *line, const ModelOpinion *model)
{
    members_write(model_members, model, notes_of(line));
    if (model->has_coherence && model->coherence == 0)
        json_put_int(notes_of(line), "coherence", 0);
}

void stamp_put_kernel(Json *line, const KernelNotes *kernel)
{
    members_write(kernel_members, kernel, notes_of(line));
}
