#include "rx/dvbs2/sync/header_reading.h"

#include "base/arith.h"

/* A header of its neighbour's mode is one hypothesis in place of e^5.5, and so needs that much less. */
static const float SAME_MODE_CREDIT = 4.5f;
static const double READING_RANGE = 0.003; /* An error in frequency that costs a header 1 dB. */

received_header interpolate_header(const pass *run, uint64_t place)
{
    received_header header;
    front_end_read(run->sync->front, false, place, DVBS2_HEADER_SYMBOLS, header.symbols);
    return header;
}

/* Reads a header at `frequency`, and searches round that if the drift leaves it in doubt by `range`. */
static header_match read_within(const pass *run, const received_header *header, double frequency,
                                double range, bool inverted)
{
    const header_detector *detector = &run->sync->detector;
    const header_match match = header_read(detector, header->symbols, frequency, inverted);
    header_match found;
    const bool is_found = range > READING_RANGE &&
                          header_search(detector, header->symbols, 1, frequency, fmin(range, STEP_RANGE),
                                        MAX(CANDIDATE_SCORE, match.score), &found) == 0;
    return is_found && found.inverted == inverted ? found : match;
}

header_match read_header_beside(const pass *run, const placed_header *known, uint64_t place)
{
    const carrier_model *carrier = &run->sync->carrier;
    const double distance = (double)place - (double)known->place;
    const received_header header = interpolate_header(run, place);
    return read_within(run, &header, known->match.frequency + carrier_model_drift(carrier) * distance,
                       carrier_model_drift_error(carrier, (double)place) * fabs(distance),
                       known->match.inverted);
}

header_match read_header_at(const pass *run, uint64_t place, received_header *header)
{
    const frame_sync *sync = run->sync;
    *header = interpolate_header(run, place);
    const carrier_estimate carrier = carrier_model_at(&sync->carrier, (double)place);
    return read_within(run, header, carrier.frequency, carrier.frequency_error, sync->inverted);
}

header_match read_header_past_step(const pass *run, const received_header *header, header_match match)
{
    header_match clearer;
    const float least_score = MAX(SURE_SCORE, match.score / BLURRED_SCORE_RATIO);
    const bool is_found = header_search(&run->sync->detector, header->symbols, 1, match.frequency, STEP_RANGE,
                                        least_score, &clearer) == 0;
    return is_found && clearer.inverted == match.inverted ? clearer : match;
}

header_match favour_header_mode(const received_header *header, header_match match, uint8_t pls)
{
    if (match.score >= SURE_SCORE)
        return match;
    header_match same = header_read_as(header->symbols, match, pls);
    same.score = MIN(same.score + SAME_MODE_CREDIT, MAX(match.score, EARLIER_SCORE + 1));
    return same.score >= match.score ? same : match;
}

void learn_from_header(const pass *run, uint64_t place, const received_header *header,
                       const header_match *match)
{
    carrier_model *carrier = &run->sync->carrier;
    if (!carrier->has_measurement || (double)place > carrier->time)
        carrier_model_update(carrier, (double)place, header_measure(header->symbols, match));
}
