/* Works out what an executed program does with its data, from the table of programs. */
#pragma once

#include "correlator/process/image.h"

/* Fills in all that the image's name and arguments tell of its purpose. */
void role_find(Image *image, const Policy *policy);

/* Its command as a person would type it: a script stands in the place of its interpreter. */
GPtrArray *role_command(const Image *image);

/* The same as a shell line. */
char *role_command_line(const Image *image);

/*
 * The folder in which git works, after its -C options and any work tree that it is given. NULL for
 * another program, or if unknown. `environment` may be NULL.
 */
char *role_git_folder(const Image *image, char **environment);

/*
 * Whether word `index` of its argv, at the byte `at`, is something that it logs in with, such as
 * the value of a header.
 */
bool role_logs_in_with(const Image *image, guint index, const char *at);
