/* MPDUs -> A-MPDU -> scrambler -> BCC or LDPC -> tones -> samples. */
#include "rx/wifi/transmit/transmitter.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/random.h"
#include "base/utc.h"
#include "rx/wifi/bits/radiotap.h"
#include "rx/wifi/format/scrambler.h"
#include "rx/wifi/options.h"
#include "rx/wifi/transmit/aggregator.h"
#include "rx/wifi/transmit/coder.h"
#include "rx/wifi/transmit/feint.h"

enum { FRAME_PURPOSE = 0x46524D45 };

/* STBC's two paths differ in strength, so that they never cancel where both antennas send the same. */
static const float path_gains[2] = {0.8f, 0.6f};

static qcrx_status parse_mpdu_bytes(void *field, const char *text)
{
    const wifi_range *range = field;
    TRY(wifi_range_parse(field, text));
    if (range->first < WIFI_MIN_MADE_MPDU_BYTES || range->last > WIFI_MAX_MPDU_BYTES)
        return FAIL(QCRX_ERR_ARGUMENT, "it must be from %d to %d", WIFI_MIN_MADE_MPDU_BYTES,
                    WIFI_MAX_MPDU_BYTES);
    return QCRX_OK;
}

const option_spec wifi_traffic_option_table[] = {
    {"mpdu-bytes", OPTION_CUSTOM, FIELD(wifi_traffic, mpdu_bytes), .unit = "N[..N]",
     .parse = parse_mpdu_bytes, .fallback = "1458",
     .help = "Of each MPDU that is not from a pcap file, FCS included; a range is at random"},
    {"mpdus", OPTION_UNSIGNED, FIELD(wifi_traffic, n_mpdus), .unit = "N", .min = 1,
     .max = WIFI_MAX_SENT_MPDUS, .fallback = "1",
     .help = "MPDUs in each A-MPDU, or as many as fit; a legacy frame has one"},
    {"gap-us", OPTION_REAL, FIELD(wifi_traffic, gap_us), .unit = "US", .max = 1e7, .fallback = "16",
     .help = "Microseconds of silence after each frame"},
    {0},
};

typedef struct {
    transmitter_options options;
    wifi_traffic traffic;
    wifi_schedule schedule;
    mpdu_source *source;
    wifi_coder *coder;
    wifi_synthesiser *synthesiser;
    double sample_rate_hz;
    size_t n_pause_samples;
    double channel_hz; /* For the pcap, as is the next; 0 if it is unknown. */
    uint64_t start_ns;

    uint64_t n_frames, n_samples;
    uint32_t n_ampdus;
    wifi_sent_psdu psdu;
    uint8_t record[WIFI_MAX_RECORD_BYTES];
} wifi_sender;

static qcrx_status read_schedule(wifi_schedule *schedule, const waveform_options *signal,
                                 const transmitter_options *options)
{
    return wifi_schedule_parse(schedule, options->modcods, wifi_options_of(signal)->bandwidth_mhz);
}

static qcrx_status find_width(const waveform_options *signal, const transmitter_options *options,
                              double *width_hz)
{
    wifi_schedule schedule;
    TRY(read_schedule(&schedule, signal, options));
    *width_hz = 1e6 * wifi_width_mhz(schedule.channel);
    return QCRX_OK;
}

static void destroy(void *state)
{
    wifi_sender *sender = state;
    if (!sender)
        return;
    mpdu_source_destroy(sender->source);
    wifi_coder_destroy(sender->coder);
    wifi_synthesiser_destroy(sender->synthesiser);
    free(sender);
}

static qcrx_status settle_modes(wifi_sender *sender)
{
    for (size_t i = 0; i < sender->schedule.n_modes; i++) {
        wifi_ppdu *mode = &sender->schedule.modes[i].ppdu;
        mode->is_ampdu |= mode->format == WIFI_HT && sender->traffic.n_mpdus > 1;
        const size_t most = wifi_most_mpdu_bytes(mode);
        if (!sender->options.input.read && sender->traffic.mpdu_bytes.last > most) {
            char name[FRAME_MODE_BYTES];
            wifi_ppdu_describe(mode, name, sizeof name);
            return FAIL(QCRX_ERR_ARGUMENT, "`mpdu-bytes` is %" PRIu64 ", but a frame of %s holds at most %zu",
                        sender->traffic.mpdu_bytes.last, name, most);
        }
    }
    return QCRX_OK;
}

static void note_capture_facts(wifi_sender *sender, const waveform_options *signal)
{
    const wifi_capture_facts *facts = &wifi_options_of(signal)->capture;
    if (facts->center_frequency_hz != 0)
        sender->channel_hz = facts->center_frequency_hz + signal->frequency_offset_hz;
    sender->start_ns = facts->start_time.follows_clock ? utc_now_ns() : facts->start_time.ns;
}

