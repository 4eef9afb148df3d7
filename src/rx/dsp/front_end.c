#include "rx/dsp/front_end.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "rx/dsp/block_filter.h"
#include "rx/dsp/timing/symbol_clock.h"
#include "rx/dsp/tone_guard.h"

static const double LEAST_RANGE = 0.012, BARE_RANGE = 0.23; /* Cycles a symbol. */

/* An offset d costs the matched filter (pi d)^2 / (4 rolloff) of the signal's power. This is 0.001 dB. */
static const double OFFSET_PER_ROOT_ROLLOFF = 0.01;

static const double STRONG_COHERENCE = 0.5; /* It is Es / (Es + 2 N0). */

typedef enum {
    NEXT_ACQUIRE, /* Look for a carrier. */
    NEXT_RESUME,  /* After a gap: number the symbols afresh, on the same carrier. */
    NEXT_ADJUST,  /* Go on with the same numbering, with the correction and frequency that track left. */
    NEXT_NOTHING,
} next_tune;

struct front_end {
    down_converter *converter;
    acquisition *search;
    period_pool *pool;
    size_t max_stored_pages;
    card_filter *on_card; /* NULL unless the filter runs there. */
    symbol_store *store;
    uint64_t first_needed; /* Of its symbols. */
    symbol_clock clock;
    tone_guard *tones;

    next_tune next;
    sample_correction next_correction;
    correction_watch watch;
    uint64_t acquisition_end;
    double frequency_range;
    double coherence; /* Of the carrier's band edges; 0 if it was found without them. */
    bool is_clock_excused;
    double drift,
        drift_error;    /* As a carrier_model has them: from acquisition, and then from the waveform. */
    double surest_time; /* The symbol at which acquisition measured the frequency. */
    uint64_t n_periods; /* In the window, timed or not. */
    bool numbering_is_new;
};

static bool create_parts(front_end *front, const waveform_options *options,
                         const front_end_settings *settings)
{
    /* The store never holds more, so any further page that is kept is a frame's, and demap will free it. */
    const size_t max_pages =
        PAGES_FOR_SYMBOLS(settings->max_kept_symbols + (size_t)CLOCK_MAX_SEGMENTS * SEGMENT_PERIODS);
    front->converter = down_converter_create(options, acquisition_greatest_oversampling(options));
    if (!front->converter)
        return false;
    front->search = acquisition_create(front->converter->ffts, options, &settings->carrier);
    front->max_stored_pages = max_pages;
    front->pool = period_pool_create(max_pages);
    front->store =
        symbol_store_create(front->converter->takes_symbols ? NULL : &front->converter->table, max_pages);
    front->tones = tone_guard_create(front->converter->ffts);
    return front->search && front->pool && front->store && front->tones;
}

qcrx_status front_end_create(front_end **out, const waveform_options *options,
                             const front_end_settings *settings, waveform_layout *layout)
{
    *out = NULL;
    TRY(down_converter_check_rates(options));
    front_end *front = calloc(1, sizeof *front);
    if (!front || !create_parts(front, options, settings)) {
        front_end_destroy(front);
        return FAIL_OUT_OF_MEMORY();
    }
    layout->max_tune_samples = acquisition_max_samples(front->search);
    layout->max_block_samples = block_filter_max_samples(front->converter);
    layout->block_bytes = sizeof(filtered_block) + BLOCK_MAX_PAGES * period_page_bytes();
    *out = front;
    return QCRX_OK;
}

void front_end_destroy(front_end *front)
{
    if (!front)
        return;
    card_filter_destroy(front->on_card);
    tone_guard_destroy(front->tones);
    symbol_store_destroy(front->store);
    period_pool_destroy(front->pool);
    acquisition_destroy(front->search);
    down_converter_destroy(front->converter);
    free(front);
}

qcrx_status front_end_open_card(front_end *front, const card_plan *plan, card_filter **filter)
{
    period_pool_destroy(front->pool);
    TRY(period_pool_create_on_card(&front->pool, plan->gpu, front->max_stored_pages + plan->n_frame_pages,
                                   plan->n_groups * plan->group_blocks * BLOCK_MAX_PAGES));
    TRY(card_filter_create(&front->on_card, plan, front->converter, front->pool));
    *filter = front->on_card;
    return QCRX_OK;
}

const fft_bank *front_end_ffts(const front_end *front)
{
    return front->converter->ffts;
}

void *front_end_create_scratch(const front_end *front)
{
    return block_filter_create(front->converter);
}

void front_end_destroy_scratch(void *scratch)
{
    block_filter_destroy(scratch);
}

