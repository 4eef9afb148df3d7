/* qcrx tx: a test signal through a calibrated channel. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/first_failure.h"
#include "base/random.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "io/formats/file_name.h"
#include "io/sink/sink.h"
#include "rx/dvbs2/options.h"
#include "rx/wifi/options.h"
#include "rx/wifi/transmit/transmitter.h"
#include "station/recorded_signal.h"
#include "tx/impairments.h"
#include "tx/orbit.h"
#include "tx/signal_generator.h"

enum { DEFAULT_FRAMES = 100, LEAD_IN_SYMBOLS = 32, START_STREAM = 0x53544152 };
static const double default_sample_rate_hz = 2e6, default_samples_per_symbol = 2;
static const double ofdm_overhang = 0.05; /* Of its width: a channel may reach this far past the samples. */
static const double level_rms = 0.25; /* Of signal and noise together: room for their peaks in any format. */

typedef struct {
    const char *input, *output, *sent;
    sample_format format;
    waveform_settings waveform;
    signal_generator_options generator;
    wifi_traffic wifi;
} tx_settings;

#define GENERATOR(member) FIELD(tx_settings, generator.member)

static const option_spec stream_options[] = {
    {"input", OPTION_INPUT, FIELD(tx_settings, input), .unit = "PAYLOAD",
     .help = "A file, or - for stdin; for Wi-Fi it may be a pcap. Without it, numbered packets of noise"},
    {"output", OPTION_OUTPUT, FIELD(tx_settings, output), .unit = "DST", .required = true,
     .help = "Where the samples go; NAME.sigmf-data also makes NAME.sigmf-meta"},
    {"format", OPTION_CUSTOM, FIELD(tx_settings, format), .unit = "FORMAT", .parse = sample_format_parse,
     .help = "Of the samples, such as cf32, ci16, ci8 or cu8; else the extension's, or cf32"},
    {"sent", OPTION_OUTPUT, FIELD(tx_settings, sent), .unit = "FILE",
     .help = "Also write what rx should give back"},
    {"frames", OPTION_UNSIGNED, GENERATOR(payload.n_frames), .unit = "N",
     .help = "Stop after N frames; 0 is no limit. Without --input, 100"},
    {"gap", OPTION_UNSIGNED, GENERATOR(pause_symbols), .unit = "SYMBOLS", .max = 1e9,
     .help = "Silence after each frame, which makes bursts"},
    {"seamless", OPTION_SWITCH, GENERATOR(seamless),
     .help = "Make a recording whose end joins its start, for play --loop"},
    {0},
};

static const option_spec modcod_options[] = {
    {"modcod", OPTION_TEXT, GENERATOR(payload.modcods), .unit = "LIST",
     .help =
         "One, or several to send in turn. DVB-S2: qpsk-1/2 unless told, or such as "
         "qpsk-1/4:pilots,dummy,8psk-3/5:short,64apsk-32/45-l. Wi-Fi: VHT's MCS 4 unless told, or such as "
         "legacy-54,ht40-0..7:bcc,vht80-9:short,he20-11:gi1.6. Wi-Fi's other flags include :stbc and :part3"},
    {0},
};

static const option_spec dvbs2_frame_options[] = {
    {"frame", OPTION_CHOICE, GENERATOR(payload.frame_size), .choices = CHOICES("normal", "medium", "short"),
     .fallback = "normal",
     .help = "64800, 32400 or 16200 bits; with normal, a MODCOD that lacks it has its longest"},
    {"pilots", OPTION_SWITCH, GENERATOR(payload.pilots), .help = "Insert pilot blocks"},
    {0},
};

