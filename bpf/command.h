/*
 * Held commands, as the kernel programs and the sensor share them.
 *
 * The kernel knows only the names of the programs that can do something grave. It stops such a
 * process right after its exec, and asks. The correlator judges the real arguments, and the monitor
 * then continues the process or ends it.
 */
#pragma once

#include <linux/types.h>

/* The kernel keeps this much of a program's name, with its NUL. */
#define COMMAND_NAME_BYTES 16
#define COMMAND_WORD_BYTES 16
#define COMMAND_HINTS_MAX 8192

/* Key of the trie of programs: a name, or a name and one word. Both are padded with zeros. */
struct command_hint {
    __u32 prefix_bits;
    char is_word;
    char name[COMMAND_NAME_BYTES];
    char word[COMMAND_WORD_BYTES];
    char unused[3];
};

enum command_trait {
    COMMAND_IS_JUDGED = 1 << 0,
    COMMAND_HAS_WORDS = 1 << 1, /* it is judged only with one of its words, as git is */
    COMMAND_RUNS_CODE = 1 << 2, /* it is a shell or an interpreter */
    COMMAND_IS_SHELL = 1 << 3,
    COMMAND_NOTICES_STOPS = 1 << 4, /* it stops itself when its child does, as sudo does */
};

/* What `paused` keeps of a stopped process. */
struct pause {
    __u64 since; /* CLOCK_MONOTONIC, ns; 0 if there is nothing more to wait for */
    __u64
        is_command; /* and has no verdict yet, or may have a key; else it is continued in the end */
};

#define PORTS 65536
