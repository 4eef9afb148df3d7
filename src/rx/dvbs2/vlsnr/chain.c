#include "rx/dvbs2/vlsnr/chain.h"

#include "base/error.h"
#include "rx/dvbs2/sync/emission.h"
#include "rx/dvbs2/vlsnr/grid_detector.h"

enum { ENOUGH_PLAIN_FRAMES = 3, FINDER_BLOCKS = 2 };

static const float EXPECTED_SCORE = 20; /* Noise: once in 10^6 readings. Missed at -9.9 dB: the same. */
static const double FAINT_ESN0 = 0.45; /* -3.5 dB. No other frame decodes, and one PLHEADER in 1,000 fails. */
static const double LEAST_RANGE = 5e-4, WIDEST_RANGE = 0.012; /* Cycles a symbol. */
static const double CLOCK_ERROR = 1;                          /* Periods. */

static bool find_for_acquisition(void *context, const symbol_sampler *sampler, size_t n_periods,
                                 double *frequency)
{
    vlsnr_chain *chain = context;
    for (size_t done = 0; done < n_periods; done += VLSNR_DETECTOR_PERIODS) {
        vlsnr_sighting found;
        if (vlsnr_detect(chain->detector, sampler, (double)done,
                         MIN(n_periods - done, VLSNR_DETECTOR_PERIODS), &found)) {
            *frequency = found.frequency;
            chain->ration = (search_ration){0};
            return true;
        }
    }
    return false;
}

preamble_finder vlsnr_chain_finder(vlsnr_chain *chain)
{
    return (preamble_finder){find_for_acquisition, chain, FINDER_BLOCKS * VLSNR_DETECTOR_PERIODS,
                             VLSNR_DETECTOR_REACH};
}

