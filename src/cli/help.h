/* Help on stdout, from the tables of commands and options. */
#pragma once

#include "cli/command.h"

enum { OPTION_HELP_BYTES = 1024 };

void print_overview(const char *family); /* NULL for every command. */
void print_command_help(const command *chosen);

bool command_takes_ini(const command *chosen);

/* The option's help with its range and default. Returns `text`. */
const char *option_help(const option_group *group, const option_spec *option, char text[OPTION_HELP_BYTES]);