static const option_spec channel_option_table[] = {
    {"esn0", OPTION_REAL, GENERATOR(channel.esn0_db), .unit = "DB", .min = -100, .max = 200,
     .help = "Add noise for this Es/N0, and start at a random phase and time"},
    {"cfo", OPTION_REAL, GENERATOR(channel.cfo), .unit = "FRACTION", .min = -32, .max = 32,
     .help = "Carrier offset, as a fraction of the symbol rate"},
    {"sco", OPTION_REAL, GENERATOR(channel.sco_ppm), .unit = "PPM", .min = -1e5, .max = 1e5,
     .help = "Clock offset; positive gives more samples a symbol"},
    {"phase-noise", OPTION_REAL, GENERATOR(channel.phase_noise_deg), .unit = "DEGREES", .max = 180,
     .help = "A random walk of this rms step a symbol"},
    {"channel", OPTION_CUSTOM, GENERATOR(channel.steps), .unit = "STEPS", .parse = channel_steps_parse,
     .help = "Any of echo:DB:SYMBOLS[:HZ[:DEG]], tilt:DB, gd:SYMBOLS, twta:DB, cw:DB:PLACE, walk:DEG, "
             "pn:typical, pn:critical and leo:GHZ:T, joined by +. SYMBOLS may be a time, as in 150ns"},
    {"seed", OPTION_UNSIGNED, GENERATOR(payload.seed), .unit = "N", .fallback = "1",
     .help = "For the noise and the packets"},
    {0},
};

typedef struct {
    const tx_settings *settings;
    const atomic_bool *stop;
    FILE *input;
    sample_sink *samples;
    packet_sink *sent;
    qcrx_status sent_status;
} tx_run;

static qcrx_status read_payload(void *context, uint8_t *bytes, size_t n_bytes, size_t *n_read)
{
    const tx_run *run = context;
    *n_read = fread(bytes, 1, n_bytes, run->input);
    if (*n_read < n_bytes && *run->stop)
        *n_read = 0;
    else if (ferror(run->input))
        return FAIL(QCRX_ERR_INPUT, "cannot read %s: %s", run->settings->input, strerror(errno));
    return QCRX_OK;
}

static qcrx_status write_samples(void *context, const float complex *samples, size_t n_samples)
{
    const tx_run *run = context;
    return sample_sink_write(run->samples, samples, n_samples);
}

static void write_sent(void *context, const waveform_packet *packet)
{
    tx_run *run = context;
    if (run->sent && run->sent_status == QCRX_OK)
        run->sent_status = packet_sink_write(run->sent, packet->bytes, packet->n_bytes);
}

static qcrx_status settle_pulses(signal_generator_options *options, waveform_options *signal)
{
    if (signal->symbol_rate_hz == 0)
        signal->symbol_rate_hz = options->channel.steps.symbol_rate_hz;
    if (signal->sample_rate_hz == 0)
        signal->sample_rate_hz = signal->symbol_rate_hz != 0
                                     ? default_samples_per_symbol * signal->symbol_rate_hz
                                     : default_sample_rate_hz;
    if (signal->symbol_rate_hz == 0)
        signal->symbol_rate_hz = signal->sample_rate_hz / default_samples_per_symbol;
    if (signal->rolloff == 0)
        signal->rolloff = options->transmitter->default_rolloff;
    options->channel.symbol_rate_hz = signal->symbol_rate_hz;
    options->channel.rolloff = signal->rolloff;
    return QCRX_OK;
}

static qcrx_status settle_ofdm(signal_generator_options *options, waveform_options *signal)
{
    double width_hz;
    TRY(options->transmitter->find_width(signal, &options->payload, &width_hz));
    options->channel.symbol_rate_hz = width_hz;
    options->channel.is_oversampled = true;
    if (signal->sample_rate_hz == 0)
        signal->sample_rate_hz = width_hz;
    const double offset_hz = fabs(signal->frequency_offset_hz + options->channel.cfo * width_hz);
    if (signal->sample_rate_hz < width_hz + 2 * fmax(offset_hz - ofdm_overhang * width_hz, 0))
        return FAIL(QCRX_ERR_ARGUMENT,
                    "a channel of %g MHz that lies %g MHz from the centre needs --sample-rate %gM or more",
                    width_hz / 1e6, offset_hz / 1e6, (width_hz + 2 * offset_hz) / 1e6);
    return QCRX_OK;
}

