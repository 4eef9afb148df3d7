/* Wi-Fi's stages. Frames come from many senders, so nothing is carried from one to the next.
 *
 *     front     finds a block's frames, and reads their headers
 *     track     puts the headers in order, and emits each once its frame's samples have all come
 *     demap     tunes to the frame in the input's own samples, and demodulates it */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "rx/wifi/frame.h"
#include "rx/wifi/options.h"

static const double ON_AIR_S = 1;   /* The status shows a lock for so long after a frame. */
static const double PATIENCE_S = 2; /* Twenty beacons would have come by then. */

typedef struct {
    wifi_channel channel;
    frontend_choice frontend;
    wifi_tuner *tuner;
    wifi_codes codes;

    uint64_t run_first; /* From tune. */

    /* For track. */
    wifi_tracker *tracker;
    uint64_t on_air_until; /* 0 until the first frame. */
    bool has_told_silence;
    logger log;

    wifi_output *output; /* For deframe. */
} wifi_receiver;

typedef struct {
    wifi_search *search;
    wifi_frame_tools tools;
} wifi_scratch;

typedef struct {
    waveform_block base;
    size_t n_headers;
    wifi_header headers[];
} wifi_block;

static size_t block_bytes(const wifi_receiver *rx)
{
    return sizeof(wifi_block) + wifi_max_headers(&rx->channel) * sizeof(wifi_header);
}

static void destroy(void *state)
{
    wifi_receiver *rx = state;
    if (!rx)
        return;
    wifi_output_destroy(rx->output);
    wifi_tracker_destroy(rx->tracker);
    wifi_tuner_destroy(rx->tuner);
    wifi_codes_close(&rx->codes);
    free(rx);
}

static qcrx_status prepare(wifi_receiver *rx, const waveform_options *options, waveform_layout *layout)
{
    TRY(wifi_channel_plan(&rx->channel, options->sample_rate_hz, options->frequency_offset_hz,
                          wifi_options_of(options)->bandwidth_mhz));
    rx->frontend = options->frontend == FRONTEND_LIQUID ? FRONTEND_LIQUID : FRONTEND_FAST;
    rx->log = options->log;
    rx->tuner = wifi_tuner_create(&rx->channel, rx->frontend);
    if (!rx->tuner)
        return FAIL_OUT_OF_MEMORY();
    /* A block's overlap covers the filter's margin and the demodulator's. */
    const tune_result cut = wifi_tuner_cut(rx->tuner);
    rx->tracker = wifi_tracker_create(&rx->channel, cut.overlap_before);
    rx->output = wifi_output_create(options, &wifi_options_of(options)->capture);
    if (!rx->tracker || !rx->output)
        return FAIL_OUT_OF_MEMORY();
    const double longest_samples = WIFI_MAX_FRAME_SAMPLES * wifi_channel_step(&rx->channel, WIFI_20_MHZ);
    *layout = (waveform_layout){
        .max_block_samples = cut.overlap_before + cut.block_samples + cut.overlap_after,
        .block_bytes = block_bytes(rx),
        .frame_bytes = sizeof(wifi_frame),
        .max_borrowed_samples = (size_t)longest_samples + 2 * cut.overlap_before,
        .max_attempts = WIFI_FRAME_ATTEMPTS,
    };
    TRY(wifi_codes_open(&rx->codes, options, layout));
    wifi_frame_limits(rx->channel.width, layout);
    return QCRX_OK;
}

static qcrx_status create(void **state, const waveform_options *options, waveform_layout *layout)
{
    *state = calloc(1, sizeof(wifi_receiver));
    const qcrx_status status = *state ? prepare(*state, options, layout) : FAIL_OUT_OF_MEMORY();
    if (status != QCRX_OK) {
        destroy(*state);
        *state = NULL;
    }
    return status;
}

static void destroy_scratch(void *memory)
{
    wifi_scratch *scratch = memory;
    wifi_tuner_destroy_scratch(scratch->tools.tuner);
    wifi_search_destroy(scratch->search);
    wifi_demodulator_destroy(scratch->tools.demodulator);
    free(scratch->tools.known_signs);
    free(scratch);
}

static void *create_scratch(const void *state)
{
    const wifi_receiver *rx = state;
    wifi_scratch *scratch = malloc(sizeof *scratch);
    if (!scratch)
        return NULL;
    *scratch = (wifi_scratch){
        .search = wifi_search_create(&rx->channel, wifi_tuner_ffts(rx->tuner)),
        .tools = {.tuner = wifi_tuner_create_scratch(rx->tuner),
                  .demodulator = wifi_demodulator_create(rx->channel.width),
                  .known_signs = malloc(WIFI_MAX_CODED_BITS),
                  .codes = &rx->codes},
    };
    if (scratch->search && scratch->tools.tuner && scratch->tools.demodulator && scratch->tools.known_signs)
        return scratch;
    destroy_scratch(scratch);
    return NULL;
}

