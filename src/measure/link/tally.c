#include "measure/link/tally.h"

#include "base/arith.h"

bool frame_is_error(const frame_outcome *outcome)
{
    return outcome->n_bit_errors > 0 || outcome->is_dropped;
}

void tally_add(error_tally *tally, const frame_outcome *outcome)
{
    const bool wrong = frame_is_error(outcome);
    tally->n_frames++;
    tally->n_frame_errors += wrong;
    tally->n_bit_errors += outcome->n_bit_errors;
    tally->bit_errors_squared += (double)outcome->n_bit_errors * outcome->n_bit_errors;
    tally->n_undetected += wrong && outcome->result.parity_ok;
    tally->n_iterations += outcome->result.n_iterations;
    tally->n_retransmissions += outcome->n_retransmissions;
    if (!wrong && outcome->n_retransmissions > 0)
        tally->n_rescued[outcome->n_retransmissions - 1]++;
}

void tally_merge(error_tally *sum, const error_tally *part)
{
    sum->n_frames += part->n_frames;
    sum->n_frame_errors += part->n_frame_errors;
    sum->n_bit_errors += part->n_bit_errors;
    sum->bit_errors_squared += part->bit_errors_squared;
    sum->n_undetected += part->n_undetected;
    sum->n_iterations += part->n_iterations;
    sum->n_retransmissions += part->n_retransmissions;
    for (size_t i = 0; i < COUNT_OF(sum->n_rescued); i++)
        sum->n_rescued[i] += part->n_rescued[i];
}

uint64_t tally_errors_after(const error_tally *tally, uint32_t n_transmissions)
{
    uint64_t n_errors = tally->n_frame_errors;
    for (size_t i = n_transmissions - 1; i < COUNT_OF(tally->n_rescued); i++)
        n_errors += tally->n_rescued[i];
    return n_errors;
}

double tally_mean_transmissions(const error_tally *tally)
{
    return 1 + (double)tally->n_retransmissions / (double)tally->n_frames;
}

double tally_bits_per_symbol(const error_tally *tally, uint32_t n_message_bits, uint32_t n_symbols)
{
    const double good_bits = (double)(tally->n_frames - tally->n_frame_errors) * n_message_bits;
    return good_bits / ((double)(tally->n_frames + tally->n_retransmissions) * n_symbols);
}