qcrx_status vlsnr_chain_open(vlsnr_chain *chain, front_end *front, gold_scout *scout)
{
    chain->front = front;
    chain->scout = scout;
    vlsnr_reader_init(&chain->reader);
    chain->detector = vlsnr_detector_create(front_end_ffts(front), &chain->reader);
    return chain->detector ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

void vlsnr_chain_close(vlsnr_chain *chain)
{
    vlsnr_detector_destroy(chain->detector);
}

static void start_clock(vlsnr_chain *chain, const symbol_window *window)
{
    chain->clock = frame_clock_start(window->symbol_periods, front_end_sampler(chain->front).holds_symbols);
}

void vlsnr_chain_restart(vlsnr_chain *chain, const symbol_window *window)
{
    chain->header = (vlsnr_sighting){0};
    chain->is_faint = false;
    chain->searched = chain->longest_stride = 0;
    start_clock(chain, window);
}

void vlsnr_chain_forget(vlsnr_chain *chain)
{
    memset(chain->n_plain, 0, sizeof chain->n_plain);
}

static double timed_periods(const vlsnr_pass *run)
{
    return (double)symbol_store_timed_periods(run->window->store);
}

static double instant_of(const vlsnr_pass *run, uint64_t place)
{
    return place < run->window->end ? symbol_store_instant(run->window->store, place) : timed_periods(run);
}

/* The carrier model's time for the middle of a header. */
static double time_of(const vlsnr_pass *run, const vlsnr_sighting *header)
{
    return (double)symbol_store_symbol_at(run->window->store, header->instant) + VLSNR_HEADER_SYMBOLS / 2.0;
}

static size_t body_symbols(const vlsnr_sighting *header)
{
    return dvbs2_mode_of_vlsnr(header->row).n_symbols - DVBS2_HEADER_SYMBOLS;
}

static double instant_in_frame(const vlsnr_chain *chain, size_t symbol)
{
    return frame_clock_instant(&chain->clock, &chain->header, (double)symbol);
}

uint64_t vlsnr_chain_body_place(const vlsnr_pass *run)
{
    return symbol_store_symbol_at(run->window->store, instant_in_frame(run->chain, 0));
}

uint64_t vlsnr_chain_end_place(const vlsnr_pass *run)
{
    const vlsnr_chain *chain = run->chain;
    return symbol_store_symbol_at(run->window->store, instant_in_frame(chain, body_symbols(&chain->header)));
}

/* What the model has from later PLHEADERs is far rougher, and it cannot go back in time. */
static void learn_carrier(const vlsnr_pass *run, const vlsnr_sighting *header)
{
    const double time = time_of(run, header);
    if (run->carrier->has_measurement && time < run->carrier->time)
        front_end_start_model(run->chain->front, run->carrier);
    carrier_model_update(run->carrier, time, vlsnr_frequency(header));
}

static void stand_at(vlsnr_chain *chain, const vlsnr_sighting *header)
{
    chain->header = *header;
    chain->searched = header->instant + VLSNR_HEADER_SYMBOLS;
    chain->searched_on_grid = floor(header->instant) + (double)body_symbols(header);
    chain->ration = (search_ration){0};
    if (header->score >= EXPECTED_SCORE)
        chain->is_faint = vlsnr_esn0(header) < FAINT_ESN0;
}

/* For a header that other frames may have come before. If it is out of step, the rate may have changed. */
static void resume_at(const vlsnr_pass *run, const vlsnr_sighting *header)
{
    vlsnr_chain *chain = run->chain;
    const double distance = (header->instant - chain->header.instant) / chain->clock.step;
    const double n_symbols = FRAME_GRID_SYMBOLS * rint(distance / FRAME_GRID_SYMBOLS);
    const bool has_earlier = chain->header.row && n_symbols > 0;
    const double error = has_earlier ? frame_clock_error(&chain->clock, &chain->header, n_symbols) : 0;
    chain->is_in_step = has_earlier && fabs(distance - n_symbols) < error;
    if (chain->is_in_step && error < FRAME_GRID_SYMBOLS / 2.0) {
        chain->longest_stride = fmax(chain->longest_stride, header->instant - chain->header.instant);
        frame_clock_link(&chain->clock, &chain->header, header, n_symbols);
    } else {
        start_clock(chain, run->window);
    }
    learn_carrier(run, header);
    stand_at(chain, header);
}

/* At the frequency that the model gives for `time`. */
static vlsnr_sighting read_near(const vlsnr_pass *run, vlsnr_sighting guess, double instant_range,
                                double time)
{
    const carrier_estimate carrier = carrier_model_at(run->carrier, time);
    const symbol_sampler sampler = front_end_sampler(run->chain->front);
    guess.frequency = carrier.frequency;
    return vlsnr_read(&run->chain->reader, &sampler, guess, instant_range,
                      fmin(fmax(carrier.frequency_error, LEAST_RANGE), WIDEST_RANGE));
}

bool vlsnr_chain_suspects(const vlsnr_chain *chain, const dvbs2_mode *mode)
{
    return chain->n_plain[mode->pls] < ENOUGH_PLAIN_FRAMES &&
           (mode->n_symbols == DVBS2_MAX_FRAME_SYMBOLS || mode->n_symbols == DVBS2_VLSNR_SET_2_SYMBOLS);
}

/* The latest mode of that length, or else the first. */
static const vlsnr_row *likeliest_row(const vlsnr_chain *chain, size_t n_symbols)
{
    const vlsnr_row *row = chain->header.row;
    for (size_t i = 0; !row || dvbs2_mode_of_vlsnr(row).n_symbols != n_symbols; i++)
        row = &vlsnr_rows[i];
    return row;
}

bool vlsnr_chain_look_behind(const vlsnr_pass *run, uint64_t place, const dvbs2_mode *mode, bool inverted)
{
    vlsnr_chain *chain = run->chain;
    vlsnr_sighting guess = {.instant = instant_of(run, place + DVBS2_HEADER_SYMBOLS), .inverted = inverted};
    const vlsnr_sighting header = read_near(run, guess, CLOCK_ERROR, (double)place);
    if (header.score >= 2 * EXPECTED_SCORE) {
        chain->n_plain[mode->pls] = 0;
        resume_at(run, &header);
        return true;
    }
    if (mode->kind != DVBS2_VLSNR) {
        chain->n_plain[mode->pls]++;
        return false;
    }
    /* Only its header may be damaged. If not, the frame fails, and is counted. */
    guess.frequency = carrier_model_at(run->carrier, (double)place).frequency;
    guess.row = likeliest_row(chain, mode->n_symbols);
    guess.score = EXPECTED_SCORE / 2;
    stand_at(chain, &guess);
    return true;
}

typedef enum { GRID_FINDS, GRID_WAITS, GRID_FAILS } grid_outcome;

/* A header that is no later than others have been is probably on the grid. If not, samples may have been
 * lost, and the full search goes back for it. */
static grid_outcome search_grid(const vlsnr_pass *run, const symbol_sampler *sampler, double end)
{
    vlsnr_chain *chain = run->chain;
    while (chain->searched_on_grid < chain->header.instant + chain->longest_stride + FRAME_GRID_SYMBOLS) {
        const double first = chain->searched_on_grid;
        if (first + VLSNR_DETECTOR_PERIODS > end)
            return GRID_WAITS;
        chain->searched_on_grid += VLSNR_DETECTOR_PERIODS;
        const carrier_estimate carrier =
            carrier_model_at(run->carrier, (double)symbol_store_symbol_at(run->window->store, first));
        if (carrier.frequency_error > GRID_FREQUENCY_RANGE) {
            chain->longest_stride = 0;
            break;
        }
        const frame_grid grid = {&chain->header, &chain->clock, carrier.frequency};
        vlsnr_sighting header;
        if (vlsnr_detect_on_grid(&chain->reader, sampler, grid, first, &header)) {
            resume_at(run, &header);
            return GRID_FINDS;
        }
    }
    return GRID_FAILS;
}

bool vlsnr_chain_search(const vlsnr_pass *run, vlsnr_search stretch)
{
    vlsnr_chain *chain = run->chain;
    if (stretch.end <= stretch.first)
        return false;
    const symbol_sampler sampler = front_end_sampler(run->chain->front);
    const double end =
        fmin(instant_of(run, stretch.end),
             timed_periods(run) - (stretch.is_last ? VLSNR_HEADER_SYMBOLS : VLSNR_DETECTOR_REACH));
    const grid_outcome on_grid = stretch.is_faint ? search_grid(run, &sampler, end) : GRID_FAILS;
    if (on_grid == GRID_FINDS || (on_grid == GRID_WAITS && !stretch.is_last))
        return on_grid == GRID_FINDS;
    chain->searched = ceil(fmax(chain->searched, instant_of(run, stretch.first)));
    while (chain->searched + (stretch.is_last ? 1 : VLSNR_DETECTOR_PERIODS) <= end) {
        const double first = chain->searched, n_periods = fmin(floor(end - first), VLSNR_DETECTOR_PERIODS);
        chain->searched += n_periods;
        search_ration_earn(&chain->ration, n_periods);
        vlsnr_sighting header;
        if ((stretch.is_faint || search_ration_spend(&chain->ration, VLSNR_DETECTOR_PERIODS, true)) &&
            vlsnr_detect(chain->detector, &sampler, first, (size_t)n_periods, &header)) {
            resume_at(run, &header);
            return true;
        }
    }
    return false;
}

static void follow_pilots(const vlsnr_pass *run, const symbol_sampler *sampler)
{
    vlsnr_chain *chain = run->chain;
    frame_clock_follow_pilots(&chain->clock, sampler, &chain->header, carrier_model_drift(run->carrier),
                              gold_scout_scrambling(chain->scout));
}

/* Under the wrong code the pilots gave no timing, so they are followed again if the code changes. */
static void show_scout(const vlsnr_pass *run, const symbol_sampler *sampler, const dvbs2_mode *mode)
{
    const vlsnr_chain *chain = run->chain;
    const uint32_t code = gold_scout_choice(chain->scout).code;
    const uint64_t place = MAX(vlsnr_chain_body_place(run), DVBS2_HEADER_SYMBOLS) - DVBS2_HEADER_SYMBOLS;
    const own_timing timing = {sampler, instant_in_frame(chain, 0), chain->clock.step,
                               frame_clock_error(&chain->clock, &chain->header, (double)mode->n_symbols)};
    gold_scout_examine(
        chain->scout, chain->front,
        &(sighted_frame){place, mode, chain->header.frequency, chain->header.inverted, &timing});
    if (gold_scout_choice(chain->scout).code != code)
        follow_pilots(run, sampler);
}

/* Its symbols are those of the body. */
static void emit_frame(const vlsnr_pass *run, const frame_emitter *frames, const dvbs2_mode *mode)
{
    const vlsnr_chain *chain = run->chain;
    const size_t n_symbols = body_symbols(&chain->header);
    const double instant = instant_in_frame(chain, 0);
    const double middle = (double)vlsnr_chain_body_place(run) + (double)n_symbols / 2;
    dvbs2_frame *frame = dvbs2_take_frame(frames, chain->front, run->carrier, middle, chain->header.inverted);
    frame->base.first_sample = front_end_sample_at(chain->front, instant - DVBS2_HEADER_SYMBOLS);
    frame->base.stays_on_host = true;
    frame->mode = *mode;
    frame->gold = gold_scout_choice(chain->scout);
    frame->has_next_header = false;
    symbol_store_lend_along(run->window->store, instant, chain->clock.step, n_symbols, &frame->timing);
    frames->emit(frames->context, &frame->base);
}

vlsnr_step vlsnr_chain_follow(const vlsnr_pass *run, const frame_emitter *frames)
{
    vlsnr_chain *chain = run->chain;
    const dvbs2_mode mode = dvbs2_mode_of_vlsnr(chain->header.row);
    const double length = (double)mode.n_symbols;
    const double needed = chain->header.instant + length * chain->clock.step +
                          frame_clock_error(&chain->clock, &chain->header, length) + VLSNR_DETECTOR_REACH;
    if (needed > timed_periods(run) && !run->window->is_finished)
        return VLSNR_WAITS;
    const symbol_sampler sampler = front_end_sampler(run->chain->front);
    follow_pilots(run, &sampler);
    vlsnr_sighting next = chain->header;
    next.instant += length * chain->clock.step;
    next = read_near(run, next, frame_clock_error(&chain->clock, &chain->header, length),
                     time_of(run, &chain->header) + length);
    const bool is_linked = next.score >= EXPECTED_SCORE;
    if (is_linked) {
        frame_clock_link(&chain->clock, &chain->header, &next, length);
        learn_carrier(run, &next);
    }
    if (instant_in_frame(chain, body_symbols(&chain->header)) > timed_periods(run) + 0.25)
        return VLSNR_WAITS; /* The run ends within it. */
    show_scout(run, &sampler, &mode);
    if (mode.kind == DVBS2_DATA)
        emit_frame(run, frames, &mode);
    if (is_linked)
        stand_at(chain, &next);
    return is_linked ? VLSNR_LINKED : VLSNR_UNLINKED;
}
