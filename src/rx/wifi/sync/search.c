/*     for each L-STF candidate of any subchannel, from the strongest down, unless a header explains it:
 *         time its L-LTF, and read its preamble
 *         read the other subchannels at that time, and note which hold copies
 *         for each width, from the widest down:
 *             add the copies in a part of that width, and read the header
 *             stop if the header is of that width */
#include "rx/wifi/sync/search.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "rx/wifi/sync/probes.h"
#include "rx/wifi/sync/sig_reader.h"

enum {
    SEARCH_BEFORE = WIFI_PADDING_BEFORE - STF_READS_BEFORE,
    SEARCH_AFTER = WIFI_BORDER_SAMPLES + PREAMBLE_SEARCH_SAMPLES,
    MAX_SEARCHED = SEARCH_BEFORE + WIFI_BLOCK_SAMPLES + 2 + SEARCH_AFTER,
};

_Static_assert(SEARCH_AFTER + STF_PERIOD + PREAMBLE_SEARCH_SAMPLES + WIFI_L_SIG_START +
                       SIG_SYMBOLS * WIFI_SYMBOL <=
                   WIFI_PADDING_AFTER,
               "a header must lie within the padding");

static const float LEAST_LIKENESS = 0.25f; /* Copies at 0 dB have 0.5, and noise a deviation of 0.06. */
static const float MAX_LEAK = 0.003f; /* A copy with less of the power is an image, made by some filter. */

typedef struct {
    stf_candidate stf;
    size_t subchannel;
} candidate;

/* What all subchannels show at one candidate's time. */
typedef struct {
    size_t subchannel;
    preamble_timing timing;
    preamble preambles[WIFI_MAX_SUBCHANNELS];
    subchannel_set copies, leaks;
} sighting;

struct wifi_search {
    const wifi_channel *channel;
    stf_detector *detector;
    preamble_reader *reader;
    stf_candidate *found;
    candidate *candidates;
    sighting seen;
};

size_t wifi_max_headers(const wifi_channel *channel)
{
    return channel->n_subchannels * stf_max_candidates(MAX_SEARCHED) + MAX_SEARCHED / DSSS_PROBE_SPACING + 2;
}

wifi_search *wifi_search_create(const wifi_channel *channel, const fft_bank *ffts)
{
    wifi_search *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->channel = channel;
    self->detector = stf_detector_create(MAX_SEARCHED);
    self->reader = preamble_reader_create(ffts);
    self->found = malloc(stf_max_candidates(MAX_SEARCHED) * sizeof *self->found);
    self->candidates = malloc(wifi_max_headers(channel) * sizeof *self->candidates);
    if (self->detector && self->reader && self->found && self->candidates)
        return self;
    wifi_search_destroy(self);
    return NULL;
}

void wifi_search_destroy(wifi_search *self)
{
    if (!self)
        return;
    stf_detector_destroy(self->detector);
    preamble_reader_destroy(self->reader);
    free(self->found);
    free(self->candidates);
    free(self);
}

static int strongest_first(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    if (a->stf.strength != b->stf.strength)
        return a->stf.strength > b->stf.strength ? -1 : 1;
    return a->stf.start != b->stf.start ? (int)(a->stf.start - b->stf.start)
                                        : (int)a->subchannel - (int)b->subchannel;
}

static size_t list_candidates(wifi_search *self, const subchannel_block *block)
{
    size_t count = 0;
    for (size_t subchannel = 0; subchannel < self->channel->n_subchannels; subchannel++) {
        const size_t n_found = stf_detect(self->detector, block->samples[subchannel] - SEARCH_BEFORE,
                                          SEARCH_BEFORE + block->n_samples + SEARCH_AFTER, self->found);
        for (size_t i = 0; i < n_found; i++) {
            self->found[i].start -= SEARCH_BEFORE;
            self->candidates[count++] = (candidate){self->found[i], subchannel};
        }
    }
    qsort(self->candidates, count, sizeof *self->candidates, strongest_first);
    return count;
}

