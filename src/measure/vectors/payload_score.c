#include "measure/vectors/payload_score.h"

#include <string.h>

#include "base/arith.h"
#include "measure/link/noisy_frames.h"

enum { MAX_LOSS_BYTES = 4 << 20 }; /* How far ahead a packet is looked for. */

uint64_t payload_bit_errors(const payload_score *score, size_t offset, const uint8_t *bytes, size_t n_bytes)
{
    if (offset >= score->n_expected_bytes)
        return 0;
    return count_bit_errors(bytes, score->expected + offset, MIN(n_bytes, score->n_expected_bytes - offset));
}

/* What was received since the last match stood for the expected bytes up to `offset`. */
static void settle_up_to(payload_score *score, size_t offset)
{
    const size_t n_due = offset - score->matched_end, n_come = score->n_unmatched_bytes;
    score->n_bit_errors += 8 * (uint64_t)(MAX(n_due, n_come) - MIN(n_due, n_come));
    score->matched_end = offset;
    score->n_unmatched_bytes = 0;
}

static const uint8_t *find(const payload_score *score, size_t from, size_t n_searched, const uint8_t *packet,
                           size_t n_bytes)
{
    if (from >= score->n_expected_bytes)
        return NULL;
    return memmem(score->expected + from, MIN(n_searched, score->n_expected_bytes - from), packet, n_bytes);
}

/* Greedy alignment: a packet is looked for where it is due, and then anywhere ahead of the last match. One
 * that is found nowhere is compared with the bytes that were due. */
void payload_score_add(payload_score *score, const uint8_t *packet, size_t n_bytes)
{
    const size_t in_turn = score->matched_end + score->n_unmatched_bytes;
    const uint8_t *match = find(score, in_turn, n_bytes, packet, n_bytes);
    if (!match)
        match = find(score, score->matched_end, MAX_LOSS_BYTES, packet, n_bytes);
    if (match) {
        settle_up_to(score, (size_t)(match - score->expected));
        score->matched_end += n_bytes;
    } else {
        score->n_bit_errors += payload_bit_errors(score, in_turn, packet, n_bytes);
        score->n_unmatched_bytes += n_bytes;
    }
}

uint64_t payload_score_finish(payload_score *score)
{
    settle_up_to(score, score->n_expected_bytes);
    return score->n_bit_errors;
}
