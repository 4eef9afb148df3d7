/* Prints the manual page, from the same tables as --help. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/help.h"
#include "options/option_value.h"

static const char opening[] =
    ".SH NAME\n"
    "qcrx \\- SDR baseband receiver with GPU LDPC decoding\n"
    ".SH SYNOPSIS\n"
    ".B qcrx\n"
    ".I COMMAND\n"
    "[options]\n"
    ".SH DESCRIPTION\n"
    "qcrx turns I/Q samples of DVB-S2, DVB-S2X, Wi-Fi or a framed link into packets.\n"
    "It decodes LDPC codes and 5G NR transport blocks on an NVIDIA GPU or on the CPU.\n"
    "Results go to standard output, and messages to standard error.\n"
    "Numbers may be written 2.4M, 250k or 2.4e6.\n"
    ".PP\n"
    "A command whose options name an INI section takes\n"
    ".BI \\-c \" FILE\" .\n"
    "A key is a flag's name. Flags win over the file, and the file over a recording's metadata.\n"
    ".SH ENDPOINTS\n"
    "SRC and DST are a path, \\-, udp://HOST:PORT, zmq+KIND://HOST:PORT or zmq+KIND:ipc://PATH.\n"
    "KIND is sub, pull or req for an input, which connects, and pub or push for an output, which binds.\n"
    "Add ?bind or ?connect to turn that round, ?tags for GNU Radio's tag header, ?pdu for its PDUs, or\n"
    "?topic=T, and join several with &.\n"
    ".SH COMMANDS\n";

static const char closing[] = ".SH EXIT STATUS\n"
                              ".IP 0\n"
                              "Done, even with failed frames, no lock, SIGINT, SIGTERM or a closed output.\n"
                              ".IP 1\n"
                              "A check, a device or a write failed.\n"
                              ".IP 2\n"
                              "Bad usage or input.\n"
                              ".IP 75\n"
                              "With rx \\-\\-tempfail: a port, an address or a name is not ready yet.\n"
                              ".SH FILES\n"
                              ".TP\n"
                              ".I /etc/qcrx/NAME.ini\n"
                              "The options of the systemd service qcrx@NAME.\n"
                              ".TP\n"
                              ".I /usr/share/qcrx\n"
                              "Example options, programs and test vectors.\n"
                              ".TP\n"
                              ".I /usr/share/doc/qcrx\n"
                              "The full manual.\n";

/* Prints `before`, which is roff, and then `text` with roff's special characters disarmed. */
static void print_text(const char *before, const char *text)
{
    fputs(before, stdout);
    for (; *text; text++) {
        if (*text == '\n')
            fputs("\n.PP\n\\&", stdout);
        else if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else
            putchar(*text);
    }
}

static void print_group(const option_group *group, void *unused)
{
    (void)unused;
    print_text(".PP\n\\&", group->title);
    if (group->section)
        printf(" (INI section [%s])", group->section);
    fputs(":\n", stdout);
    for (const option_spec *option = group->options; option->name; option++) {
        char value[OPTION_TEXT_BYTES], help[OPTION_HELP_BYTES];
        print_text(".TP\n\\fB\\-\\-", option->name);
        print_text(" \\fI", option_describe_value(option, value));
        print_text("\\fR\n\\&", option_help(group, option, help));
        fputs(".\n", stdout);
    }
}

int main(void)
{
    printf(".TH QCRX 1 \"\" \"qcrx %s\"\n.nh\n.ad l\n%s", qcrx_version(), opening);
    for (const command *const *row = commands; *row; row++) {
        print_text(".SS qcrx ", (*row)->name);
        print_text(" ", (*row)->usage);
        print_text("\n\\&", (*row)->summary);
        print_text(".\n\\&", (*row)->description ? (*row)->description : "");
        putchar('\n');
        option_groups_visit((*row)->groups, print_group, NULL);
    }
    return fputs(closing, stdout) < 0 || fflush(stdout) != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
