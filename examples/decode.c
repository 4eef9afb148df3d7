/* Encodes a message, corrupts it and decodes it, on a GPU if there is one.
 *
 *     cc decode.c $(pkg-config --cflags --libs qcrx) -o decode && ./decode
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <qcrx/decoder.h>

enum { MESSAGE_BITS = 1024, SENT_BITS = 2048, FLIP_EVERY = 17 };

static void check(qcrx_status status)
{
    if (status != QCRX_OK) {
        fprintf(stderr, "%s\n", qcrx_last_error());
        exit(EXIT_FAILURE);
    }
}

/* A channel that flips some bits. Each LLR says "0 (positive) or 1, with odds of about 16 to 1". */
static void receive(float *llr, const uint8_t *sent)
{
    for (int i = 0; i < SENT_BITS; i++) {
        const int bit = (sent[i / 8] >> (7 - i % 8) & 1) ^ (i % FLIP_EVERY == 0);
        llr[i] = bit ? -2.8F : 2.8F;
    }
}

int main(void)
{
    qcrx_code *code;
    check(qcrx_code_open(&code, "ccsds-ar4ja-1024-1/2", NULL));
    const qcrx_code *codes[] = {code};
    qcrx_decoder *decoder;
    check(qcrx_decoder_create(&decoder, codes, 1, NULL));

    const uint8_t message[MESSAGE_BITS / 8] = "Hello from the far side of the channel";
    uint8_t sent[SENT_BITS / 8];
    check(qcrx_encode(code, message, 1, sent));

    float received[SENT_BITS];
    int8_t llr[SENT_BITS];
    receive(received, sent);
    check(qcrx_llr_quantize(llr, received, SENT_BITS));

    uint8_t decoded[MESSAGE_BITS / 8];
    qcrx_frame_result result;
    qcrx_batch batch = QCRX_BATCH_INIT;
    batch.n_frames = 1;
    batch.llr = llr;
    batch.messages = decoded;
    batch.results = &result;
    check(qcrx_decoder_run(decoder, &batch));

    printf("\"%.*s\": parity %s after %d iterations on %s\n", (int)sizeof decoded, (const char *)decoded,
           result.parity_ok ? "holds" : "fails", result.n_iterations, qcrx_decoder_device_name(decoder));
    qcrx_decoder_destroy(decoder);
    qcrx_code_close(code);
    return result.parity_ok && memcmp(decoded, message, sizeof message) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
