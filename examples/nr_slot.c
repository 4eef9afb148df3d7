/* Decodes 5G NR slots with HARQ, on a GPU if there is one. Two users send a transport block each. The far one
 * is too noisy, and sends again until its block is good.
 *
 *     cc nr_slot.c $(pkg-config --cflags --libs qcrx) -o nr_slot && ./nr_slot
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <qcrx/nr.h>

enum { N_USERS = 2, N_SLOTS = 4, CELL_ID = 500, MAX_BITS = 1 << 16 };

typedef struct {
    uint32_t rnti, n_prbs, mcs;
    uint32_t flip_every; /* Its channel. */
    qcrx_nr_format format;
    uint8_t payload[MAX_BITS / 8], decoded[MAX_BITS / 8];
    int8_t llr[MAX_BITS]; /* A GPU reads memory from qcrx_nr_decoder_alloc faster. */
    bool is_done;
} user;

static user users[N_USERS] = {
    {.rnti = 0x4601, .n_prbs = 50, .mcs = 20, .flip_every = 97, .payload = "Hello from beside the mast"},
    {.rnti = 0x4602, .n_prbs = 10, .mcs = 9, .flip_every = 11, .payload = "Hello from the cell's edge"},
};

static void check(qcrx_status status)
{
    if (status != QCRX_OK) {
        fprintf(stderr, "%s\n", qcrx_last_error());
        exit(EXIT_FAILURE);
    }
}

static void grant(user *u)
{
    qcrx_nr_allocation allocation = QCRX_NR_ALLOCATION_INIT;
    allocation.n_prbs = u->n_prbs;
    allocation.mcs = u->mcs;
    u->format = (qcrx_nr_format)QCRX_NR_FORMAT_INIT;
    u->format.scrambled = 1;
    u->format.c_init = QCRX_NR_C_INIT(u->rnti, 0, CELL_ID);
    check(qcrx_nr_allocate(&u->format, &allocation));
}

/* Stands for the handset, the air and the demapper. LLRs are in steps of 1/8, and positive favours 0. */
static void transmit(qcrx_nr_encoder *encoder, user *u)
{
    uint8_t sent[MAX_BITS / 8];
    check(qcrx_nr_encode(encoder, &u->format, u->payload, sent));
    for (uint32_t i = 0; i < u->format.n_sent_bits; i++) {
        const int bit = (sent[i / 8] >> (7 - i % 8) & 1) ^ (i % u->flip_every == 0);
        u->llr[i] = bit ? -20 : 20;
    }
}

static void run_slot(qcrx_nr_encoder *encoder, qcrx_nr_decoder *decoder, int attempt)
{
    static const uint32_t rv_order[N_SLOTS] = {0, 2, 3, 1};
    user *senders[N_USERS];
    qcrx_nr_transport_block blocks[N_USERS];
    qcrx_nr_result results[N_USERS];
    qcrx_nr_slot slot = QCRX_NR_SLOT_INIT;
    slot.transport_blocks = blocks;
    slot.results = results;
    for (user *u = users; u < users + N_USERS; u++) {
        if (u->is_done)
            continue;
        u->format.rv = rv_order[attempt];
        transmit(encoder, u);
        qcrx_nr_transport_block block = QCRX_NR_TRANSPORT_BLOCK_INIT;
        block.format = &u->format;
        block.llr = u->llr;
        block.payload = u->decoded;
        block.harq.mode = attempt == 0 ? QCRX_NR_HARQ_NEW_DATA : QCRX_NR_HARQ_COMBINE;
        block.harq.id = u->rnti;
        senders[slot.n_transport_blocks] = u;
        blocks[slot.n_transport_blocks++] = block;
    }

    check(qcrx_nr_decoder_submit(decoder, &slot));
    check(qcrx_nr_decoder_wait(decoder)); /* A stack would do other work first. */

    for (size_t i = 0; i < slot.n_transport_blocks; i++) {
        user *u = senders[i];
        u->is_done = results[i].ok;
        printf("slot %d: RNTI %#x, %u bits, rv %u: %.40s\n", attempt, u->rnti, u->format.tb_size_bits,
               u->format.rv, u->is_done ? (const char *)u->decoded : "(failed)");
    }
}

int main(void)
{
    qcrx_nr_encoder *encoder;
    qcrx_nr_decoder *decoder;
    check(qcrx_nr_encoder_create(&encoder));
    check(qcrx_nr_decoder_create(&decoder, NULL));
    for (user *u = users; u < users + N_USERS; u++)
        grant(u);
    for (int attempt = 0; attempt < N_SLOTS; attempt++)
        run_slot(encoder, decoder, attempt);
    qcrx_nr_decoder_destroy(decoder);
    qcrx_nr_encoder_destroy(encoder);

    for (const user *u = users; u < users + N_USERS; u++)
        if (!u->is_done || memcmp(u->decoded, u->payload, sizeof u->payload) != 0)
            return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
