#include "correlator/call/tools/tool_place.h"

#include "correlator/call/objects.h"
#include "correlator/call/place_names.h"
#include "correlator/call/tools/tool_kind.h"

/* A place is named among the first arguments, and not deep in a tool's data. */
#define ARGUMENTS_SEARCHED 64

static Place *place_of(const Policy *policy, const GPtrArray *arguments)
{
    Place *place = NULL;
    for (guint i = 0; i < MIN(arguments->len, ARGUMENTS_SEARCHED); i++) {
        const Argument *argument = arguments->pdata[i];
        if (argument->kind != ARGUMENT_CONTENT)
            place_add_value(&place, policy, place_part_named(policy, argument->key),
                            argument->text);
    }
    return place;
}

static void describe_by_name(const ParsedCall *call, const Policy *policy, Operation *operation)
{
    bool changes = operation->kind == OPERATION_CHANGE || operation->kind == OPERATION_DESTROY;
    if (operation->sql || !changes)
        return;
    operation->object = object_named_in(policy, tool_own_name(call->tool));
    operation->creates = streq(call->verb, "create") && operation->kind == OPERATION_CHANGE;
    operation->overrides =
        operation->object && list_has(policy->objects.protection, operation->object);
}

void tool_locate_operations(ParsedCall *call, const CallContext *context,
                            const GPtrArray *arguments)
{
    g_autoptr(Place) place = NULL;
    bool is_found = false;
    EACH (Operation, operation, call->operations) {
        if (operation->command || !operation_has_place(operation))
            continue;
        if (!is_found)
            place = place_of(context->policy, arguments);
        is_found = true;
        describe_by_name(call, context->policy, operation);
        operation_locate(operation, place);
        objects_follow(call, context, operation);
    }
}
