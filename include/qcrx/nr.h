/* The shared channel of 5G NR (TS 38.212), both ways: transport blocks to the bits that are sent, and a
 * slot's LLRs back to transport blocks, with HARQ.
 *
 * Capital letters are the standard's names. Bits are packed MSB first, and padded with zeros to a whole byte.
 * An LLR is log(P0 / P1). Start each struct from its _INIT; its struct_bytes lets later releases add fields.
 * A value that the standard forbids is QCRX_ERR_ARGUMENT, and qcrx_last_error names the rule.
 * What qcrx/decoder.h says of fork holds here too. */
#ifndef QCRX_NR_H
#define QCRX_NR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "qcrx/decoder.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Sizes ---- */

/* One transmission of a transport block. A retransmission keeps the size, the target rate and the buffer's
 * limit, and may change the rest. */
typedef struct {
    size_t struct_bytes;
    double target_rate;    /* R, as 658.0 / 1024. It is the MCS's, never A / G, and chooses the base graph. */
    uint32_t tb_size_bits; /* A, without the CRC. */
    uint32_t n_sent_bits;  /* G: a multiple of qm * n_layers. */
    uint32_t qm;           /* Bits a symbol: 1, 2, 4, 6, 8 or 10. */
    uint32_t n_layers;     /* 1 to 4. */
    uint32_t rv;           /* Redundancy version, 0 to 3. */
    uint32_t base_graph;   /* 1 or 2 in place of the standard's choice; the target rate is then not read. */
    uint32_t n_ref_bits;   /* The limited buffer: Nref, */
    uint32_t lbrm_tb_size_bits; /* or TBS_LBRM, from which Nref follows. With both at 0 there is no limit. */
    uint32_t scrambled;         /* 1 for TS 38.211's scrambling, */
    uint32_t c_init;            /* which starts from this: see QCRX_NR_C_INIT. */
} qcrx_nr_format;
/* clang-format off */
#define QCRX_NR_FORMAT_INIT {sizeof(qcrx_nr_format), 0, 0, 0, 2, 1, 0, 0, 0, 0, 0, 0}
/* clang-format on */

/* `codeword` is 0 on the uplink, and 0 or 1 on the downlink. */
#define QCRX_NR_C_INIT(rnti, codeword, n_id) (((uint32_t)(rnti) << 15) + ((codeword) << 14) + (n_id))

typedef enum {
    QCRX_NR_MCS_64QAM = 1, /* These four are TS 38.214's tables 1 to 4. */
    QCRX_NR_MCS_256QAM = 2,
    QCRX_NR_MCS_LOW_RATE = 3,
    QCRX_NR_MCS_1024QAM = 4,
    QCRX_NR_MCS_PRECODED = 5, /* And these two are for an uplink with transform precoding. */
    QCRX_NR_MCS_PRECODED_LOW_RATE = 6,
} qcrx_nr_mcs_table;

typedef struct {
    size_t struct_bytes;
    qcrx_nr_mcs_table mcs_table;
    uint32_t mcs;
    uint32_t n_prbs;         /* 1 to 275. */
    uint32_t n_layers;       /* 1 to 4. */
    uint32_t n_symbols;      /* 1 to 14. */
    uint32_t n_dmrs_res;     /* In each PRB, the resource elements that DMRS keeps from data. */
    uint32_t n_overhead_res; /* xOverhead: 0, 6, 12 or 18. It lowers A, and not G. */
    uint32_t pi2_bpsk;       /* 1 if pi/2-BPSK is configured, for the two precoded tables. */
} qcrx_nr_allocation;
/* clang-format off */
#define QCRX_NR_ALLOCATION_INIT {sizeof(qcrx_nr_allocation), QCRX_NR_MCS_64QAM, 0, 0, 1, 14, 12, 0, 0}
/* clang-format on */

/* Sets the format's target rate, A, G, qm and layers, by TS 38.214, and leaves the rest. An MCS that is
 * reserved for retransmissions sets only G, qm and layers, so the format must hold the first transmission's.
 */
QCRX_API qcrx_status qcrx_nr_allocate(qcrx_nr_format *format, const qcrx_nr_allocation *allocation);

/* TBS_LBRM, for the widest bandwidth part, the most layers, and whether 256QAM or more is configured. */
QCRX_API qcrx_status qcrx_nr_lbrm_tb_size(uint32_t *n_bits, uint32_t n_prbs, uint32_t max_layers,
                                          uint32_t max_qm);

/* How a format is cut into code blocks. */
typedef struct {
    size_t struct_bytes;
    uint32_t base_graph;
    uint32_t lifting;       /* Z */
    uint32_t n_code_blocks; /* C */
    uint32_t n_block_bits;  /* K': a code block with its CRC, and without filler. */
    uint32_t n_filler_bits; /* F */
    uint32_t n_buffer_bits; /* Ncb */
    uint32_t first_bit;     /* k0 */
    uint32_t n_sent_bits;   /* E, for the first n_shorter blocks. The rest send qm * n_layers more. */
    uint32_t n_shorter;
    uint32_t n_tb_crc_bits; /* 16 or 24. */
} qcrx_nr_layout;
/* clang-format off */
#define QCRX_NR_LAYOUT_INIT {sizeof(qcrx_nr_layout), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}
/* clang-format on */

