/* From a command's arguments to its settings. */
#include "cli/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/help.h"
#include "cli/terminal.h"
#include "io/overwrite.h"
#include "options/ini.h"
#include "options/option_value.h"
#include "options/rewording.h"

static const char *const ini_sections[] = {"rx", "tx", "nr", "decoder", NULL};

typedef struct {
    const command *chosen;
    char **next, **end; /* The arguments still to read. */
    option_set *options;
    const char **operands;
    invocation call;
} command_line;

static void print_line(void *context, const char *line)
{
    char text[ERROR_MESSAGE_BYTES];
    print_message(reword_message(context, REWORD_AS_FLAGS, line, text));
}

const char *command_in_family(const command *member, const char *family)
{
    const size_t length = strlen(family);
    return strncmp(member->name, family, length) == 0 && member->name[length] == ' '
               ? member->name + length + 1
               : NULL;
}

static bool asks_for_help(int n_arguments, char **arguments)
{
    for (int i = 0; i < n_arguments && strcmp(arguments[i], "--") != 0; i++)
        if (strcmp(arguments[i], "--help") == 0 || strcmp(arguments[i], "-h") == 0)
            return true;
    return false;
}

/* The next argument, unless it is another flag. */
static const char *take_value(command_line *line)
{
    return line->next < line->end && strncmp(*line->next, "--", 2) != 0 ? *line->next++ : NULL;
}

static qcrx_status read_ini_flag(command_line *line, const char *path)
{
    if (line->call.ini_path)
        return FAIL(QCRX_ERR_ARGUMENT, "-c is given twice");
    line->call.ini_path = path ? path : take_value(line);
    return line->call.ini_path ? QCRX_OK : FAIL(QCRX_ERR_ARGUMENT, "-c needs a value: FILE");
}

/* `value` is what followed an equals sign, or NULL. */
static qcrx_status read_flag(command_line *line, const char *flag, const char *value)
{
    if (strcmp(flag, "-c") == 0 && command_takes_ini(line->chosen))
        return read_ini_flag(line, value);
    if (flag[1] != '-')
        return FAIL(QCRX_ERR_ARGUMENT, "unknown option %s; --help lists them", flag);

    const option_spec *option = NULL;
    TRY(option_set_find(line->options, flag + 2, &option));
    if (!value)
        value = option->type == OPTION_SWITCH ? "true" : take_value(line);
    char wanted[OPTION_TEXT_BYTES];
    if (!value)
        return FAIL(QCRX_ERR_ARGUMENT, "%s needs a value: %s", flag, option_describe_value(option, wanted));
    return option_set_flag(line->options, option->name, value);
}

static qcrx_status read_arguments(command_line *line)
{
    bool only_operands = false;
    while (line->next < line->end) {
        const char *argument = *line->next++;
        if (only_operands || argument[0] != '-' || !argument[1]) {
            line->operands[line->call.n_operands++] = argument;
        } else if (strcmp(argument, "--") == 0) {
            only_operands = true;
        } else {
            const size_t flag_length = strcspn(argument, "=");
            char flag[OPTION_TEXT_BYTES];
            snprintf(flag, sizeof flag, "%.*s", (int)flag_length, argument);
            TRY(read_flag(line, flag, argument[flag_length] ? argument + flag_length + 1 : NULL));
        }
    }
    return QCRX_OK;
}

static qcrx_status check_operands(const command *chosen, const invocation *call)
{
    if (call->n_operands > chosen->max_operands)
        return FAIL(QCRX_ERR_ARGUMENT, "unexpected argument '%s'; usage: qcrx %s %s",
                    call->operands[chosen->max_operands], chosen->name, chosen->usage);
    if (call->n_operands < chosen->min_operands)
        return FAIL(QCRX_ERR_ARGUMENT, "an argument is missing; usage: qcrx %s %s", chosen->name,
                    chosen->usage);
    return QCRX_OK;
}

static bool has_key(const command *taker, const ini_entry *entry)
{
    for (const option_group *group = taker->groups; group->options; group++)
        for (const option_spec *option = group->options; group->section && option->name; option++)
            if (names_equal(group->section, entry->section) && names_equal(option->name, entry->key))
                return true;
    return false;
}

static qcrx_status read_ini(const command *chosen, option_set *options, const char *path)
{
    ini_file *ini = NULL;
    TRY(ini_read(&ini, path));
    qcrx_status status = ini_check_sections(ini, ini_sections);
    for (size_t i = 0; status == QCRX_OK && i < ini->n_entries; i++) {
        const ini_entry *entry = &ini->entries[i];
        if (!chosen->shares_ini_with || has_key(chosen, entry) || !has_key(chosen->shares_ini_with, entry))
            status = option_set_read_ini(options, &(ini_file){ini->path, entry, 1});
    }
    ini_free(ini);
    return status;
}

qcrx_status command_check_output(const invocation *call, const char *output)
{
    const char *input;
    for (size_t i = 0; (input = option_set_text(call->options, OPTION_INPUT, i)); i++)
        TRY(check_spares_input(output, input));
    for (size_t i = 0; i < call->n_operands; i++)
        TRY(check_spares_input(output, call->operands[i]));
    return call->ini_path ? check_spares_input(output, call->ini_path) : QCRX_OK;
}

/* A command's first output is its payload. Its reports may share stdout with each other, but not with that.
 */
static qcrx_status check_outputs(const invocation *call)
{
    const char *payload = option_set_text(call->options, OPTION_OUTPUT, 0), *output;
    for (size_t i = 0; (output = option_set_text(call->options, OPTION_OUTPUT, i)); i++) {
        if (i > 0 && strcmp(output, "-") == 0 && strcmp(payload, "-") == 0)
            return FAIL(QCRX_ERR_ARGUMENT, "--output and another output cannot both be stdout");
        TRY(command_check_output(call, output));
        for (size_t earlier = 0; earlier < i; earlier++)
            TRY(check_outputs_differ(option_set_text(call->options, OPTION_OUTPUT, earlier), output));
    }
    return QCRX_OK;
}

static qcrx_status parse_and_run(command_line *line)
{
    TRY(option_set_create(&line->options, line->chosen->groups, line->call.settings));
    if (line->chosen->listed_groups)
        option_set_allow_lists(line->options, line->chosen->listed_groups);
    line->call.options = line->options;
    line->call.log = (logger){print_line, line->options};
    line->call.operands = line->operands;
    TRY(read_arguments(line));
    TRY(check_operands(line->chosen, &line->call));
    if (line->call.ini_path)
        TRY(read_ini(line->chosen, line->options, line->call.ini_path));
    TRY(option_set_check_required(line->options));
    TRY(check_outputs(&line->call));
    return line->chosen->run(&line->call);
}

qcrx_status command_run(const command *chosen, int n_arguments, char **arguments)
{
    if (asks_for_help(n_arguments, arguments)) {
        print_command_help(chosen);
        return QCRX_OK;
    }
    void *settings = calloc(1, chosen->settings_bytes + 1);
    const char **operands = calloc((size_t)n_arguments + 1, sizeof *operands);
    command_line line = {.chosen = chosen,
                         .next = arguments,
                         .end = arguments + n_arguments,
                         .operands = operands,
                         .call = {.settings = settings}};
    qcrx_status status = settings && operands ? parse_and_run(&line) : FAIL_OUT_OF_MEMORY();
    status = reword_failure(line.options, REWORD_AS_FLAGS, status);
    option_set_destroy(line.options);
    free(operands);
    free(settings);
    return status;
}