static bool is_explained(const candidate *stf, const subchannel_block *block, const wifi_header *headers,
                         size_t n_headers)
{
    const double start = (double)(block->first + stf->stf.start);
    for (const wifi_header *header = headers; header < headers + n_headers; header++)
        if (header->kind != WIFI_KIND_BAD_CRC && has_subchannel(header->subchannels, stf->subchannel) &&
            fabs(header->start - start) <= PREAMBLE_SEARCH_SAMPLES)
            return true;
    return false;
}

static void find_copies(wifi_search *self, const subchannel_block *block)
{
    sighting *seen = &self->seen;
    const preamble *own = &seen->preambles[seen->subchannel];
    seen->copies = 1u << seen->subchannel;
    seen->leaks = 0;
    for (size_t i = 0; i < self->channel->n_subchannels; i++) {
        if (i == seen->subchannel)
            continue;
        preamble_timing timing = seen->timing;
        timing.frequency +=
            (block->mixer_error_hz[i] - block->mixer_error_hz[seen->subchannel]) / WIFI_BASE_RATE_HZ;
        preamble *other = &seen->preambles[i];
        preamble_read(self->reader, block->samples[i], &timing, other);
        if (sig_symbols_likeness(&own->sig, &other->sig) > LEAST_LIKENESS)
            *(other->power < MAX_LEAK * own->power ? &seen->leaks : &seen->copies) |= 1u << i;
    }
}

static float power_in(const sighting *seen, subchannel_set subchannels)
{
    float power = 0;
    for (size_t i = 0; i < WIFI_MAX_SUBCHANNELS; i++)
        power += has_subchannel(subchannels & seen->copies, i) ? seen->preambles[i].power : 0;
    return power;
}

/* Of those of this width that hold the candidate. NULL if none does. */
static const channel_part *likeliest_part(const wifi_search *self, wifi_width width)
{
    const sighting *seen = &self->seen;
    const channel_part *parts = self->channel->parts, *best = NULL;
    for (const channel_part *part = parts; part < parts + self->channel->n_parts; part++)
        if (part->width == width && has_subchannel(part->subchannels, seen->subchannel) &&
            (!best || power_in(seen, part->subchannels) > power_in(seen, best->subchannels)))
            best = part;
    return best;
}

static sig_reading read_copies(const sighting *seen, subchannel_set copies)
{
    sig_symbols sum = {0};
    for (size_t i = 0; i < WIFI_MAX_SUBCHANNELS; i++)
        if (has_subchannel(copies, i))
            add_sig_symbols(&sum, &seen->preambles[i].sig);
    return read_sig_fields(&sum);
}

/* Two narrow frames that start together may look like copies, so a sum is believed only if its header is as
 * wide. A legacy header never is: each copy of a duplicate is a frame of its own. */
static sig_reading read_header(const wifi_search *self)
{
    sig_reading reading = {.kind = WIFI_KIND_BAD_CRC};
    subchannel_set added = 0;
    for (int width = (int)self->channel->width; width >= WIFI_20_MHZ; width--) {
        const channel_part *part = likeliest_part(self, (wifi_width)width);
        if (!part)
            continue;
        if (added != (part->subchannels & self->seen.copies)) {
            added = part->subchannels & self->seen.copies;
            reading = read_copies(&self->seen, added);
        }
        if (reading.kind == WIFI_KIND_RECEIVABLE ? (int)reading.ppdu.width >= width
                                                 : reading.kind != WIFI_KIND_BAD_CRC)
            break;
    }
    return reading;
}

/* By L-SIG's parity and by a CRC. */
static bool is_checked_twice(const sig_reading *reading)
{
    return reading->kind != WIFI_KIND_BAD_CRC && reading->kind != WIFI_KIND_GREENFIELD &&
           reading->kind != WIFI_KIND_EXTENDED_RANGE && reading->ppdu.format != WIFI_LEGACY;
}