static qcrx_status check_doppler(const channel_options *options, const waveform_options *signal)
{
    const channel_step *orbit = channel_steps_find(&options->steps, STEP_ORBIT);
    const double offset_hz =
        orbit ? options->cfo * options->symbol_rate_hz + orbit_first_doppler_hz(orbit) : 0;
    if (fabs(offset_hz) > signal->sample_rate_hz / 2)
        return FAIL(
            QCRX_ERR_ARGUMENT,
            "the step leo starts the carrier %.0f Hz out, but the samples reach %g Hz; raise --sample-rate",
            offset_hz, signal->sample_rate_hz / 2);
    return QCRX_OK;
}

static qcrx_status settle_channel(channel_options *options, const waveform_options *signal, uint64_t seed)
{
    const double samples_per_symbol = signal->sample_rate_hz / options->symbol_rate_hz;
    const bool has_pulses = samples_per_symbol != 1 || options->is_oversampled;
    options->samples_per_symbol = samples_per_symbol;
    options->seed = seed;
    options->cfo += signal->frequency_offset_hz / options->symbol_rate_hz;
    options->delay_symbols = has_pulses ? LEAD_IN_SYMBOLS : 0;
    double noise_power = 0;
    if (options->has_noise) {
        const random_words start = random_block((random_sequence){seed, 0, START_STREAM}, 0);
        options->phase_rad = 2 * M_PI * random_uniform(start.word[0]);
        options->delay_symbols += has_pulses ? random_uniform(start.word[1]) : 0;
        noise_power = samples_per_symbol * pow(10, -options->esn0_db / 10);
    }
    options->gain_db = 20 * log10(level_rms / sqrt(1 + tones_power(&options->steps) + noise_power));
    if (fabs(options->cfo) > samples_per_symbol / 2)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "--cfo and --frequency-offset put the carrier %g Hz out, but the samples reach %g Hz",
                    options->cfo * options->symbol_rate_hz, signal->sample_rate_hz / 2);
    return check_doppler(options, signal);
}

static qcrx_status refuse_stray_options(const tx_settings *settings, const option_set *given)
{
    const waveform_kind *kind = chosen_waveform(&settings->waveform);
    if (kind != &dvbs2_kind)
        TRY(option_refuse_table(given, dvbs2_frame_options, settings, "is only for --waveform dvbs2"));
    if (kind != &dvbs2_kind && kind != &wifi_waveform_kind)
        TRY(option_refuse_table(given, modcod_options, settings, "is only for --waveform dvbs2 or wifi"));
    if (kind != &wifi_waveform_kind)
        return option_refuse_table(given, wifi_traffic_option_table, &settings->wifi,
                                   "is only for --waveform wifi");
    const size_t *pause = &settings->generator.pause_symbols;
    if (option_given(given, pause))
        return FAIL(QCRX_ERR_ARGUMENT, "%s counts symbols; for Wi-Fi, give --gap-us",
                    option_origin(given, pause));
    return QCRX_OK;
}

static qcrx_status settle_options(tx_settings *settings, const option_set *given, tx_run *run)
{
    signal_generator_options *options = &settings->generator;
    TRY(waveform_settings_finish(&settings->waveform, given));
    const waveform_kind *kind = chosen_waveform(&settings->waveform);
    if (!kind->transmitter)
        return FAIL(QCRX_ERR_ARGUMENT, "--waveform %s has no test transmitter", kind->options.name);
    if (settings->waveform.seeks_carrier)
        return FAIL(QCRX_ERR_ARGUMENT, "only a receiver can find the frequency offset; give it in Hz");
    TRY(refuse_stray_options(settings, given));
    options->transmitter = kind->transmitter;
    options->payload.own = &settings->wifi;
    TRY((kind->transmitter->find_width ? settle_ofdm : settle_pulses)(options, &settings->waveform.options));
    options->signal = settings->waveform.options;
    options->payload.sent = (packet_writer){.write = write_sent, .context = run};
    if (settings->input)
        options->payload.input = (payload_reader){read_payload, run};
    else if (!option_given(given, &options->payload.n_frames))
        options->payload.n_frames = DEFAULT_FRAMES;
    options->channel.has_noise = option_given(given, &options->channel.esn0_db);
    return settle_channel(&options->channel, &options->signal, options->payload.seed);
}