waveform_block *front_end_create_block(const front_end *front)
{
    if (!front->on_card && !period_pool_reserve(front->pool, BLOCK_MAX_PAGES))
        return NULL;
    filtered_block *block = calloc(1, sizeof *block);
    return block ? &block->base : NULL;
}

void front_end_destroy_block(waveform_block *block)
{
    free(block);
}

double front_end_symbol_rate_hz(const front_end *front)
{
    return down_converter_current_setting(front->converter).symbol_rate_hz;
}

bool front_end_has_neighbours(const front_end *front)
{
    return front->converter->options.has_neighbours;
}

static void restart_numbering(front_end *front, uint64_t origin)
{
    const channel_tuning *channel = &front->converter->channel;
    down_converter_start(front->converter, origin);
    symbol_store_restart(front->store);
    front->first_needed = 0;
    symbol_clock_start(&front->clock, channel->rolloff, 1 - 2 * channel->step / channel->samples_per_symbol);
    front->numbering_is_new = true;
    front->n_periods = 0;
}

static void tune_to_bare_symbols(front_end *front)
{
    const waveform_options *options = &front->converter->options;
    const double any_rolloff = 1;
    down_converter_tune(front->converter, 1, any_rolloff,
                        options->frequency_offset_hz / options->sample_rate_hz, 1);
    front->frequency_range = BARE_RANGE;
    front->drift_error = INFINITY;
}

static void tune_to_finding(front_end *front, const acquisition_result *finding)
{
    const carrier_fit *carrier = &finding->carrier;
    down_converter_tune(front->converter, 1 / carrier->symbol_rate, carrier->rolloff, carrier->frequency,
                        (float)(1 / sqrt(carrier->power)));
    front->next_correction = finding->correction;
    front->watch = (correction_watch){0};
    tone_guard_start(front->tones, finding);
    front->acquisition_end = finding->end_sample;
    front->coherence = carrier->coherence;
    front->frequency_range = MAX(carrier->frequency_error, LEAST_RANGE);
    front->drift = finding->drift / (carrier->symbol_rate * carrier->symbol_rate);
    front->drift_error = finding->drift_error / (carrier->symbol_rate * carrier->symbol_rate);
    front->surest_time = finding->n_samples_to_middle * carrier->symbol_rate;
}

/* The mixer moves about the start of period 0, as the store's turn does. */
static double mixer_pivot(const front_end *front)
{
    return block_filter_output_at(front->converter, 0);
}

qcrx_status front_end_tune(front_end *front, const sample_span *span, tune_result *result)
{
    *result = (tune_result){0};
    if (span->begins_signal) {
        front->next = NEXT_ACQUIRE;
        acquisition_recall(front->search, NAN);
    }
    if (front->converter->takes_symbols) {
        tune_to_bare_symbols(front);
    } else if (front->next == NEXT_ACQUIRE) {
        acquisition_result finding;
        acquisition_step(front->search, span, result, &finding);
        if (!result->ready)
            return QCRX_OK;
        tune_to_finding(front, &finding);
    }
    down_converter_shift(front->converter, mixer_pivot(front));
    down_converter_correct(front->converter, &front->next_correction);
    if (front->next != NEXT_ADJUST)
        restart_numbering(front, span->first_sample + result->n_dropped);
    front->next = NEXT_NOTHING;
    down_converter_cut(front->converter, block_filter_cut(front->converter), result);
    return QCRX_OK;
}

void front_end_filter(const front_end *front, void *scratch, waveform_block *block)
{
    block_filter_run(scratch, front->converter, front->pool, (filtered_block *)block);
}

static void time_symbols(front_end *front, filtered_block *block, bool locked)
{
    if (correction_follow(&front->next_correction, &front->watch, &block->statistics))
        front->next = NEXT_ADJUST;
    if (locked && !front->is_clock_excused && symbol_clock_is_slipping(&front->clock))
        front->next = NEXT_ACQUIRE;

    tone_guard_retime(front->tones, block);
    const look_ahead look = locked ? LOOK_NEAR : LOOK_FAR;
    symbol_offset offsets[CLOCK_MAX_SEGMENTS];
    const size_t n_timed =
        symbol_clock_advance(&front->clock, block->timing, block->n_periods / SEGMENT_PERIODS,
                             block->base.span.ends_run ? LOOK_NOWHERE : look, offsets);
    symbol_store_time(front->store, offsets, n_timed);
}

