/* Wi-Fi's headers. The input is a format, L-SIG's 3 bytes, and the next field's 8. Their checks are mended,
 * or few would get past them. Whatever frame they describe then goes from LLRs to the output, in memory of
 * just the size that it asks for. The LLRs are the input's bytes, over and over. */
#include <string.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "fuzz.h"
#include "rx/wifi/bits/output.h"

enum {
    L_SIG_AT = 1,
    SIG_AT = 4,
    INPUT_BYTES = 12,
    L_SIG_PARITY_BIT = 17,
    CRC_BIT = 34,
    HE_CRC_BIT = 42,
    MAX_DECODED_BITS = 50000, /* Longer frames would only slow the search. */
};

static uint64_t with_crc(uint64_t bits, unsigned first, unsigned mask)
{
    bits &= (UINT64_C(1) << first) - 1;
    return bits | (uint64_t)(wifi_crc8(bits, first) & mask) << first;
}

static wifi_kind read_header(const uint8_t *bytes, wifi_ppdu *ppdu)
{
    uint32_t l_sig = load_le(bytes + L_SIG_AT, 3) & ((1u << L_SIG_PARITY_BIT) - 1);
    l_sig |= (uint32_t)__builtin_parity(l_sig) << L_SIG_PARITY_BIT;
    if (!wifi_read_l_sig(l_sig, ppdu))
        return WIFI_KIND_BAD_CRC;
    const uint64_t sig = load_le(bytes + SIG_AT, 8);
    const wifi_format format = ppdu->mcs == 0 ? bytes[0] % WIFI_N_FORMATS : WIFI_LEGACY;
    if (format == WIFI_HT)
        return wifi_read_ht_sig(with_crc(sig, CRC_BIT, 0xFF), ppdu);
    if (format == WIFI_VHT)
        return wifi_read_vht_sig_a(with_crc(sig, CRC_BIT, 0xFF), ppdu);
    if (format == WIFI_HE && ppdu->lsig_length % 3 != 0)
        return wifi_read_he_sig_a(with_crc(sig, HE_CRC_BIT, 0xF), bytes[0] & 4, ppdu);
    return WIFI_KIND_RECEIVABLE;
}

static void check_limits(const wifi_ppdu *ppdu)
{
    const size_t n_llrs = (size_t)ppdu->n_symbols * ppdu->coded_bits_per_symbol;
    REQUIRE(ppdu->n_samples <= WIFI_MAX_FRAME_SAMPLES && ppdu->n_symbols <= WIFI_MAX_SYMBOLS);
    REQUIRE(ppdu->n_coded_bits <= n_llrs && n_llrs <= WIFI_MAX_CODED_BITS);
    REQUIRE(WIFI_SERVICE_BITS + 8 * ppdu->psdu_bytes <= ppdu->n_data_bits);
    REQUIRE(wifi_count_codewords(ppdu) <= WIFI_MAX_CODEWORDS);
}

static void ignore_packet(void *context, const waveform_packet *packet)
{
    (void)context;
    (void)packet;
}

static void write_out(const waveform_frame *frame, const wifi_reception *reception)
{
    static wifi_output *output;
    static deframe_counters counters;
    if (!output)
        REQUIRE(output = wifi_output_create(&(waveform_options){.sample_rate_hz = 20e6},
                                            &(wifi_capture_facts){0}));
    wifi_output_deframe(output, frame, reception, &(packet_writer){ignore_packet, NULL}, &counters);
}

/* Every other codeword passes for solved, as all zeros. */
static void decode(wifi_reception *reception, const uint8_t *bytes, size_t n_bytes)
{
    static wifi_codes codes;
    if (!codes.of[0])
        REQUIRE(wifi_codes_open(&codes, &(waveform_options){0}, &(waveform_layout){0}) == QCRX_OK);
    const wifi_ppdu *ppdu = &reception->ppdu;
    const size_t n_llrs = (size_t)ppdu->n_symbols * ppdu->coded_bits_per_symbol;
    const size_t n_codewords = wifi_count_codewords(ppdu);
    int8_t *llr = malloc(n_llrs), word_llr[WIFI_MAX_CODEWORD_BITS];
    uint8_t message[WIFI_MAX_CODEWORD_BITS / 8] = {0};
    waveform_frame frame = {.codewords = calloc(MAX(n_codewords, 1), sizeof *frame.codewords)};
    void *memory = malloc(wifi_psdu_bytes(ppdu));
    REQUIRE(llr && frame.codewords && memory);
    for (size_t i = 0; i < n_llrs; i++)
        llr[i] = (int8_t)bytes[i % n_bytes];
    for (size_t i = 0; i < n_codewords; i++)
        frame.codewords[i] =
            (waveform_codeword){.llr = word_llr, .message = message, .decoded.parity_ok = i % 2};

    reception->psdu = wifi_psdu_place(memory, ppdu);
    wifi_psdu_load(reception->psdu, ppdu, llr, &frame);
    wifi_psdu_check(reception->psdu, &frame);
    REQUIRE(wifi_psdu_known_bits(reception->psdu, &codes, &frame, llr) <= ppdu->n_coded_bits);
    write_out(&frame, reception);
    free(memory);
    free(frame.codewords);
    free(llr);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes)
{
    if (n_bytes < INPUT_BYTES)
        return 0;
    wifi_reception reception = {0};
    reception.kind = read_header(bytes, &reception.ppdu);
    if (reception.kind != WIFI_KIND_RECEIVABLE) {
        write_out(&(waveform_frame){0}, &reception);
        return 0;
    }
    check_limits(&reception.ppdu);
    if (wifi_ppdu_follow_lsig(&reception.ppdu))
        check_limits(&reception.ppdu);
    if (reception.ppdu.n_coded_bits <= MAX_DECODED_BITS)
        decode(&reception, bytes, n_bytes);
    return 0;
}
