#include "options/code_settings.h"

#include "base/error.h"
#include "ldpc/code/code.h"

#define SIZE(member)                                                                                         \
    FIELD(code_settings, options.member), .field_name = #member, .min = 1, .max = LDPC_MAX_COLUMNS

const option_spec code_option_table[] = {
    {"code", OPTION_INPUT, FIELD(code_settings, name), .unit = "CODE",
     .help = "A name from `qcrx code list`, or a matrix file"},
    {"lifting", OPTION_UNSIGNED, SIZE(lifting), .unit = "Z",
     .help = "The circulant size, if the file lacks it"},
    {"rows", OPTION_UNSIGNED, SIZE(n_block_rows), .unit = "R",
     .help = "5G NR: keep the first R block rows, for a higher rate"},
    {"k-info", OPTION_UNSIGNED, SIZE(n_message_bits), .unit = "BITS",
     .help = "Shorten: the rest of the message is filler, which is not sent"},
    {"n-sent", OPTION_UNSIGNED, SIZE(n_sent_bits), .unit = "BITS",
     .help = "Puncture: send this many bits, and drop the last parity bits"},
    {"message", OPTION_CHOICE, FIELD(code_settings, options.message), .choices = CHOICES("first", "last"),
     .fallback = "first", .help = "Where the message lies in the codeword"},
    {0},
};

qcrx_status code_settings_open(qcrx_code **out, const code_settings *settings)
{
    *out = NULL;
    if (!settings->name)
        return FAIL(QCRX_ERR_ARGUMENT, "`code` is required; `qcrx code list` shows the built-in codes");
    qcrx_code_options options = settings->options;
    options.struct_bytes = sizeof options;
    if (settings->file_bytes)
        return ldpc_code_from_memory(out, settings->name, settings->file_bytes, settings->n_file_bytes,
                                     &options);
    return ldpc_code_open(out, settings->name, &options, &settings->log);
}

bool code_settings_shape_given(const code_settings *settings)
{
    const qcrx_code_options *options = &settings->options;
    return options->lifting || options->n_block_rows || options->n_message_bits || options->n_sent_bits ||
           options->message;
}
