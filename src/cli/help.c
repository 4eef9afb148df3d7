#include "cli/help.h"

#include <stdio.h>
#include <string.h>

#include "options/option_value.h"

enum { PAGE_COLUMNS = 100, HELP_COLUMN = 30, MIN_GAP_COLUMNS = 2 };

/* Prints from `column` on, and starts further lines there too. */
static void print_wrapped(const char *text, int column)
{
    for (int used = column; *text;) {
        const int length = (int)strcspn(text, " \n");
        if (used > column && used + 1 + length > PAGE_COLUMNS)
            used = printf("\n%*s", column, "") - 1;
        used += printf("%s%.*s", used > column ? " " : "", length, text);
        text += length;
        if (*text == '\n')
            used = printf("\n\n%*s", column, "") - 2;
        text += strspn(text, " \n");
    }
    putchar('\n');
}

static void print_row(const char *dashes, const char *name, const char *value, const char *help)
{
    int used = printf("  %s%s%s%s", dashes, name, *value ? " " : "", value);
    if (used + MIN_GAP_COLUMNS > HELP_COLUMN) {
        putchar('\n');
        used = 0;
    }
    printf("%*s", HELP_COLUMN - used, "");
    print_wrapped(help, HELP_COLUMN);
}

bool command_takes_ini(const command *chosen)
{
    for (const option_group *group = chosen->groups; group->options; group++)
        if (group->section)
            return true;
    return false;
}

const char *option_help(const option_group *group, const option_spec *option, char text[OPTION_HELP_BYTES])
{
    char range[OPTION_TEXT_BYTES], fallback[OPTION_TEXT_BYTES] = "";
    option_describe_range(option, range);
    if (option_fallback(group, option))
        snprintf(fallback, sizeof fallback, "default %s", option_fallback(group, option));
    else if (option->required)
        snprintf(fallback, sizeof fallback, "required");
    const bool has_notes = *range || *fallback;
    snprintf(text, OPTION_HELP_BYTES, "%s%s%s%s%s%s", option->help, has_notes ? " (" : "", range,
             *range && *fallback ? "; " : "", fallback, has_notes ? ")" : "");
    return text;
}

static void print_group(const option_group *group, void *unused)
{
    (void)unused;
    printf("\n%s", group->title);
    if (group->section)
        printf(" (INI section [%s])", group->section);
    printf(":\n");
    for (const option_spec *option = group->options; option->name; option++) {
        char value[OPTION_TEXT_BYTES], help[OPTION_HELP_BYTES];
        print_row("--", option->name, option_describe_value(option, value), option_help(group, option, help));
    }
}

void print_command_help(const command *chosen)
{
    printf("Usage: qcrx %s %s\n\n%s.\n", chosen->name, chosen->usage, chosen->summary);
    if (chosen->description) {
        putchar('\n');
        print_wrapped(chosen->description, 0);
    }
    option_groups_visit(chosen->groups, print_group, NULL);
    printf("\nGeneral:\n");
    if (command_takes_ini(chosen))
        print_row("-", "c", "FILE", "Read options from an INI file, where a key is a flag's name. Flags win");
    print_row("-h, --", "help", "", "Show this help");
}

void print_overview(const char *family)
{
    if (family)
        printf("Usage: qcrx %s COMMAND [options]\n\nCommands:\n", family);
    else
        printf("Usage: qcrx COMMAND [options]\n\n"
               "An SDR baseband receiver with GPU LDPC decoding.\n\nCommands:\n");
    for (const command *const *row = commands; *row; row++)
        if (!family || command_in_family(*row, family))
            printf("  %-11s%s\n", (*row)->name, (*row)->summary);
    printf("\n'qcrx COMMAND --help' lists a command's options, and 'qcrx --version' gives the version.\n"
           "Numbers may be written 2.4M, 250k or 2.4e6.\n");
}
