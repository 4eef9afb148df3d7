/* Wi-Fi's delimiters and MPDUs. The first byte gives the format, and the rest is two guesses at one frame's
 * scrambled bytes. */
#include <string.h>

#include "fuzz.h"
#include "rx/wifi/bits/harvest.h"
#include "rx/wifi/bits/mpdu.h"

static void check(const wifi_harvest *harvest, const wifi_ppdu *ppdu)
{
    REQUIRE(harvest->n_good <= wifi_max_mpdus(ppdu));
    size_t end = WIFI_SERVICE_BYTES;
    for (const wifi_mpdu_place *mpdu = harvest->good; mpdu < harvest->good + harvest->n_good; mpdu++) {
        REQUIRE(mpdu->first >= end && wifi_fcs_holds(harvest->clear + mpdu->first, mpdu->n_bytes));
        end = (size_t)mpdu->first + mpdu->n_bytes;
    }
    REQUIRE(end <= WIFI_SERVICE_BYTES + ppdu->psdu_bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes)
{
    if (n_bytes < 1 + 2 * WIFI_SERVICE_BYTES)
        return 0;
    const size_t n_guess_bytes = (n_bytes - 1) / 2;
    const wifi_ppdu ppdu = {.format = bytes[0] % WIFI_N_FORMATS,
                            .is_ampdu = bytes[0] % WIFI_N_FORMATS != WIFI_LEGACY,
                            .psdu_bytes = n_guess_bytes - WIFI_SERVICE_BYTES};
    wifi_harvest harvest = {.clear = malloc(n_guess_bytes),
                            .good = malloc(wifi_max_mpdus(&ppdu) * sizeof *harvest.good)};
    uint8_t *guess = malloc(n_guess_bytes); /* Apart, so that a read past its end is seen. */
    REQUIRE(harvest.clear && harvest.good && guess);
    for (size_t attempt = 0; attempt < 2; attempt++) {
        const size_t n_before = harvest.n_good;
        memcpy(guess, bytes + 1 + attempt * n_guess_bytes, n_guess_bytes);
        wifi_harvest_add(&harvest, &ppdu, guess);
        REQUIRE(harvest.n_good >= n_before);
        check(&harvest, &ppdu);
    }
    free(guess);
    free(harvest.good);
    free(harvest.clear);
    return 0;
}