static qcrx_status open_streams(tx_run *run, logger log)
{
    const tx_settings *settings = run->settings;
    const sample_format format = file_name_format(settings->output, settings->format);
    if (sample_format_is_real(format))
        return FAIL(QCRX_ERR_ARGUMENT, "the signal has I and Q, and %s holds only I",
                    sample_format_name(format));
    if (settings->input) {
        run->input = strcmp(settings->input, "-") == 0 ? stdin : fopen(settings->input, "rb");
        if (!run->input)
            return FAIL(QCRX_ERR_INPUT, "cannot open %s: %s", settings->input, strerror(errno));
    }
    recording_info info = {.format = settings->format};
    describe_recording(&info, &settings->waveform);
    sink_options to = {
        .endpoint = settings->output, .stop = run->stop, .abandon = abandon_on_signals(), .log = log};
    TRY(sample_sink_open(&run->samples, &to, &info));
    to.endpoint = settings->sent;
    if (settings->sent)
        TRY(packet_sink_open(&run->sent, &to, false));
    return QCRX_OK;
}

static qcrx_status send_frames(tx_run *run, signal_generator *sender)
{
    bool ended = false;
    for (uint64_t n_frames = 0; !ended && !*run->stop && !sample_sink_consumer_left(run->samples);
         n_frames++) {
        if (n_frames % 16 == 0)
            show_progress("%" PRIu64 " frames", n_frames);
        TRY(signal_generator_frame(sender, &ended));
        TRY(run->sent_status);
    }
    return signal_generator_finish(sender);
}

static qcrx_status run_tx(const invocation *call)
{
    tx_settings *settings = call->settings;
    tx_run run = {.settings = settings, .stop = stop_on_signals()};
    TRY(settle_options(settings, call->options, &run));
    signal_generator *sender;
    TRY(signal_generator_create(&sender, &settings->generator, (sample_writer){write_samples, &run}));

    first_failure failure = {0};
    if (succeeds(&failure, open_streams(&run, call->log)))
        succeeds(&failure, send_frames(&run, sender));
    signal_generator_destroy(sender);
    if (run.input && run.input != stdin)
        fclose(run.input);
    succeeds(&failure, packet_sink_close(run.sent));
    succeeds(&failure, sample_sink_close(run.samples));
    return report_failure(&failure);
}

const command tx_command = {
    .name = "tx",
    .summary = "Make a test signal, through a channel with known noise, offsets and distortion",
    .usage = "[--input PAYLOAD] --output DST [options]",
    .description =
        "Unless told otherwise it makes 2 samples a symbol at 2 Msample/s, with a roll-off of 0.2 for DVB-S2 "
        "and 0.35 for the framed waveform. Signal, tones and noise together have an rms of 0.25 of full "
        "scale.\n"
        "Wi-Fi has a sample for each hertz of its channel's width, unless told. That width then stands for "
        "the symbol rate in the channel's options, and Es/N0 is a tone's.\n"
        "Samples leave as fast as they are taken: play sends a recording in real time.",
    .groups =
        (const option_group[]){
            {"Streams", stream_options, 0, "tx", NULL},
            {"Signal", signal_option_table, offsetof(tx_settings, waveform), "tx", NULL},
            {"Modes", modcod_options, 0, "tx", NULL},
            {"DVB-S2 frames", dvbs2_frame_options, 0, "tx", NULL},
            {"Wi-Fi frames", wifi_traffic_option_table, offsetof(tx_settings, wifi), "tx", NULL},
            {"Channel", channel_option_table, 0, "tx", NULL},
            {0},
        },
    .settings_bytes = sizeof(tx_settings),
    .run = run_tx,
};
