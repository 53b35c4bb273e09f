/*
 * Where the copies are kept: copies-of-STORE/UID/DAY, beside the store. Only root can enter the top
 * folder, so a user's part is reached only through a descriptor that root has handed over.
 *
 * A day's folder holds an object database in git's format and the journals of that day's sessions.
 * It needs no other, so that old copies are removed a day at a time.
 */
#pragma once

#include <git2.h>

#include "correlator/policy/policy.h"
#include "userspace/probe/user_files.h"

typedef struct Vault Vault;

/*
 * For root: opens the user's part, or returns -1. It is opened through `view` if that shows it too,
 * because a hard link can't be made from one mount to another.
 */
int vault_open_part(const char *store, const UserFiles *view, uid_t uid, GError **error);

/* For root: removes every user's days that are older than the policy allows. */
void vault_remove_old(const char *store, const Policy *policy);

/* Takes over `part`. */
Vault *vault_new(int part, const Policy *policy, GError **error);
void vault_free(Vault *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Vault, vault_free)

/* Each of these two returns false if the user's share or the disk has no room. */
bool vault_put(Vault *self, GBytes *content, git_oid *id);

/* Keeps one of git's own object files, by a hard link if it can. `name` is below objects/. */
bool vault_keep_object(Vault *self, int file, const char *name);

/* Whether the last copy was refused for want of room. */
bool vault_is_full(const Vault *self);

/* Counts bytes that now take space of their own, as a link does once the original has gone. */
void vault_count(Vault *self, gint64 bytes);

bool vault_has(Vault *self, const git_oid *id);

/* Each returns NULL if there is no copy, or if it does not match its hash. */
GBytes *vault_get(Vault *self, const git_oid *id);
GBytes *vault_get_object(Vault *self, const char *name);

/* From now on, the copies of earlier days are found too. */
void vault_open_all_days(Vault *self);

bool vault_append_journal(Vault *self, const char *session, const GString *lines);

/* The session's journal over all open days, oldest first. */
GString *vault_read_journal(Vault *self, const char *session);
