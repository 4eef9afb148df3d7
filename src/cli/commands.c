#include "cli/command.h"

extern const command rx_command;
extern const command play_command;
extern const command bench_command;

/* In the order of --help. */
const command *const commands[] = {
    &rx_command,
    &play_command,
    &bench_command,
    NULL,
};
