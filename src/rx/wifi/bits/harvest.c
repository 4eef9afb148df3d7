#include "rx/wifi/bits/harvest.h"

#include <string.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "rx/wifi/bits/descrambler.h"
#include "rx/wifi/bits/mpdu.h"

/* Noise passes for a delimiter under some seed once in 512 places, so about 200 times in the longest PSDU. */
enum { MAX_SEED_TRIALS = 1024 };

typedef struct {
    wifi_harvest *harvest;
    const uint8_t *scrambled;
    size_t end; /* Of the PSDU. */
    bool is_ht;
} guess;

static size_t subframe_bytes(size_t n_mpdu_bytes)
{
    return WIFI_DELIMITER_BYTES + round_up(n_mpdu_bytes, WIFI_DELIMITER_BYTES);
}

size_t wifi_max_mpdus(const wifi_ppdu *ppdu)
{
    return ppdu->is_ampdu ? ppdu->psdu_bytes / subframe_bytes(WIFI_MIN_MPDU_BYTES) + 1 : 1;
}

/* Whether one lies at `at`, and its MPDU before `end`. */
static bool read_delimiter(const guess *self, size_t at, size_t end, wifi_delimiter *delimiter)
{
    return at + WIFI_DELIMITER_BYTES <= end &&
           wifi_read_delimiter(self->harvest->clear + at, self->is_ht, delimiter) &&
           at + WIFI_DELIMITER_BYTES + delimiter->n_bytes <= end;
}

static bool starts_subframe(const guess *self, size_t at, size_t end)
{
    wifi_delimiter delimiter;
    return at + WIFI_DELIMITER_BYTES > end || read_delimiter(self, at, end, &delimiter);
}

/* Walks a stretch of an A-MPDU, and adds its good MPDUs to the list. After a bad delimiter it steps on to the
 * next good one. As noise can pass for that, it leaps a failed MPDU only if its delimiter follows or leads to
 * another. Whatever follows an EOF is padding, so nothing is lost there. */
static void walk(const guess *self, size_t at, size_t end, bool follows_eof)
{
    wifi_harvest *harvest = self->harvest;
    for (bool is_in_step = true; at + WIFI_DELIMITER_BYTES <= end;) {
        wifi_delimiter delimiter;
        if (!read_delimiter(self, at, end, &delimiter)) {
            const bool is_padding = follows_eof || (harvest->n_good > 0 && is_in_step &&
                                                    all_zero(harvest->clear + at, self->end - at));
            harvest->n_lost += is_in_step && !is_padding;
            is_in_step = false;
            at += WIFI_DELIMITER_BYTES;
            continue;
        }
        const size_t first = at + WIFI_DELIMITER_BYTES, next = at + subframe_bytes(delimiter.n_bytes);
        const bool is_good = wifi_fcs_holds(harvest->clear + first, delimiter.n_bytes);
        if (is_good)
            harvest->good[harvest->n_good++] =
                (wifi_mpdu_place){(uint32_t)first, (uint32_t)delimiter.n_bytes};
        is_in_step = is_in_step || is_good || starts_subframe(self, next, end);
        if (is_in_step) {
            harvest->n_lost += !is_good && delimiter.n_bytes > 0;
            follows_eof = delimiter.is_eof;
        }
        at = is_in_step ? next : first;
    }
}

/* Only the stretches between the MPDUs that are good already are looked at. */
static void read_aggregate(const guess *self, size_t capacity)
{
    wifi_harvest *harvest = self->harvest;
    /* Those move to the list's end, from where the new list cannot catch up with them. */
    const wifi_mpdu_place *old = harvest->good + capacity - harvest->n_good;
    memmove(harvest->good + capacity - harvest->n_good, harvest->good, harvest->n_good * sizeof *old);
    harvest->n_good = harvest->n_lost = 0;
    wifi_delimiter before = {0};
    for (size_t at = WIFI_SERVICE_BYTES;; old++) {
        const bool is_last = old == harvest->good + capacity;
        const size_t end = is_last ? self->end : old->first - WIFI_DELIMITER_BYTES;
        wifi_descramble(harvest->seed, self->scrambled, at, end, harvest->clear);
        walk(self, at, end, before.is_eof);
        if (is_last)
            return;
        read_delimiter(self, end, self->end, &before);
        at = end + subframe_bytes(old->n_bytes);
        harvest->good[harvest->n_good++] = *old;
    }
}

static void read_single(const guess *self)
{
    wifi_harvest *harvest = self->harvest;
    const size_t n_bytes = self->end - WIFI_SERVICE_BYTES;
    wifi_descramble(harvest->seed, self->scrambled, WIFI_SERVICE_BYTES, self->end, harvest->clear);
    harvest->good[0] = (wifi_mpdu_place){WIFI_SERVICE_BYTES, (uint32_t)n_bytes};
    harvest->n_good = wifi_fcs_holds(harvest->clear + WIFI_SERVICE_BYTES, n_bytes);
}

/* If SERVICE was wrong, a delimiter's signature still gives the seed. Each place is taken for one, and then
 * the delimiter's CRC and the FCS must agree. */
static bool search_for_seed(const guess *self)
{
    wifi_harvest *harvest = self->harvest;
    size_t n_trials = 0;
    for (size_t at = WIFI_SERVICE_BYTES; at + WIFI_DELIMITER_BYTES <= self->end && n_trials < MAX_SEED_TRIALS;
         at += WIFI_DELIMITER_BYTES) {
        const size_t first = at + WIFI_DELIMITER_BYTES;
        const unsigned seed = wifi_seed_for(first - 1, self->scrambled[first - 1] ^ WIFI_DELIMITER_SIGNATURE);
        wifi_delimiter delimiter;
        wifi_descramble(seed, self->scrambled, at, first, harvest->clear);
        if (seed == harvest->seed || !read_delimiter(self, at, self->end, &delimiter) ||
            delimiter.n_bytes == 0)
            continue;
        n_trials++;
        wifi_descramble(seed, self->scrambled, first, first + delimiter.n_bytes, harvest->clear);
        if (wifi_fcs_holds(harvest->clear + first, delimiter.n_bytes)) {
            harvest->seed = seed;
            return true;
        }
    }
    return false;
}

void wifi_harvest_add(wifi_harvest *harvest, const wifi_ppdu *ppdu, const uint8_t *scrambled)
{
    const guess self = {harvest, scrambled, WIFI_SERVICE_BYTES + ppdu->psdu_bytes, ppdu->format == WIFI_HT};
    if (harvest->n_good == 0)
        harvest->seed = wifi_seed_for(0, scrambled[0]);
    if (ppdu->is_ampdu) {
        read_aggregate(&self, wifi_max_mpdus(ppdu));
        const bool is_seed_proved =
            harvest->n_good > 0 || starts_subframe(&self, WIFI_SERVICE_BYTES, self.end);
        if (!is_seed_proved && search_for_seed(&self))
            read_aggregate(&self, wifi_max_mpdus(ppdu));
    } else if (harvest->n_good == 0) {
        read_single(&self);
        /* SERVICE's second byte is zeros too. */
        const unsigned second_seed = wifi_seed_for(1, scrambled[1]);
        if (harvest->n_good == 0 && second_seed != harvest->seed) {
            harvest->seed = second_seed;
            read_single(&self);
        }
        harvest->n_lost = harvest->n_good == 0;
    }
}