symbol_window front_end_advance(front_end *front, waveform_block *block, bool locked)
{
    filtered_block *filtered = (filtered_block *)block;
    period_pool_keep(front->pool, filtered->pages, filtered->n_pages);
    filtered->n_pages = 0;
    symbol_store_append(front->store, filtered->pages, filtered->n_periods);
    front->n_periods += filtered->n_periods;
    if (!front->converter->takes_symbols)
        time_symbols(front, filtered, locked);
    if (block->span.ends_run && front->next != NEXT_ACQUIRE)
        front->next = NEXT_RESUME;

    const channel_tuning *channel = &front->converter->channel;
    const symbol_window window = {.store = front->store,
                                  .end = symbol_store_end(front->store),
                                  .frequency_range = front->frequency_range,
                                  .symbol_periods = channel->samples_per_symbol / (2 * channel->step),
                                  .is_strong = front->coherence > STRONG_COHERENCE,
                                  .is_new = front->numbering_is_new,
                                  .is_finished = block->span.ends_run};
    front->numbering_is_new = false;
    return window;
}

void front_end_read(front_end *front, bool is_searching, uint64_t first, size_t n_symbols,
                    float complex *symbols)
{
    tone_guard_read(front->tones, front->store, front->first_needed, is_searching, first, n_symbols, symbols);
}

static void sample_without_tones(const void *source, double instant, size_t count, float complex *values)
{
    const front_end *front = source;
    tone_guard_sample(front->tones, front->store, instant, count, values);
}

symbol_sampler front_end_sampler(const front_end *front)
{
    return (symbol_sampler){sample_without_tones, front, front->converter->takes_symbols};
}

void front_end_release(front_end *front, uint64_t first_needed)
{
    front->first_needed = first_needed;
    symbol_store_release(front->store, first_needed);
}

void front_end_start_model(const front_end *front, carrier_model *carrier)
{
    carrier_model_start(carrier, front_end_symbol_rate_hz(front));
    carrier_model_expect(carrier, front->surest_time, front->drift, front->drift_error);
}

void front_end_follow(front_end *front, carrier_model *carrier)
{
    const channel_tuning *channel = &front->converter->channel;
    const double carrier_cycles =
        carrier->frequency + carrier_model_drift(carrier) * ((double)front->n_periods - carrier->time);
    if (front->converter->takes_symbols ||
        fabs(carrier_cycles) < OFFSET_PER_ROOT_ROLLOFF * sqrt(channel->rolloff))
        return;
    const double outputs_per_symbol = channel->samples_per_symbol / channel->step;
    const double moved = down_converter_plan_shift(front->converter, carrier_cycles / outputs_per_symbol);
    symbol_store_turn(front->store, -2 * moved);
    acquisition_recall(front->search, down_converter_frequency(front->converter) + moved / channel->step);
    front->next = front->next == NEXT_NOTHING ? NEXT_ADJUST : front->next;
    carrier->frequency -= moved * outputs_per_symbol;
    front->drift = carrier_model_drift(carrier); /* For after a gap. */
    front->drift_error = carrier_model_drift_error(carrier, carrier->time);
    front->surest_time = 0;
}

double front_end_carrier_hz(const front_end *front, double carrier_cycles)
{
    const down_converter_setting setting = down_converter_current_setting(front->converter);
    return setting.mixer_hz + carrier_cycles * setting.symbol_rate_hz;
}

static double sample_at(const front_end *front, double periods)
{
    return down_converter_sample_at(front->converter, block_filter_output_at(front->converter, periods));
}

uint64_t front_end_sample_at(const front_end *front, double instant)
{
    return (uint64_t)fmax(rint(sample_at(front, instant)), 0);
}

uint64_t front_end_sample_of(const front_end *front, uint64_t symbol)
{
    return front_end_sample_at(front, symbol_store_instant(front->store, symbol));
}

bool front_end_is_past_acquisition(const front_end *front)
{
    return front->converter->takes_symbols ||
           sample_at(front, (double)symbol_store_timed_periods(front->store)) >
               (double)front->acquisition_end;
}

void front_end_excuse_clock(front_end *front, bool is_excused)
{
    front->is_clock_excused = is_excused;
}

void front_end_give_up(front_end *front, bool had_lock)
{
    if (!had_lock)
        acquisition_reject(front->search);
    front->next = front->converter->takes_symbols ? front->next : NEXT_ACQUIRE;
}

void front_end_report(const front_end *front, track_result *result)
{
    const down_converter_setting setting = down_converter_current_setting(front->converter);
    result->retune = front->next != NEXT_NOTHING;
    result->symbol_rate_hz = setting.symbol_rate_hz;
    result->rolloff = front->coherence == 0 && front->converter->options.rolloff == 0 ? NAN : setting.rolloff;
    result->frontend = setting.frontend;
}
