#include "cli/command.h"

extern const command play_command;

/* In the order of --help. */
const command *const commands[] = {
    &play_command,
    NULL,
};
