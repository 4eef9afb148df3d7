#include "support/code_checks.h"

#include <stdlib.h>

#include "base/arith.h"
#include "ldpc/code/edges.h"
#include "ldpc/encoder/encoder.h"
#include "ldpc/summary.h"
#include "measure/link/noisy_frames.h"
#include "support/harness.h"

void assert_same_matrix(const qcrx_code *a, const qcrx_code *b)
{
    ck_assert_msg(a->z == b->z && a->n == b->n && a->m == b->m && a->n_circulants == b->n_circulants &&
                      a->incomplete_circulant == b->incomplete_circulant &&
                      memcmp(a->circulants, b->circulants, a->n_circulants * sizeof *a->circulants) == 0 &&
                      memcmp(a->column_of_bit, b->column_of_bit, a->n * sizeof *a->column_of_bit) == 0,
                  "%s (z %u) differs from %s (z %u)", a->name, a->z, b->name, b->z);
}

static bool satisfies_checks(const qcrx_code *code, const ldpc_circulant *edges, const uint8_t *codeword)
{
    unsigned odd = 0;
    for (uint32_t i = 0, n_edges = ldpc_count_edges(code); i < n_edges; i++) {
        if (odd && edges[i].row != edges[i - 1].row)
            return false;
        odd ^= get_bit(codeword, edges[i].column);
    }
    return !odd;
}

static bool holds_message(const qcrx_code *code, const uint32_t *places, const uint8_t *codeword,
                          const uint8_t *message)
{
    for (uint32_t i = 0; i < code->k; i++)
        if (get_bit(codeword, places[i]) != get_bit(message, i))
            return false;
    return true;
}

static bool gives_sent_bits(const qcrx_code *code, const uint8_t *codeword, const uint8_t *sent)
{
    size_t n_sent = 0;
    for (uint32_t bit = 0; bit < code->n; bit++) {
        const int32_t place = code->sent_of_column[code->column_of_bit[bit]];
        if (place == LDPC_KNOWN_ZERO && get_bit(codeword, bit))
            return false;
        if (place >= 0 && get_bit(sent, n_sent++) != get_bit(codeword, bit))
            return false;
    }
    for (size_t padding = n_sent; padding % 8 != 0; padding++)
        if (get_bit(sent, padding))
            return false;
    return n_sent == code->n_sent;
}

void assert_encodes(const qcrx_code *code, size_t n_frames)
{
    const size_t message_bytes = bytes_for_bits(code->k), codeword_bytes = bytes_for_bits(code->n);
    const size_t sent_bytes = bytes_for_bits(code->n_sent);
    uint8_t *messages = calloc(n_frames, message_bytes), *codewords = calloc(n_frames, codeword_bytes);
    uint8_t *sent = calloc(n_frames, sent_bytes);
    for (size_t i = 0; i < n_frames; i++)
        random_message(messages + i * message_bytes, code->k, &(frame_draw){.seed = code->n}, i);
    assert_ok(ldpc_encode_codewords(code, messages, n_frames, codewords));
    assert_ok(qcrx_encode(code, messages, n_frames, sent));

    ldpc_circulant *edges;
    uint32_t *places;
    assert_ok(ldpc_list_edges(&edges, code));
    assert_ok(ldpc_list_message_bits(&places, code));
    for (size_t i = 0; i < n_frames; i++) {
        const uint8_t *codeword = codewords + i * codeword_bytes;
        ck_assert_msg(satisfies_checks(code, edges, codeword), "%s: frame %zu fails a check", code->name, i);
        ck_assert_msg(holds_message(code, places, codeword, messages + i * message_bytes),
                      "%s: frame %zu lacks its message", code->name, i);
        ck_assert_msg(gives_sent_bits(code, codeword, sent + i * sent_bytes), "%s: frame %zu is sent wrongly",
                      code->name, i);
    }
    free(edges);
    free(places);
    free(messages);
    free(codewords);
    free(sent);
}
