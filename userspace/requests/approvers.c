#include "userspace/requests/approvers.h"

struct Approvers {
    GMutex lock;
    GPtrArray *connections;
};

static void let_go(void *connection)
{
    connection_answer(connection, g_string_new(NULL));
}

Approvers *approvers_new(void)
{
    Approvers *self = g_new(Approvers, 1);
    g_mutex_init(&self->lock);
    self->connections = g_ptr_array_new_with_free_func(let_go);
    return self;
}

static void forget_gone(Approvers *self)
{
    for (guint i = self->connections->len; i-- > 0;)
        if (connection_is_gone(self->connections->pdata[i]))
            g_ptr_array_remove_index(self->connections, i);
}

void approvers_subscribe(Approvers *self, Connection *connection)
{
    g_mutex_lock(&self->lock);
    forget_gone(self);
    g_ptr_array_add(self->connections, connection);
    g_mutex_unlock(&self->lock);
}

void approvers_dismiss(Approvers *self)
{
    g_mutex_lock(&self->lock);
    g_ptr_array_set_size(self->connections, 0);
    g_mutex_unlock(&self->lock);
}

bool approvers_are_present(Approvers *self)
{
    g_mutex_lock(&self->lock);
    forget_gone(self);
    bool present = self->connections->len > 0;
    g_mutex_unlock(&self->lock);
    return present;
}
