#include "cli/command.h"

/* In the order of --help. */
const command *const commands[] = {
    NULL,
};
