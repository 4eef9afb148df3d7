#include <immintrin.h>

#include "base/bytes.h"
#include "rx/dvbs2/stream/bch_fold.h"

__attribute__((target("pclmul"))) void bch_fold_avx2(const bch_register *powers, const uint8_t *message,
                                                     size_t n_words, uint8_t folded[BCH_FOLDED_BYTES])
{
    __m128i sums[BCH_REGISTER_WORDS] = {0};
    for (size_t i = n_words; i-- > 0; message += 8) {
        const __m128i word = _mm_cvtsi64_si128((long long)load_be(message, 8));
        for (int w = 0; w < BCH_REGISTER_WORDS; w++)
            sums[w] ^= _mm_clmulepi64_si128(word, _mm_cvtsi64_si128((long long)powers[i].word[w]), 0);
    }
    /* Each sum is two words wide, and overlaps the next by one. */
    uint64_t overlap = 0;
    for (size_t w = 0; w < BCH_REGISTER_WORDS; w++) {
        store_be(folded + 8 * w, overlap ^ (uint64_t)_mm_extract_epi64(sums[w], 1), 8);
        overlap = (uint64_t)_mm_cvtsi128_si64(sums[w]);
    }
    store_be(folded + BCH_MAX_PARITY_BYTES, overlap, 8);
}