static qcrx_status prepare(wifi_sender *sender, const waveform_options *signal, transmitter_layout *layout)
{
    TRY(read_schedule(&sender->schedule, signal, &sender->options));
    TRY(settle_modes(sender));
    note_capture_facts(sender, signal);
    const size_t scale = (size_t)TRANSMITTER_OVERSAMPLING * wifi_n_subchannels(sender->schedule.channel);
    const size_t n_fading = scale * 2 * WIFI_WINDOW_REACH; /* They are part of the gap. */
    sender->sample_rate_hz = (double)scale * WIFI_BASE_RATE_HZ;
    const size_t n_gap =
        TRANSMITTER_OVERSAMPLING *
        (size_t)llround(1e-6 * sender->traffic.gap_us * sender->sample_rate_hz / TRANSMITTER_OVERSAMPLING);
    sender->n_pause_samples = n_gap - MIN(n_gap, n_fading);
    *layout = (transmitter_layout){.max_frame_symbols = scale * WIFI_MAX_FRAME_SAMPLES + n_fading,
                                   .pause_symbols = sender->n_pause_samples};
    TRY(mpdu_source_create(&sender->source, &sender->options, sender->traffic.mpdu_bytes));
    TRY(wifi_coder_create(&sender->coder));
    return wifi_synthesiser_create(&sender->synthesiser, sender->schedule.channel);
}

static qcrx_status create(void **state, const waveform_options *signal, const transmitter_options *options,
                          transmitter_layout *layout)
{
    *state = NULL;
    wifi_sender *sender = calloc(1, sizeof *sender);
    if (!sender)
        return FAIL_OUT_OF_MEMORY();
    sender->options = *options;
    sender->traffic = *(const wifi_traffic *)options->own;
    const qcrx_status status = prepare(sender, signal, layout);
    if (status == QCRX_OK)
        *state = sender;
    else
        destroy(sender);
    return status;
}

static void report_sent(wifi_sender *sender, const wifi_outgoing *frame)
{
    const wifi_ppdu *ppdu = &frame->ppdu;
    const double offset_hz = wifi_centre_tone(frame) * WIFI_BASE_RATE_HZ / WIFI_FFT;
    const transmitter_options *options = &sender->options;
    const double start_s = options->start_s + (double)sender->n_samples / sender->sample_rate_hz +
                           WIFI_WINDOW_REACH / WIFI_BASE_RATE_HZ;
    const uint64_t time_ns = (uint64_t)llround(start_s * (1e9 + 1e3 * options->sco_ppm));
    wifi_record_info info = {.ppdu = ppdu,
                             .time_ns = sender->start_ns + time_ns,
                             .frequency_hz = sender->channel_hz != 0 ? sender->channel_hz + offset_hz : 0,
                             .elapsed_ns = time_ns,
                             .ampdu_number = sender->n_ampdus,
                             .knows_last = true};
    const wifi_sent_psdu *psdu = &sender->psdu;
    for (size_t i = 0; i < psdu->n_mpdus; i++) {
        info.is_last = i + 1 == psdu->n_mpdus;
        wifi_write_record(&options->sent, &info, psdu->bytes + psdu->mpdus[i].first, psdu->mpdus[i].n_bytes,
                          sender->record);
    }
    sender->n_ampdus += ppdu->is_ampdu;
}

/* Fills what the frame's mode and PSDU leave open. */
static qcrx_status code_frame(wifi_sender *sender, wifi_outgoing *frame)
{
    const wifi_ppdu *ppdu = &frame->ppdu;
    const random_words draws =
        random_block((random_sequence){sender->options.seed, sender->n_frames, FRAME_PURPOSE}, 0);
    unsigned service = 1 + draws.word[0] % WIFI_SCRAMBLER_PERIOD;
    frame->paths[0] = path_gains[0];
    frame->paths[1] = path_gains[1] * cexpf(2 * (float)M_PI * I * random_uniform(draws.word[1]));
    if (ppdu->format != WIFI_LEGACY)
        frame->sig = wifi_write_sig(ppdu);
    if (ppdu->format == WIFI_VHT) {
        frame->vht_sig_b = wifi_vht_sig_b(ppdu->width, sender->psdu.n_used_bytes);
        service |= (unsigned)wifi_vht_sig_b_crc(ppdu->width, frame->vht_sig_b) << 8;
    }
    return wifi_code_frame(sender->coder, ppdu, service, sender->psdu.bytes, &frame->mapped);
}

static qcrx_status next_frame(void *state, float complex *samples, size_t *n_samples)
{
    wifi_sender *sender = state;
    *n_samples = 0;
    if (sender->n_frames == 0 && sender->options.sent.write)
        wifi_write_file_header(&sender->options.sent);
    if (sender->options.n_frames && sender->n_frames == sender->options.n_frames)
        return QCRX_OK;
    const wifi_mode *mode = &sender->schedule.modes[sender->n_frames % sender->schedule.n_modes];
    wifi_outgoing frame = {.ppdu = mode->ppdu, .channel = sender->schedule.channel, .part = mode->part};
    TRY(wifi_aggregate(&sender->psdu, &frame.ppdu, sender->source, sender->traffic.n_mpdus));
    if (sender->psdu.n_mpdus == 0)
        return QCRX_OK;
    TRY(code_frame(sender, &frame));
    if (mode->feigned != WIFI_KIND_RECEIVABLE)
        wifi_feign(&frame, mode->feigned);
    else if (sender->options.sent.write)
        report_sent(sender, &frame);
    *n_samples = wifi_modulate(sender->synthesiser, &frame, samples);
    sender->n_samples += *n_samples + sender->n_pause_samples;
    sender->n_frames++;
    return QCRX_OK;
}

const transmitter wifi_transmitter = {
    .find_width = find_width,
    .create = create,
    .destroy = destroy,
    .next_frame = next_frame,
};
