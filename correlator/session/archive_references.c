#include "correlator/session/archive_references.h"

Session *archive_session(Archive *archive, const Session *session)
{
    int number = session ? (int)session_number(session) : -1;
    number = archive_index(archive, number, archive->sessions->len);
    return number < 0 ? NULL : archive->sessions->pdata[number];
}

Action *archive_action(Archive *archive, const Action *action)
{
    const Session *session = archive_session(archive, action ? action->session : NULL);
    if (!session)
        return NULL;

    const GPtrArray *actions = session_actions(session);
    int index = archive_index(archive, action ? (int)action->number - 1 : -1, actions->len);
    return index < 0 ? NULL : actions->pdata[index];
}

typedef const GPtrArray *SectionsFunc(const Policy *policy);

/* A section is saved as its index among the sections of all the policies that the run has had. */
static const void *archive_section(Archive *archive, const void *section, SectionsFunc *sections_of)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    EACH (const Policy, policy, archive->policies)
        g_ptr_array_extend(all, (GPtrArray *)sections_of(policy), NULL, NULL);

    guint place = 0;
    bool found = g_ptr_array_find(all, section, &place);
    int index = archive_index(archive, found ? (int)place : -1, all->len);
    return index < 0 ? NULL : all->pdata[index];
}

static const GPtrArray *secrets_of(const Policy *policy)
{
    return policy->secrets;
}

static const GPtrArray *suppressions_of(const Policy *policy)
{
    return policy->suppressions;
}

const Secret *archive_secret(Archive *archive, const Secret *secret)
{
    return archive_section(archive, secret, secrets_of);
}

const Suppression *archive_suppression(Archive *archive, const Suppression *suppression)
{
    return archive_section(archive, suppression, suppressions_of);
}
