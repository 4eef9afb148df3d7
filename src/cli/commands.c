#include "cli/command.h"

extern const command play_command;
extern const command bench_command;

/* In the order of --help. */
const command *const commands[] = {
    &play_command,
    &bench_command,
    NULL,
};