QCRX_API qcrx_status qcrx_nr_get_layout(qcrx_nr_layout *layout, const qcrx_nr_format *format);

/* ---- Encoding ---- */

typedef struct qcrx_nr_encoder qcrx_nr_encoder; /* Use from one thread at a time. */

QCRX_API qcrx_status qcrx_nr_encoder_create(qcrx_nr_encoder **out);
QCRX_API void qcrx_nr_encoder_destroy(qcrx_nr_encoder *encoder); /* Accepts NULL. */

/* Turns A bits into G. Host buffers. */
QCRX_API qcrx_status qcrx_nr_encode(qcrx_nr_encoder *encoder, const qcrx_nr_format *format,
                                    const uint8_t *payload, uint8_t *sent);

/* ---- Decoding ---- */

/* Use from one thread at a time, except that one thread may submit while another waits. */
typedef struct qcrx_nr_decoder qcrx_nr_decoder;

/* Each code block of a HARQ buffer takes this much, whatever its size. */
#define QCRX_NR_HARQ_BYTES_PER_CODE_BLOCK 26400

/* In every field, 0 asks for the default. */
typedef struct {
    size_t struct_bytes;
    const qcrx_decoder_options *decoder; /* Back end, algorithm and so on. max_batch_frames must be 0. */
    size_t harq_bytes; /* For all HARQ buffers, on the card if there is one. Default: 128 MiB. */
    /* The most code blocks in a slot, up to 8,192; default 512. A slot may also have 16,384 LLRs for each of
     * them, and never fewer than 2^21, which is the most that one transport block may have. With a GPU, each
     * takes about 0.2 MB there, and 0.3 MB of pinned memory. */
    size_t max_code_blocks;
} qcrx_nr_decoder_options;
/* clang-format off */
#define QCRX_NR_DECODER_OPTIONS_INIT {sizeof(qcrx_nr_decoder_options), NULL, 0, 0}
/* clang-format on */

typedef enum {
    QCRX_NR_HARQ_OFF = 0,      /* Nothing is kept. */
    QCRX_NR_HARQ_NEW_DATA = 1, /* The buffer starts afresh. */
    /* It is added to what the buffer holds if the tag, the size, the graph and the buffer's length are all as
     * before. Otherwise that is another block's, and the buffer starts afresh. */
    QCRX_NR_HARQ_COMBINE = 2,
} qcrx_nr_harq_mode;

/* A HARQ buffer is freed when its block is good. When memory runs out, the one that was used longest ago
 * makes room. No two blocks in flight may have the same id. */
typedef struct {
    qcrx_nr_harq_mode mode;
    uint32_t tag; /* Optional: a number that changes with each new block, such as the NDI. */
    uint64_t id;  /* Any number, such as one made of the RNTI and the process. */
} qcrx_nr_harq;

typedef struct {
    bool ok;        /* Its CRCs hold, and on bits that the LLRs decided: silence is not a block of zeros. */
    bool parity_ok; /* Every LDPC check holds. A block may be good without that. */
    uint16_t n_iterations; /* The most that one of its code blocks took; 0 if none was decoded. */
    uint16_t
        n_transmissions; /* That were combined, with this one. 1 for a retransmission: its buffer was lost. */
    uint16_t n_code_blocks_failed;
    uint16_t n_code_blocks_skipped; /* They passed before, and were not decoded again. */
    uint16_t reserved[3];
} qcrx_nr_result;

/* A block that fails still gets its best guess. */
typedef struct {
    size_t struct_bytes;
    const qcrx_nr_format *format; /* Read only during the call that submits it. */
    const void *llr;              /* G, in the order sent. */
    uint8_t *payload;             /* A bits. */
    qcrx_nr_harq harq;
    qcrx_nr_result *code_block_results; /* Optional, and always host memory: C of them. */
} qcrx_nr_transport_block;
/* clang-format off */
#define QCRX_NR_TRANSPORT_BLOCK_INIT {sizeof(qcrx_nr_transport_block), NULL, NULL, NULL, {QCRX_NR_HARQ_OFF, 0, 0}, NULL}
/* clang-format on */

/* With none, a code block is good if every LDPC check holds, on bits that the LLRs decided. */
typedef enum { QCRX_NR_CRC_NONE = 0, QCRX_NR_CRC_16, QCRX_NR_CRC_24A, QCRX_NR_CRC_24B } qcrx_nr_crc;

/* For a stack that does its own segmentation. */
typedef struct {
    size_t struct_bytes;
    uint32_t base_graph, lifting, n_filler_bits;
    uint32_t n_buffer_bits; /* Ncb; 0 for all of N. */
    uint32_t n_sent_bits;   /* E */
    uint32_t qm, rv;
    qcrx_nr_crc crc;
    const void *llr; /* E, descrambled and still interleaved. */
    uint8_t *bits;   /* K - F, with the CRC left in. */
    qcrx_nr_harq harq;
} qcrx_nr_code_block;
/* clang-format off */
#define QCRX_NR_CODE_BLOCK_INIT \
    {sizeof(qcrx_nr_code_block), 0, 0, 0, 0, 0, 2, 0, QCRX_NR_CRC_24B, NULL, NULL, {QCRX_NR_HARQ_OFF, 0, 0}}
