#include "rx/wifi/sync/tuner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "rx/dsp/filter/channel_filter.h"
#include "rx/wifi/format/tones.h"

enum {
    PADDED_BLOCK_SAMPLES = WIFI_PADDING_BEFORE + WIFI_BLOCK_SAMPLES + 2 + WIFI_PADDING_AFTER,
    LEVEL_CELL_SAMPLES = 128, /* At 20 MS/s. One lies wholly within the pause before an acknowledgement. */
    FFTS_IN_PIECE = 8,        /* A frame is filtered in pieces, whose input stays in the cache. */
};

struct wifi_tuner {
    wifi_channel channel;
    frontend_choice frontend;
    fft_bank *ffts;
    interpolator table;
    channel_tuning frames[WIFI_N_WIDTHS], subchannels[WIFI_MAX_SUBCHANNELS];
    double mixer_error_hz[WIFI_MAX_SUBCHANNELS];
};

struct wifi_tuner_scratch {
    const wifi_tuner *tuner;
    float complex *input, *output;
    fast_channel *fast;
    liquid_channel *liquid[WIFI_N_WIDTHS];
    channel_tuning frames[WIFI_N_WIDTHS]; /* Each frame moves the mixer. */
};

/* About the room between HE's outermost tone and the channel's edge. */
static double transition_mhz(wifi_width width)
{
    return width == WIFI_20_MHZ ? 0.5 : 0.85;
}

static bool is_as_wanted(const wifi_tuner *tuner, wifi_width width)
{
    return tuner->frames[width].step == 1 && tuner->channel.centre_hz == 0;
}

/* Returns where that frequency then lies. */
static double set_mixer(channel_tuning *tuning, const wifi_channel *channel, double offset_hz)
{
    const double frequency = (channel->centre_hz + offset_hz) / channel->sample_rate_hz;
    return (frequency - channel_tuning_mix(tuning, frequency)) * channel->sample_rate_hz;
}

wifi_tuner *wifi_tuner_create(const wifi_channel *channel, frontend_choice frontend)
{
    wifi_tuner *tuner = calloc(1, sizeof *tuner);
    if (!tuner)
        return NULL;
    tuner->channel = *channel;
    tuner->frontend = frontend;
    interpolator_init(&tuner->table);
    for (wifi_width width = WIFI_20_MHZ; width <= channel->width; width++)
        channel_tuning_init_flat(&tuner->frames[width], wifi_channel_step(channel, width),
                                 transition_mhz(width) / wifi_width_mhz(width));
    for (size_t i = 0; i < channel->n_subchannels; i++) {
        tuner->subchannels[i] = tuner->frames[WIFI_20_MHZ];
        tuner->mixer_error_hz[i] = set_mixer(&tuner->subchannels[i], channel, channel->parts[i].offset_hz);
    }
    tuner->ffts = fft_bank_create(MAX(tuner->subchannels->fft_size, CHANNEL_BINS));
    if (tuner->ffts)
        return tuner;
    free(tuner);
    return NULL;
}

void wifi_tuner_destroy(wifi_tuner *tuner)
{
    if (tuner)
        fft_bank_destroy(tuner->ffts);
    free(tuner);
}

tune_result wifi_tuner_cut(const wifi_tuner *tuner)
{
    const double step = tuner->subchannels->step;
    const size_t margin = 2 * tuner->subchannels->margin_samples; /* The narrowest filter is the longest. */
    return (tune_result){.ready = true,
                         .block_samples = (size_t)(WIFI_BLOCK_SAMPLES * step),
                         .overlap_before = (size_t)(WIFI_PADDING_BEFORE * step) + margin,
                         .overlap_after = (size_t)(WIFI_PADDING_AFTER * step) + margin};
}

const fft_bank *wifi_tuner_ffts(const wifi_tuner *tuner)
{
    return tuner->ffts;
}

static bool create_filters(wifi_tuner_scratch *scratch)
{
    const wifi_tuner *tuner = scratch->tuner;
    if (tuner->frontend == FRONTEND_FAST) {
        scratch->fast = fast_channel_create(tuner->ffts, &tuner->table, tuner->subchannels->fft_size,
                                            tuner->channel.n_subchannels * PADDED_BLOCK_SAMPLES);
        return scratch->fast;
    }
    for (wifi_width width = WIFI_20_MHZ; width <= tuner->channel.width; width++) {
        scratch->liquid[width] = liquid_channel_create();
        if (!scratch->liquid[width] ||
            !liquid_channel_make_flat(scratch->liquid[width], &tuner->frames[width]))
            return false;
    }
    return true;
}

wifi_tuner_scratch *wifi_tuner_create_scratch(const wifi_tuner *tuner)
{
    wifi_tuner_scratch *scratch = calloc(1, sizeof *scratch);
    if (!scratch)
        return NULL;
    scratch->tuner = tuner;
    memcpy(scratch->frames, tuner->frames, sizeof scratch->frames);
    scratch->input = fft_buffer(channel_input_samples(tuner->subchannels, PADDED_BLOCK_SAMPLES) +
                                FFTS_IN_PIECE * tuner->subchannels->fft_size);
    scratch->output = fft_buffer((size_t)(WIFI_MAX_FRAME_SAMPLES + WIFI_PADDING_AFTER) *
                                 wifi_n_subchannels(tuner->channel.width));
    if (scratch->input && scratch->output && create_filters(scratch))
        return scratch;
    wifi_tuner_destroy_scratch(scratch);
    return NULL;
}