static wifi_header describe(const wifi_search *self, const subchannel_block *block,
                            const sig_reading *reading)
{
    const sighting *seen = &self->seen;
    const bool is_readable = reading->kind == WIFI_KIND_RECEIVABLE;
    const channel_part *part = is_readable ? likeliest_part(self, reading->ppdu.width) : NULL;
    const subchannel_set covered = part ? part->subchannels : seen->copies;
    return (wifi_header){
        .kind = is_readable && !part ? WIFI_KIND_TOO_WIDE : reading->kind,
        .ppdu = reading->ppdu,
        .start = (double)(block->first + seen->timing.start) + seen->timing.fraction,
        .subchannels = covered | seen->leaks,
        .offset_hz = (part ? part : &self->channel->parts[seen->subchannel])->offset_hz,
        .cfo_hz = (seen->timing.frequency + reading->frequency) * WIFI_BASE_RATE_HZ -
                  block->mixer_error_hz[seen->subchannel],
        .power = power_in(seen, covered),
        .is_doubtful = !seen->preambles[seen->subchannel].is_certain && !is_checked_twice(reading),
        .level = block->level,
    };
}

static bool sight(wifi_search *self, const subchannel_block *block, const candidate *stf, long earliest)
{
    sighting *seen = &self->seen;
    const float complex *samples = block->samples[stf->subchannel];
    seen->subchannel = stf->subchannel;
    if (!preamble_time(self->reader, samples, &stf->stf, &seen->timing) || seen->timing.start < earliest ||
        seen->timing.start >= (long)block->n_samples + WIFI_BORDER_SAMPLES)
        return false;
    preamble_read(self->reader, samples, &seen->timing, &seen->preambles[stf->subchannel]);
    return seen->preambles[stf->subchannel].is_plausible;
}

static wifi_header unread_header(const subchannel_block *block, wifi_kind kind, long start)
{
    return (wifi_header){.kind = kind, .start = (double)(block->first + start), .level = block->level};
}

/* Probes lie on one grid for all blocks. */
static size_t probe_for_dsss(const wifi_search *self, const subchannel_block *block, wifi_header *headers)
{
    size_t n_found = 0;
    for (size_t start = round_up((size_t)block->first, DSSS_PROBE_SPACING) - (size_t)block->first;
         start < block->n_samples; start += DSSS_PROBE_SPACING) {
        bool is_found = false;
        for (size_t i = 0; i < self->channel->n_subchannels && !is_found; i++)
            is_found = looks_like_dsss(block->samples[i] + start);
        if (is_found)
            headers[n_found++] = unread_header(block, WIFI_KIND_DSSS, (long)start);
    }
    return n_found;
}

static bool starts_inside_frame(const wifi_search *self, const subchannel_block *block, size_t n_candidates)
{
    long n_before = (long)block->n_samples; /* Any L-STF. */
    for (size_t i = 0; i < n_candidates; i++)
        n_before = MAX(MIN(n_before, self->candidates[i].stf.start), 0);
    for (size_t i = 0; i < self->channel->n_subchannels; i++)
        if (starts_inside_ofdm(block->samples[i], (size_t)n_before))
            return true;
    return false;
}

size_t wifi_search_block(wifi_search *self, const subchannel_block *block, bool begins_run,
                         wifi_header *headers)
{
    const long earliest = begins_run ? -WIFI_L_LTF_START : -WIFI_BORDER_SAMPLES;
    const size_t n_candidates = list_candidates(self, block);
    size_t n_headers = 0;
    for (const candidate *stf = self->candidates; stf < self->candidates + n_candidates; stf++) {
        if (is_explained(stf, block, headers, n_headers) || !sight(self, block, stf, earliest))
            continue;
        find_copies(self, block);
        const sig_reading reading = read_header(self);
        headers[n_headers] = describe(self, block, &reading);
        n_headers += reading.kind == WIFI_KIND_RECEIVABLE || !headers[n_headers].is_doubtful;
    }
    if (begins_run && starts_inside_frame(self, block, n_candidates))
        headers[n_headers++] = unread_header(block, WIFI_KIND_BAD_CRC, -WIFI_L_SIG_END);
    return n_headers + probe_for_dsss(self, block, headers + n_headers);
}
