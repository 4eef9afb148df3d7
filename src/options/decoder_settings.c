#include "options/decoder_settings.h"

#include "base/error.h"

#define DECODER(member) FIELD(qcrx_decoder_options, member)

static const char *const backends[] = {"auto", "cuda", "cpu", NULL};
static const char *const algorithms[] = {"auto", "min-sum", "spa", NULL};
static const char *const schedules[] = {"layered", "flooding", NULL};

const option_spec decoder_option_table[] = {
    {"backend", OPTION_CHOICE, DECODER(backend), .choices = backends, .fallback = "auto",
     .help = "auto takes a GPU if there is one; cuda never falls back"},
    {"device", OPTION_UNSIGNED, DECODER(device), .unit = "N", .max = 255, .fallback = "0",
     .help = "Which GPU"},
    {"threads", OPTION_UNSIGNED, DECODER(n_threads), .unit = "N", .min = 1, .max = LDPC_MAX_THREADS,
     .allows_auto = true, .fallback = "auto",
     .help = "CPU threads; auto is one for each core, but at most 12 in a receiver"},
    {"simd", OPTION_CHOICE, DECODER(no_simd), .choices = CHOICES("auto", "off"), .fallback = "auto",
     .help = "off keeps the CPU decoder to its portable code"},
    {"algorithm", OPTION_CHOICE, DECODER(algorithm), .choices = algorithms, .fallback = "auto",
     .help = "auto is min-sum, and then sum-product (spa) on the frames that it left unsolved; for a "
             "convolutional code, just spa"},
    {"schedule", OPTION_CHOICE, DECODER(schedule), .choices = schedules, .fallback = "layered",
     .help = "Flooding needs about twice the iterations"},
    {"iterations", OPTION_UNSIGNED, DECODER(max_iterations), .unit = "N", .min = 1,
     .max = LDPC_MAX_ITERATIONS, .fallback = "50", .help = "The most for each algorithm that runs"},
    {"no-early-stop", OPTION_SWITCH, DECODER(no_early_stop),
     .help = "Run every iteration, even once parity holds"},
    {"scale", OPTION_REAL, DECODER(scale), .unit = "A", .min = 0.05, .max = 1,
     .help = "Min-sum's factor; without this or --offset, both are tuned for the code"},
    {"offset", OPTION_REAL, DECODER(offset), .unit = "B", .max = LDPC_MAX_OFFSET,
     .help = "Min-sum's offset, in LLR units"},
    {0},
};

static qcrx_status check_backend_options(const qcrx_decoder_options *options, const option_set *given)
{
    if (options->backend == QCRX_BACKEND_CPU && options->device > 0)
        return FAIL(QCRX_ERR_ARGUMENT, "%s names a GPU, but the back end is cpu",
                    option_origin(given, &options->device));
    if (options->backend == QCRX_BACKEND_CUDA && options->no_simd)
        return FAIL(QCRX_ERR_ARGUMENT, "%s is for the CPU decoder, but the back end is cuda",
                    option_origin(given, &options->no_simd));
    return QCRX_OK;
}

qcrx_status decoder_settings_finish(qcrx_decoder_options *options, const option_set *given)
{
    options->struct_bytes = sizeof *options;
    TRY(check_backend_options(options, given));
    const float *correction = option_given(given, &options->scale) ? &options->scale : &options->offset;
    if (!option_given(given, correction))
        return QCRX_OK;
    if (options->algorithm == QCRX_ALGORITHM_SUM_PRODUCT && !option_is_list(given, &options->algorithm))
        return FAIL(QCRX_ERR_ARGUMENT, "%s is for min-sum, but the algorithm is spa",
                    option_origin(given, correction));
    if (options->scale == 0)
        options->scale = 1; /* So that --offset 0 means plain min-sum, and not "tuned". */
    return QCRX_OK;
}

const char *backend_name(qcrx_backend backend)
{
    return backends[backend];
}

const char *algorithm_name(qcrx_algorithm algorithm)
{
    return algorithms[algorithm];
}

const char *schedule_name(qcrx_schedule schedule)
{
    return schedules[schedule];
}

void log_decoder_choice(const logger *log, const qcrx_decoder_options *options, const qcrx_decoder *decoder)
{
    if (options->backend == QCRX_BACKEND_AUTO)
        log_backend_choice(log, qcrx_decoder_backend(decoder), qcrx_decoder_device_name(decoder));
}

void log_convolutional_decoder_choice(const logger *log, const qcrx_decoder_options *options,
                                      const convolutional_decoder *decoder)
{
    if (options->backend == QCRX_BACKEND_AUTO)
        log_backend_choice(log, decoder->setup.options.backend, decoder->device_name);
    log_warning_once(log, decoder->warning, &(bool){false});
}

void log_backend_choice(const logger *log, qcrx_backend backend, const char *device_name)
{
    log_line(log, "decoding with `backend = %s`, on %s", backend_name(backend), device_name);
}

void log_warning_once(const logger *log, const char *warning, bool *was_logged)
{
    if (*was_logged || !warning || !warning[0])
        return;
    log_line(log, "%s", warning);
    *was_logged = true;
}