/* clang-format on */

typedef enum { QCRX_NR_LLR_INT8 = 0, QCRX_NR_LLR_INT16, QCRX_NR_LLR_FLOAT } qcrx_nr_llr_type;

/* Any mix of blocks. The arrays of blocks and of results are always host memory. */
typedef struct {
    size_t struct_bytes;
    const qcrx_nr_transport_block *transport_blocks;
    size_t n_transport_blocks;
    const qcrx_nr_code_block *code_blocks;
    size_t n_code_blocks;
    qcrx_nr_result *results; /* One for each transport block, and then one for each code block. */
    qcrx_nr_llr_type llr_type;
    float llr_scale; /* A value times this is log(P0 / P1). 0 means 1/8 for integers, and 1 for floats. */
    uint32_t max_iterations; /* 0 for the decoder's. */
    qcrx_memory llr_memory;
    qcrx_memory output_memory; /* Where payloads and bits go. */
    uint32_t reserved;         /* Leave at 0. */
    /* If either is QCRX_MEMORY_DEVICE: the cudaStream_t that orders the work. Slots in flight then overlap
     * only if their streams differ. */
    void *stream;
} qcrx_nr_slot;
/* clang-format off */
#define QCRX_NR_SLOT_INIT \
    {sizeof(qcrx_nr_slot), NULL, 0, NULL, 0, NULL, QCRX_NR_LLR_INT8, 0, 0, \
     QCRX_MEMORY_HOST, QCRX_MEMORY_HOST, 0, NULL}
/* clang-format on */

/* Allocates all that any slot will need. `options` may be NULL. On failure, *out is NULL. */
QCRX_API qcrx_status qcrx_nr_decoder_create(qcrx_nr_decoder **out, const qcrx_nr_decoder_options *options);
QCRX_API void qcrx_nr_decoder_destroy(qcrx_nr_decoder *decoder); /* Waits for its slots. Accepts NULL. */

/* Only enqueues a slot; QCRX_MAX_IN_FLIGHT may be in flight. It compiles nothing, and allocates nothing but
 * for the flooding schedule on a GPU. The LLRs, the outputs and the results are in use until the matching
 * wait returns; the structs that describe them are not. A slot that is refused changes no HARQ buffer. */
QCRX_API qcrx_status qcrx_nr_decoder_submit(qcrx_nr_decoder *decoder, const qcrx_nr_slot *slot);

/* Returns when the oldest slot in flight is done, and its results are written. An LLR that is NaN counts as
 * 0: the slot is decoded all the same, and this then returns QCRX_ERR_INPUT, with the first one's place. */
QCRX_API qcrx_status qcrx_nr_decoder_wait(qcrx_nr_decoder *decoder);

/* QCRX_OK if that wait would return at once, and otherwise QCRX_AGAIN. A CPU decoder of one thread has no
 * other to do the work, and so decodes one code block in each call. */
QCRX_API qcrx_status qcrx_nr_decoder_poll(qcrx_nr_decoder *decoder);

/* Submits and waits, for any number of blocks. No slot may be in flight. It checks every block's values
 * first, and then takes as many at a time as the options allow. */
QCRX_API qcrx_status qcrx_nr_decoder_run(qcrx_nr_decoder *decoder, const qcrx_nr_slot *slot);

/* Frees a HARQ buffer whose block is given up. An id that has none is no error; one in flight is. */
QCRX_API qcrx_status qcrx_nr_decoder_release(qcrx_nr_decoder *decoder, uint64_t harq_id);

typedef struct {
    size_t struct_bytes;
    qcrx_backend backend; /* Never QCRX_BACKEND_AUTO. */
    uint32_t n_harq_buffers;
    const char *device_name; /* These two are as in qcrx/decoder.h. */
    const char *warning;
    size_t harq_bytes_used;
    uint64_t n_harq_evictions; /* Buffers that made room for another. */
} qcrx_nr_decoder_status;
/* clang-format off */
#define QCRX_NR_DECODER_STATUS_INIT {sizeof(qcrx_nr_decoder_status), QCRX_BACKEND_AUTO, 0, NULL, NULL, 0, 0}
/* clang-format on */

QCRX_API qcrx_status qcrx_nr_decoder_get_status(qcrx_nr_decoder *decoder, qcrx_nr_decoder_status *status);

/* As qcrx_decoder_alloc. A GPU reads and writes this memory, and any other that is pinned, in place. */
QCRX_API qcrx_status qcrx_nr_decoder_alloc(qcrx_nr_decoder *decoder, void **out, size_t n_bytes);
QCRX_API void qcrx_nr_decoder_free(qcrx_nr_decoder *decoder, void *buffer); /* Accepts NULL. */

#ifdef __cplusplus
}
#endif
#endif
