/* qcrx code: list the built-in codes, describe one, or export its matrix. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/report.h"
#include "ldpc/code/formats/alist.h"
#include "ldpc/summary.h"
#include "options/code_settings.h"

typedef struct {
    code_settings code;
    bool json;
} code_command_settings;

static const option_spec output_options[] = {
    {"json", OPTION_SWITCH, FIELD(code_command_settings, json),
     .help = "list and info: print a JSON object a code"},
    {0},
};

static const report_column list_columns[] = {
    {"name", "name", .width = -22}, {"k", "k", .width = 6},
    {"n_sent", "sent", .width = 6}, {"rate", "rate", .width = 5, .n_decimals = 3},
    {"z", "z", .width = 4},         {0},
};

static json_t *sizes_json(const qcrx_code *code)
{
    return json_pack("{so si si si si si sf}", "name", json_text_or_null(code->name), "n", (int)code->n, "k",
                     (int)code->k, "m", (int)code->m, "z", (int)code->z, "n_sent", (int)code->n_sent, "rate",
                     (double)code->k / code->n_sent);
}

/* Like ls, it gives a script only the names. */
static qcrx_status list_codes(bool as_json)
{
    report results = {.columns = list_columns, .as_json = as_json};
    const bool names_only = !as_json && !isatty(STDOUT_FILENO);
    for (size_t i = 0; qcrx_code_builtin_name(i); i++) {
        if (names_only) {
            puts(qcrx_code_builtin_name(i));
            continue;
        }
        qcrx_code *code;
        TRY(qcrx_code_open(&code, qcrx_code_builtin_name(i), NULL));
        json_t *row = sizes_json(code);
        qcrx_code_close(code);
        TRY(report_row(&results, row));
    }
    return QCRX_OK;
}

/* The message's places in the codeword, as [first, last] for each run. */
static qcrx_status message_runs(json_t **runs, const qcrx_code *code)
{
    uint32_t *bits;
    TRY(ldpc_list_message_bits(&bits, code));
    *runs = json_array();
    for (uint32_t first = 0, i = 0; i < code->k; i++)
        if (i + 1 == code->k || bits[i + 1] != bits[i] + 1) {
            json_array_append_new(*runs, json_pack("[ii]", (int)bits[first], (int)bits[i]));
            first = i + 1;
        }
    free(bits);
    return QCRX_OK;
}

static void print_runs(const json_t *runs)
{
    enum { MOST_SHOWN = 6 };
    for (size_t i = 0; i < json_array_size(runs) && i < MOST_SHOWN; i++) {
        const json_int_t first = json_integer_value(json_array_get(json_array_get(runs, i), 0));
        const json_int_t last = json_integer_value(json_array_get(json_array_get(runs, i), 1));
        printf("%s%lld", i ? ", " : "", (long long)first);
        if (last > first)
            printf(" to %lld", (long long)last);
    }
    puts(json_array_size(runs) > MOST_SHOWN ? " and others, which --json lists" : "");
}

static void print_info(const qcrx_code *code, const ldpc_summary *summary, const json_t *runs)
{
    printf("%s\n", code->name);
    printf("  n         %u columns: %u sent, %u punctured, %u filler\n", code->n, code->n_sent,
           summary->n_punctured, summary->n_known_zeros);
    printf("  k         %u message bits, at ", code->k);
    print_runs(runs);
    printf("  rate      %.4f\n", (double)code->k / code->n_sent);
    printf("  m         %u checks\n", code->m);
    if (code->z > 1)
        printf("  z         %u: %u circulants in %u by %u blocks\n", code->z, code->n_circulants,
               code->n_block_rows, code->n_block_columns);
    else
        printf("  z         1: no circulants\n");
    printf("  edges     %u: at most %u a check and %u a bit\n", summary->n_edges, summary->max_check_degree,
           summary->max_bit_degree);
    printf("  4-cycles  %" PRIu64 "\n", summary->n_four_cycles);
}

static qcrx_status describe_code(const qcrx_code *code, bool as_json)
{
    ldpc_summary summary;
    json_t *runs;
    TRY(ldpc_summarise(&summary, code));
    TRY(message_runs(&runs, code));
    if (!as_json) {
        print_info(code, &summary, runs);
        json_decref(runs);
        return QCRX_OK;
    }
    json_t *row = sizes_json(code);
    json_object_set_new(row, "edges", json_integer(summary.n_edges));
    json_object_set_new(row, "four_cycles", json_integer((json_int_t)summary.n_four_cycles));
    json_object_set_new(row, "max_check_degree", json_integer(summary.max_check_degree));
    json_object_set_new(row, "max_bit_degree", json_integer(summary.max_bit_degree));
    json_object_set_new(row, "punctured", json_integer(summary.n_punctured));
    json_object_set_new(row, "filler", json_integer(summary.n_known_zeros));
    json_object_set_new(row, "message_runs", runs);
    return json_line_print(stdout, row);
}

static qcrx_status check_export_options(const code_command_settings *settings)
{
    if (settings->json)
        return FAIL(QCRX_ERR_ARGUMENT, "code export writes an alist, and takes no --json");
    if (settings->code.options.n_message_bits || settings->code.options.n_sent_bits ||
        settings->code.options.message)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "an alist cannot hold --k-info, --n-sent or --message: give them again when you use it");
    return QCRX_OK;
}

static qcrx_status run_code(const invocation *call)
{
    code_command_settings *settings = call->settings;
    const char *action = call->n_operands > 0 ? call->operands[0] : "";
    const bool exports = strcmp(action, "export") == 0;
    if (strcmp(action, "list") == 0) {
        if (call->n_operands > 1 || code_settings_shape_given(&settings->code))
            return FAIL(QCRX_ERR_ARGUMENT, "code list takes only --json");
        return list_codes(settings->json);
    }
    if (!exports && strcmp(action, "info") != 0)
        return FAIL(QCRX_ERR_ARGUMENT, "code takes list, info CODE or export CODE, not '%s'", action);
    if (call->n_operands < 2)
        return FAIL(QCRX_ERR_ARGUMENT, "code %s needs a code's name or a matrix file", action);
    if (exports)
        TRY(check_export_options(settings));

    qcrx_code *code;
    settings->code.name = call->operands[1];
    settings->code.log = call->log;
    TRY(code_settings_open(&code, &settings->code));
    const qcrx_status status = exports ? ldpc_write_alist(stdout, code) : describe_code(code, settings->json);
    qcrx_code_close(code);
    return status;
}

const command code_command = {
    .name = "code",
    .summary = "List the built-in codes, describe a code, or export its matrix",
    .usage = "list | info CODE | export CODE [options]",
    .description = "CODE is a built-in name, or a matrix file. export writes the "
                   "parity-check matrix to stdout as an alist, which does not say what is punctured.",
    .min_operands = 1,
    .max_operands = 2,
    .groups =
        (const option_group[]){
            {"Output", output_options, 0, NULL, NULL},
            {"Code", CODE_SHAPE_OPTION_TABLE, offsetof(code_command_settings, code), NULL, NULL},
            {0},
        },
    .settings_bytes = sizeof(code_command_settings),
    .run = run_code,
};
