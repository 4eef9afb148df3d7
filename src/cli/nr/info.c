/* qcrx nr info: a format's sizes, and how it is cut into code blocks. */
#include <stdio.h>

#include "base/arith.h"
#include "base/error.h"
#include "cli/command.h"
#include "io/formats/json_line.h"
#include "options/nr_settings.h"

enum { RATE_DENOMINATOR = 1024 };

typedef struct {
    nr_settings nr;
    bool json;
} nr_info_settings;

static const option_spec output_options[] = {
    {"json", OPTION_SWITCH, FIELD(nr_info_settings, json),
     .help = "Print a JSON object for each redundancy version"},
    {0},
};

static json_t *layout_json(const qcrx_nr_format *format, const qcrx_nr_layout *layout)
{
    json_t *row = json_pack("{si so si si si si}", "tb_size", (int)format->tb_size_bits, "target_rate",
                            format->target_rate > 0 ? json_real(format->target_rate) : json_null(), "qm",
                            (int)format->qm, "layers", (int)format->n_layers, "n_sent",
                            (int)format->n_sent_bits, "rv", (int)format->rv);
    const json_member members[] = {
        {"c_init", format->scrambled ? json_integer(format->c_init) : json_null()},
        {"crc_bits", json_integer(layout->n_tb_crc_bits)},
        {"base_graph", json_integer(layout->base_graph)},
        {"lifting", json_integer(layout->lifting)},
        {"code_blocks", json_integer(layout->n_code_blocks)},
        {"block_bits", json_integer(layout->n_block_bits)},
        {"filler_bits", json_integer(layout->n_filler_bits)},
        {"buffer_bits", json_integer(layout->n_buffer_bits)},
        {"first_bit", json_integer(layout->first_bit)},
        {"block_sent_bits", json_integer(layout->n_sent_bits)},
        {"shorter_blocks", json_integer(layout->n_shorter)},
    };
    return json_add_members(row, members, COUNT_OF(members));
}

static void print_layout(const qcrx_nr_format *format, const qcrx_nr_layout *layout)
{
    const uint32_t symbol_bits = format->qm * format->n_layers,
                   n_longer = layout->n_code_blocks - layout->n_shorter;
    printf("A       %u payload bits, and a CRC of %u\n", format->tb_size_bits, layout->n_tb_crc_bits);
    if (format->target_rate > 0)
        printf("R       %g/%d\n", RATE_DENOMINATOR * format->target_rate, RATE_DENOMINATOR);
    printf("G       %u bits sent, %u a symbol, on %u layer%s\n", format->n_sent_bits, format->qm,
           format->n_layers, format->n_layers == 1 ? "" : "s");
    if (format->scrambled)
        printf("c_init  0x%08X\n", format->c_init);
    printf("C       %u code block%s of base graph %u\n", layout->n_code_blocks,
           layout->n_code_blocks == 1 ? "" : "s", layout->base_graph);
    printf("Z       %u\n", layout->lifting);
    printf("K'      %u bits in each, and %u of filler\n", layout->n_block_bits, layout->n_filler_bits);
    printf("Ncb     %u\n", layout->n_buffer_bits);
    if (n_longer == 0)
        printf("E       %u\n", layout->n_sent_bits);
    else
        printf("E       %u for the first %u, and %u for the other %u\n", layout->n_sent_bits,
               layout->n_shorter, layout->n_sent_bits + symbol_bits, n_longer);
}

static qcrx_status run_nr_info(const invocation *call)
{
    const nr_info_settings *settings = call->settings;
    const nr_rv_list *transmissions = &settings->nr.transmissions;
    qcrx_nr_format format;
    TRY(nr_settings_format(&format, &settings->nr, call->options));
    for (size_t i = 0; i < transmissions->count; i++) {
        qcrx_nr_layout layout = QCRX_NR_LAYOUT_INIT;
        format.rv = transmissions->rv[i];
        TRY(qcrx_nr_get_layout(&layout, &format));
        if (settings->json) {
            TRY(json_line_print(stdout, layout_json(&format, &layout)));
            continue;
        }
        if (i == 0)
            print_layout(&format, &layout);
        printf("k0      %u at rv %u\n", layout.first_bit, format.rv);
    }
    return QCRX_OK;
}

const command nr_info_command = {
    .name = "nr info",
    .summary = "Give a 5G NR transport block's size, and its code blocks",
    .usage = "FORMAT [options]",
    .description = NR_FORMAT_HELP "The letters are those of TS 38.212.",
    .groups =
        (const option_group[]){
            {"Output", output_options, 0, NULL, NULL},
            NR_FORMAT_OPTION_GROUPS(offsetof(nr_info_settings, nr)),
            {0},
        },
    .settings_bytes = sizeof(nr_info_settings),
    .run = run_nr_info,
};
