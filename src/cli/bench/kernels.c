/* qcrx bench --kernels: the scan, graph-transform and matrix kernels on a GPU, or their twins on the CPU. */
#include "cli/bench/bench.h"

#include "base/error.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "measure/bench/kernel_bench.h"
#include "options/decoder_settings.h"

static const char default_code[] = "dvbs2-64800-1/2";

static const report_column columns[] = {
    {"kernel", "kernel", .width = -16},
    {"items", "items", .width = 8, .n_decimals = 2, .scientific = true},
    {"unit", "of", .width = -12},
    {"latency_us", "median us", .width = 10, .n_decimals = 1},
    {"items_per_s", "a second", .width = 8, .n_decimals = 2, .scientific = true},
    {0},
};

/* Of the benchmark's and the decoder's options, only a few mean anything here. */
static qcrx_status refuse_others(const invocation *call, const option_spec *table, const void *fields)
{
    const bench_settings *settings = call->settings;
    for (const option_spec *option = table; option->name; option++) {
        const void *field = (const char *)fields + option->offset;
        const bool applies = field == &settings->kernels || field == &settings->seconds ||
                             field == &settings->json || field == &settings->decoder.backend ||
                             field == &settings->decoder.device;
        if (!applies && option_given(call->options, field))
            return FAIL(QCRX_ERR_ARGUMENT, "%s does not apply to --kernels",
                        option_origin(call->options, field));
    }
    return QCRX_OK;
}

static qcrx_status time_kernels(const bench_settings *settings, kernel_bench *bench,
                                const qcrx_decoder *decoder)
{
    const atomic_bool *stop = stop_on_signals();
    const qcrx_backend backend = qcrx_decoder_backend(decoder);
    report results = {.columns = columns, .as_json = settings->json};
    for (utility_kernel kernel = 0; kernel < N_UTILITY_KERNELS && !*stop; kernel++) {
        if (kernel == KERNEL_CUB_SCAN && backend != QCRX_BACKEND_CUDA)
            continue;
        kernel_timing timing;
        TRY(kernel_bench_time(bench, kernel, settings->seconds, &timing));
        if (!timing.matches_twin)
            return FAIL(CHECK_FAILED, "%s: the GPU's result differs from the plain twin's", timing.name);
        TRY(report_row(&results,
                       json_pack("{ss ss so sf ss sf sf}", "kernel", timing.name, "backend",
                                 backend_name(backend), "device",
                                 json_text_or_null(qcrx_decoder_device_name(decoder)), "items",
                                 timing.n_items, "unit", timing.unit, "latency_us", 1e6 * timing.latency_s,
                                 "items_per_s", timing.n_items / timing.latency_s)));
    }
    return QCRX_OK;
}

/* The smallest of decoders settles which back end and device the options mean. */
static qcrx_status time_on_device(const invocation *call, const qcrx_code *code)
{
    const bench_settings *settings = call->settings;
    qcrx_decoder_options options = settings->decoder;
    options.max_batch_frames = 1;
    qcrx_decoder *decoder;
    TRY(ldpc_decoder_create(&decoder, &code, 1, &options,
                            &(ldpc_overrides){.kernel = LDPC_KERNEL_TABLE_DRIVEN}));
    log_decoder_choice(&call->log, &options, decoder);
    log_warning_once(&call->log, qcrx_decoder_warning(decoder), &(bool){false});

    kernel_bench *bench;
    const bool on_gpu = qcrx_decoder_backend(decoder) == QCRX_BACKEND_CUDA;
    qcrx_status status = kernel_bench_create(&bench, code, on_gpu ? (int)options.device : -1);
    if (status == QCRX_OK)
        status = time_kernels(settings, bench, decoder);
    kernel_bench_destroy(bench);
    qcrx_decoder_destroy(decoder);
    return status;
}

qcrx_status bench_kernels(const invocation *call)
{
    const bench_settings *settings = call->settings;
    TRY(refuse_others(call, bench_option_table, settings));
    TRY(refuse_others(call, decoder_option_table, &settings->decoder));
    const code_settings which = {.name = settings->code.name ? settings->code.name : default_code,
                                 .options = settings->code.options};
    qcrx_code *code;
    TRY(code_settings_open(&code, &which));
    const qcrx_status status = time_on_device(call, code);
    qcrx_code_close(code);
    return status;
}
