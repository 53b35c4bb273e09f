/*
 * Finds a payload's event name. The hook needs it to choose its status when the daemon does not
 * answer.
 */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <strings.h>

#define EVENT_MEMBER "\"hook_event_name\""

static inline const char *string_end(const char *at)
{
    for (at++; *at && *at != '"'; at++)
        at += at[0] == '\\' && at[1];
    return at + (*at == '"');
}

/*
 * Points at the event's name, or returns "". Only a top-level member counts, since the agent
 * chooses the nested ones.
 */
static inline const char *event_name(const char *payload)
{
    int depth = 0;
    for (const char *at = payload; *at;) {
        if (*at != '"') {
            depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
            at++;
            continue;
        }

        const char *after = string_end(at);
        after += strspn(after, " \t\r\n");
        if (depth == 1 && *after == ':' && strncmp(at, EVENT_MEMBER, strlen(EVENT_MEMBER)) == 0)
            return after + strspn(after, ": \t\r\n\"");
        at = after;
    }
    return "";
}

/*
 * Whether the event reports something that has already happened, so that there is nothing to deny.
 */
static inline bool name_only_reports(const char *name)
{
    static const char *const beginnings[] = {"Post",         "After",     "Session",  "Stop",
                                             "Instructions", "Directory", "Interrupt"};
    for (size_t i = 0; i < sizeof beginnings / sizeof *beginnings; i++)
        if (strncasecmp(name, beginnings[i], strlen(beginnings[i])) == 0)
            return true;
    return false;
}
