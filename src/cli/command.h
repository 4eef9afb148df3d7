/* A command: one file that defines one of these, and one row in commands.c. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "base/log.h"
#include "options/options.h"
#include "qcrx/status.h"

typedef struct {
    void *settings; /* The command's own struct: zeros, then defaults, the INI file and flags. */
    const option_set *options;
    const char *const *operands;
    size_t n_operands;
    const char *ini_path; /* NULL without -c. */
    logger log;           /* Prints "qcrx: LINE" on stderr, with options spelt as flags. */
} invocation;

typedef struct command {
    const char *name;        /* One word, or a family's and then one: "nr encode". */
    const char *summary;     /* One line, with no closing full stop. */
    const char *usage;       /* What follows the name: "FILE --output DST [options]". */
    const char *description; /* Optional: more for --help, in sentences. Each \n starts a paragraph. */
    size_t min_operands, max_operands;
    const option_group *groups;        /* Ends with {0}. If one has a section, the command takes -c FILE. */
    const option_group *listed_groups; /* Optional: those of them whose options take lists. */
    const struct command *shares_ini_with; /* Optional: INI keys that only that one has are skipped. */
    size_t settings_bytes;
    /* main prints a failure's message, and exits with 2 for QCRX_ERR_ARGUMENT and QCRX_ERR_INPUT, else 1.
     * It also flushes and checks stdout. */
    qcrx_status (*run)(const invocation *call);
    qcrx_status (*refuse)(const char *name); /* Only if this build lacks the command: fails, and says why. */
} command;

#define CHECK_FAILED QCRX_ERR_SYSTEM /* For a command that ran, and found its check not met. */

extern const command *const commands[]; /* Ends with NULL. */

/* The last word of its name if the first is `family`, else NULL. */
const char *command_in_family(const command *member, const char *family);

/* Parses the arguments after the command's name, and runs it or prints its help. */
qcrx_status command_run(const command *chosen, int n_arguments, char **arguments);

/* Fails if writing `output` would overwrite an operand, an OPTION_INPUT or the INI file. Every
 * OPTION_OUTPUT has passed this already; it is for paths that a command makes up. */
qcrx_status command_check_output(const invocation *call, const char *output);

/* SIGINT, SIGTERM, SIGHUP and a closed stdout end the program with status 0. After this call they set the
 * flag instead, and interrupt blocking calls, so that the command can finish its output. */
const atomic_bool *stop_on_signals(void);

/* For a command whose work must not pass for done. From here on, a signal or a closed stdout that ends the
 * program first prints this line, and gives this status in place of 0. Each call replaces the last. */
void say_when_cut_short(int exit_status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Set by a second SIGINT or SIGTERM. The command then has a second to drop its queues and say what was left,
 * before the program ends without it. */
const atomic_bool *abandon_on_signals(void);
