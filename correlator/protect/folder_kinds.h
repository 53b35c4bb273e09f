/* The kinds of folder outside the workspace that are known by what they hold, and not by name. */
#pragma once

typedef enum {
    FOLDER_REMADE,   /* a build folder, an environment or a cache, which a tool can make again */
    FOLDER_DATABASE, /* a database server's data */
    FOLDER_BARE,     /* a repository with no working tree */
    FOLDER_LINKED,   /* another project, which a build file of the workspace names */
    FOLDER_PROJECT,  /* any other project, in which a folder named build or target is output */
    FOLDER_OWN,      /* what a link at the top of the home folder leads to, as ~/Photos may */
    FOLDER_KIND_COUNT,
} FolderKind;