void wifi_tuner_destroy_scratch(wifi_tuner_scratch *scratch)
{
    if (!scratch)
        return;
    free(scratch->input);
    free(scratch->output);
    fast_channel_destroy(scratch->fast);
    for (size_t i = 0; i < WIFI_N_WIDTHS; i++)
        liquid_channel_destroy(scratch->liquid[i]);
    free(scratch);
}

/* For outputs from input sample `place` on. The job's input starts at *first_input. */
static channel_job plan_job(const wifi_tuner_scratch *scratch, const channel_tuning *tuning, double place,
                            size_t n_out, int64_t *first_input)
{
    *first_input = (int64_t)floor(place) - (int64_t)tuning->margin_samples;
    return (channel_job){.in = scratch->input,
                         .mixer_index = (size_t)*first_input,
                         .fraction = place - floor(place),
                         .n_out = n_out};
}

static void filter(wifi_tuner_scratch *scratch, wifi_width width, const channel_tuning *tunings,
                   size_t n_tunings, channel_job job)
{
    if (scratch->fast) {
        fast_channel_run_several(scratch->fast, tunings, n_tunings, &job);
        return;
    }
    for (size_t i = 0; i < n_tunings; i++, job.out += job.n_out)
        liquid_channel_run(scratch->liquid[width], &tunings[i], &job);
}

subchannel_block wifi_tune_block(wifi_tuner_scratch *scratch, const sample_span *block)
{
    const wifi_tuner *tuner = scratch->tuner;
    const channel_tuning *tuning = tuner->subchannels;
    const double step = tuning->step;
    const int64_t first = (int64_t)ceil((double)block->first_sample / step);
    const int64_t end = (int64_t)ceil((double)(block->first_sample + block->n_samples) / step);
    subchannel_block tuned = {
        .first = first,
        .n_samples = (size_t)(end - first),
        .level = measure_input_level(block->samples, block->n_samples + (size_t)(WIFI_PADDING_AFTER * step),
                                     (size_t)(LEVEL_CELL_SAMPLES * step)),
    };
    const size_t n_out = WIFI_PADDING_BEFORE + tuned.n_samples + WIFI_PADDING_AFTER;
    for (size_t i = 0; i < tuner->channel.n_subchannels; i++) {
        tuned.samples[i] = scratch->output + i * n_out + WIFI_PADDING_BEFORE;
        tuned.mixer_error_hz[i] = tuner->mixer_error_hz[i];
    }
    if (is_as_wanted(tuner, WIFI_20_MHZ)) {
        apply_input_level(tuned.level, block->samples - WIFI_PADDING_BEFORE, n_out, scratch->output);
        return tuned;
    }
    int64_t first_input;
    channel_job job =
        plan_job(scratch, tuning, (double)(first - WIFI_PADDING_BEFORE) * step, n_out, &first_input);
    job.out = scratch->output;
    apply_input_level(tuned.level, block->samples + (first_input - (int64_t)block->first_sample),
                      channel_input_samples(tuning, n_out), scratch->input);
    filter(scratch, WIFI_20_MHZ, tuner->subchannels, tuner->channel.n_subchannels, job);
    return tuned;
}

static void read_input(const sample_reader *input, const frame_place *place, int64_t first, size_t n_samples,
                       float complex *out)
{
    const int64_t end = first + (int64_t)n_samples;
    const int64_t from = MIN(MAX(first, (int64_t)place->first_readable), end);
    const int64_t to = MAX(MIN(end, (int64_t)place->readable_end), from);
    float complex *readable = out + (from - first);
    memset(out, 0, (size_t)(from - first) * sizeof *out);
    input->read(input->context, (uint64_t)from, (size_t)(to - from), readable);
    apply_input_level(place->level, readable, (size_t)(to - from), readable);
    memset(out + (to - first), 0, (size_t)(end - to) * sizeof *out);
}

tuned_frame wifi_tune_frame(wifi_tuner_scratch *scratch, const sample_reader *input, const frame_place *place)
{
    const wifi_tuner *tuner = scratch->tuner;
    channel_tuning *tuning = &scratch->frames[place->width];
    const size_t n_samples = place->n_samples * wifi_n_subchannels(place->width);
    const size_t piece_samples = MIN(channel_outputs_from(tuning, FFTS_IN_PIECE), PADDED_BLOCK_SAMPLES);
    const int64_t start = llround(place->start * tuner->subchannels->step);
    const bool is_filtered = !is_as_wanted(tuner, place->width);
    const double cfo_hz =
        is_filtered ? set_mixer(tuning, &tuner->channel, place->offset_hz) : place->offset_hz;
    for (size_t done = 0; done < n_samples; done += piece_samples) {
        const size_t n_out = MIN(piece_samples, n_samples - done);
        if (!is_filtered) {
            read_input(input, place, start + (int64_t)done, n_out, scratch->output + done);
            continue;
        }
        int64_t first_input;
        channel_job job =
            plan_job(scratch, tuning, (double)start + (double)done * tuning->step, n_out, &first_input);
        job.out = scratch->output + done;
        read_input(input, place, first_input, channel_input_samples(tuning, n_out), scratch->input);
        filter(scratch, place->width, tuning, 1, job);
    }
    return (tuned_frame){scratch->output, cfo_hz};
}
