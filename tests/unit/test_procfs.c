#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "userspace/probe/procfs.h"

static bool is_listed(const GArray *processes, pid_t pid)
{
    for (guint i = 0; i < processes->len; i++)
        if (g_array_index(processes, Running, i).pid == pid)
            return true;
    return false;
}

/* It must look while it lives: the children of a thread that has ended pass to another. */
static void *finds_own_child(void *unused)
{
    pid_t child = fork();
    if (child == 0)
        _exit(pause());

    g_autoptr(GHashTable) roots = g_hash_table_new(NULL, NULL);
    g_hash_table_add(roots, GINT_TO_POINTER(getpid()));
    g_autoptr(GArray) tree = procfs_list_trees(roots);
    if (child > 0 && kill(child, SIGKILL) == 0)
        waitpid(child, NULL, 0);
    return GINT_TO_POINTER(is_listed(tree, getpid()) && is_listed(tree, child));
}

TEST(a_tree_of_processes_has_the_children_of_every_thread)
{
    assert_non_null(g_thread_join(g_thread_new("parent", finds_own_child, NULL)));
}