static waveform_block *create_block(const void *state)
{
    return calloc(1, block_bytes(state));
}

static void destroy_block(waveform_block *block)
{
    free(block);
}

static waveform_frame *create_frame(const void *state)
{
    (void)state;
    wifi_frame *frame = calloc(1, sizeof *frame);
    return frame ? &frame->base : NULL;
}

static void destroy_frame(waveform_frame *frame)
{
    free(frame);
}

static qcrx_status tune(void *state, const sample_span *span, tune_result *result)
{
    wifi_receiver *rx = state;
    rx->run_first = span->first_sample;
    wifi_tracker_begin_run(rx->tracker, span);
    *result = wifi_tuner_cut(rx->tuner);
    return QCRX_OK;
}

static void front(const void *state, void *memory, waveform_block *base)
{
    const wifi_receiver *rx = state;
    const wifi_scratch *scratch = memory;
    wifi_block *block = (wifi_block *)base;
    const subchannel_block tuned = wifi_tune_block(scratch->tools.tuner, &base->span);
    block->n_headers =
        wifi_search_block(scratch->search, &tuned, base->span.first_sample == rx->run_first, block->headers);
}

static void tell_silence(wifi_receiver *rx, const sample_span *span)
{
    const double seconds = (double)(span->first_sample + span->n_samples) / rx->channel.sample_rate_hz;
    if (rx->on_air_until > 0 || rx->has_told_silence || (seconds < PATIENCE_S && !span->ends_run))
        return;
    rx->has_told_silence = true;
    log_line(&rx->log,
             NO_FRAME_PREFIX
             " in %.3g s of the %u MHz channel; if it is in use, check `sample-rate`, `format` "
             "and `frequency-offset`, and that I and Q are not swapped",
             seconds, wifi_width_mhz(rx->channel.width));
}

static void track(void *state, waveform_block *base, const frame_emitter *frames, track_result *result)
{
    wifi_receiver *rx = state;
    const wifi_block *block = (const wifi_block *)base;
    const uint64_t end = base->span.first_sample + base->span.n_samples;
    wifi_tracker_add_block(rx->tracker, &base->span, block->headers, block->n_headers);
    for (tracked_frame tracked; wifi_tracker_next(rx->tracker, &tracked);) {
        waveform_frame *frame = frames->take(frames->context);
        wifi_frame_describe((wifi_frame *)frame, &tracked);
        frames->emit(frames->context, frame);
        rx->on_air_until = end + (uint64_t)(ON_AIR_S * rx->channel.sample_rate_hz);
    }
    tell_silence(rx, &base->span);
    *result = (track_result){
        .locked = end < rx->on_air_until, .symbol_rate_hz = NAN, .rolloff = NAN, .frontend = rx->frontend};
}

static bool demap(const void *state, void *scratch, waveform_frame *frame, unsigned attempt)
{
    (void)state;
    return wifi_frame_demap((wifi_frame *)frame, &((const wifi_scratch *)scratch)->tools, attempt);
}

static bool check(const void *state, void *scratch, waveform_frame *frame)
{
    (void)state;
    (void)scratch;
    return wifi_frame_check((wifi_frame *)frame);
}

static void deframe(void *state, const waveform_frame *base, const packet_writer *packets,
                    deframe_counters *counters)
{
    const wifi_receiver *rx = state;
    const wifi_reception *reception =
        base->kind == FRAME_DATA ? &((const wifi_frame *)base)->reception : NULL;
    wifi_output_deframe(rx->output, base, reception, packets, counters);
}

static reception_fault diagnose(void *state, const waveform_frame *frame)
{
    (void)frame;
    return wifi_output_diagnose(((const wifi_receiver *)state)->output);
}

static void explain(const void *state, reception_fault fault, char *text, size_t capacity)
{
    wifi_output_explain(((const wifi_receiver *)state)->output, fault, text, capacity);
}

const waveform wifi_waveform = {
    .name = "wifi",
    .is_packet_radio = true,
    .create = create,
    .destroy = destroy,
    .create_scratch = create_scratch,
    .destroy_scratch = destroy_scratch,
    .create_block = create_block,
    .destroy_block = destroy_block,
    .create_frame = create_frame,
    .destroy_frame = destroy_frame,
    .tune = tune,
    .front = front,
    .track = track,
    .demap = demap,
    .check = check,
    .deframe = deframe,
    .diagnose = diagnose,
    .explain = explain,
};
