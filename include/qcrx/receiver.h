/* The receiver: I/Q samples in, packets out.
 *
 * Threads of its own do the signal processing and decoding, but nothing calls back, and no call waits for
 * longer than its timeout. Its queues are bounded, so samples go in only as fast as packets are taken out:
 *
 *     while (there are samples) {
 *         qcrx_receiver_push(rx, samples, n_samples, &n_taken, 1.0);     QCRX_AGAIN if it took fewer
 *         move on by n_taken samples;
 *         while (qcrx_receiver_pull(rx, &packet, 0) == QCRX_OK)
 *             use the packet;
 *     }
 *     qcrx_receiver_flush(rx);
 *     while ((status = qcrx_receiver_pull(rx, &packet, 1.0)) == QCRX_OK || status == QCRX_AGAIN)
 *         if (status == QCRX_OK)
 *             use the packet;
 *     status is now QCRX_END, unless the receiver has failed
 *
 * For one back end and one set of options, the packets depend on the samples alone: not on how they were
 * divided among calls, nor on the other receivers in the context.
 *
 * Receivers and contexts do not survive fork, as their threads stay with the parent, which is not disturbed.
 * In the child their calls fail with QCRX_ERR_ARGUMENT, and destroying them is harmless. The child may make
 * its own, unless another thread was making or using one at the fork, when it may find FFTW's planner locked.
 * What decoder.h says of the GPU holds here too. */
#ifndef QCRX_RECEIVER_H
#define QCRX_RECEIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "qcrx/decoder.h"
#include "qcrx/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may put samples in (push, reserve, commit, mark_gap, flush), while the same thread or
 * another one pulls. Any thread may ask for the status or a message. */
typedef struct qcrx_receiver qcrx_receiver;

/* Workers, decoders and batches for several receivers to share. Threads may share it. */
typedef struct qcrx_context qcrx_context;

/* An option of `qcrx rx` that describes the signal, the queues or the decoder, written as in an INI file:
 * {"sample-rate", "2.4M"}, {"format", "ci16"}, {"crc", "true"}. If a name comes twice, the later one wins. */
typedef struct {
    const char *name, *value;
} qcrx_option;

#define QCRX_MAX_TIMEOUT_S 86400.0 /* Timeouts are in seconds, from 0 (do not wait) to this. */
#define QCRX_NO_STREAM (-1)
#define QCRX_MESSAGE_BYTES 768 /* Holds any message whole. */
#define QCRX_RESPONSE_POINTS 32
#define QCRX_MAX_TONES 8
#define QCRX_MAX_FRAME_KINDS 24
#define QCRX_MAX_CARRIERS 256 /* That one receiver takes at once. */

/* Start from QCRX_PACKET_INIT. The packets' data, end to end, is what `qcrx rx` writes to a file. */
typedef struct {
    size_t struct_bytes; /* Lets later releases add fields. */
    const uint8_t *data; /* Valid until the next pull, or until the receiver is destroyed. */
    size_t n_bytes;
    /* The first sample of the frame that completed the packet. Samples count from 0, over all that the
     * receiver has taken; those lost in gaps do not count. */
    uint64_t sample;
    /* A context numbers its receivers' carriers from 0, in the order that they were opened. With `carriers`
     * it is the receiver's own number plus the carrier's index, and `all` uses up 4096 numbers. */
    uint32_t carrier;
    int32_t stream;      /* DVB-S2's input stream identifier, or QCRX_NO_STREAM if the carrier has none. */
    bool flagged;        /* Known to be damaged, as a TS packet with its error indicator set is. */
    bool is_file_header; /* No packet, but what a file of them starts with, such as pcap's header. */
    /* In a pcap record, the bytes before the IP packet or the MPDU: its header, and radiotap's. Else 0. */
    uint16_t payload_offset;
    uint8_t reserved[4];
} qcrx_packet;
/* clang-format off */
#define QCRX_PACKET_INIT {sizeof(qcrx_packet), NULL, 0, 0, 0, 0, false, false, 0, {0}}
/* clang-format on */

/* Start from QCRX_RECEIVER_STATUS_INIT. Counts are totals. A frame and all its packets count once a pull has
 * reached that frame. A real number that is not known yet is NaN. */
typedef struct {
    size_t struct_bytes; /* Lets later releases add fields. */
    qcrx_backend backend;
    uint32_t carrier;        /* As in its packets. */
    const char *device_name; /* These two are valid until the receiver is destroyed. */
    const char *frontend;    /* "liquid", "fast" or "gpu"; NULL while that is open. */
    char mode[48];           /* Of the latest frame, such as "8PSK 3/4 normal pilots"; empty before one. */
    bool locked;             /* A carrier is being followed, and samples still come. */
    bool ever_locked;
    bool inverted; /* The spectrum is mirrored. */
    uint8_t reserved[5];

    uint64_t n_samples;
    uint64_t n_samples_dropped; /* As told to qcrx_receiver_mark_gap. */
    uint64_t n_samples_invalid; /* NaN or infinite, and so taken as zero. */
    uint64_t n_gaps;
    uint64_t n_sync_losses;
    uint64_t n_frames; /* Failed ones included. */
    uint64_t n_frames_failed;
    uint64_t n_frames_retried; /* Decoded more than once. */
    uint64_t n_frames_skipped; /* Good, but of another stream or payload. */
    uint64_t n_message_bits;   /* That the decoder gave for the good frames. */
    uint64_t n_packets;        /* Flagged ones included. */
    uint64_t n_packets_flagged;
    uint64_t n_packets_dropped; /* Incomplete, or failing their own check. */
    uint64_t n_packet_bytes;

    double esn0_db; /* The mean of all frames. */
    double esn0_latest_db;
    double cfo_hz; /* The carrier's place above `frequency-offset`. */
    double symbol_rate_hz;
    double rolloff;
    double iterations_mean;
    double sample_queue_fill; /* These two run from 0 to 1. */
    double frame_queue_fill;
    double seconds; /* Since the first sample. */
    double idle_s;  /* For how long there has been room for samples, but none has come. */

    bool stream_seen[256]; /* By input stream identifier. */

    double link_margin_db; /* The latest frame's Es/N0, less about the least at which its mode decodes. */
    /* Why nothing useful comes out: a name for programs, such as "weak_signal", which is always valid, and a
     * line for people. NULL and empty while nothing is known to be wrong. */
    const char *fault;
    char reason[384];

    double drift_hz_per_s; /* How fast cfo_hz moves. */

    /* The channel, as it was last measured. Frequencies are from the carrier's centre, as the samples have
     * them. Point i of the response lies at (i + 0.5) / QCRX_RESPONSE_POINTS - 0.5 symbol rates. */
    double isi_db;          /* The power that it spreads to other symbols, over the symbol's own. */
    double compression_db;  /* How much less gain the outermost ring of points has than the innermost, */
    double am_pm_deg;       /* and how much further it is turned. NaN for one ring. */
    double phase_noise_deg; /* The rms step in one symbol, as a random walk. */
    float response_gain_db[QCRX_RESPONSE_POINTS]; /* These two are relative to their mean. */
    float response_delay_symbols[QCRX_RESPONSE_POINTS];
    float tone_offset_hz[QCRX_MAX_TONES]; /* The strongest first. */
    float tone_level_db[QCRX_MAX_TONES];  /* Relative to the carrier's power. */
    uint32_t n_tones;
    bool channel_measured; /* Until then n_tones is 0, and the channel's other figures are NaN. */

    /* The spectrum shows the carrier, or it is locked. One that has stopped keeps its last figures. */
    bool on_air;
    uint8_t reserved_at_end[2];
    double frequency_offset_hz; /* The carrier's centre in the samples; NaN for a whole band. */
    /* When it first came on the air, and when it last was, counted as in packets. */
    uint64_t first_sample, last_sample;
    uint32_t n_carriers;         /* Seen so far, ours or not; 1 without `carriers`. */
    uint32_t n_carriers_refused; /* Not received, as QCRX_MAX_CARRIERS were on the air already. */

    uint64_t n_frames_reserved; /* Stepped over, as the standard reserves their mode. Not among n_frames. */

    /* DVB-S2's scrambling code, by both its numbers. Both are 0 until it is given, found, or proved by a good
     * frame. */
    uint32_t gold_code;
    uint32_t root_code; /* No code's is 0. */

    /* Wi-Fi's frames that were seen but cannot be received, such as those of two streams. Not among n_frames.
     * Each kind has a name for programs, such as "multi_user", which is always valid. NULL follows the last.
     */
    uint64_t n_frames_unreceivable;
    uint64_t n_unreceivable_of_kind[QCRX_MAX_FRAME_KINDS];
    const char *unreceivable_kinds[QCRX_MAX_FRAME_KINDS];

    /* Frames come singly and from any sender, as Wi-Fi's do. There is then no symbol rate or roll-off, and a
     * frame counts once, however many codewords it has. */
    bool is_packet_radio;
    uint8_t reserved_after_kinds[7];
} qcrx_receiver_status;
/* clang-format off */
#define QCRX_RECEIVER_STATUS_INIT \
    {sizeof(qcrx_receiver_status), QCRX_BACKEND_AUTO, 0, NULL, NULL, "", false, false, false, {0}, \
     0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, {false}, 0, NULL, "", \
     0, 0, 0, 0, 0, {0}, {0}, {0}, {0}, 0, false, false, {0}, 0, 0, 0, 0, 0, 0, 0, 0, \
     0, {0}, {NULL}, false, {0}}
/* clang-format on */

/* Takes the decoder's options, `threads` among them, and `deadline`. Receivers that use the same codes share
 * a decoder and its batches. On failure, *out is NULL. */
QCRX_API qcrx_status qcrx_context_create(qcrx_context **out, const qcrx_option *options, size_t n_options);
QCRX_API void qcrx_context_destroy(qcrx_context *context); /* Its receivers may live on. Accepts NULL. */

/* `sample-rate` is required, and `format` is cf32 unless given. With a NULL `context` the receiver has one to
 * itself, and takes a context's options too. The options are copied. On failure, *out is NULL. */
QCRX_API qcrx_status qcrx_receiver_create(qcrx_receiver **out, qcrx_context *context,
                                          const qcrx_option *options, size_t n_options);

/* Throws away what has not been pulled. No other call on the receiver may be running. Accepts NULL. */
QCRX_API void qcrx_receiver_destroy(qcrx_receiver *rx);

/* Copies samples in, I first, and sets *n_taken. QCRX_AGAIN means that it took fewer than `n_samples`: pull,
 * and then push the rest. Unless another thread is the one that pulls, it returns as soon as it lacks room
 * and there is something to pull, since only a pull could make room. Once the receiver has failed, as when
 * its GPU is lost, so does every push. */
QCRX_API qcrx_status qcrx_receiver_push(qcrx_receiver *rx, const void *samples, size_t n_samples,
                                        size_t *n_taken, double timeout_s);

/* Push without the copy: reserve waits as push does, and gives room for at least one sample. Write samples
 * there, and commit at most *max_samples. Commit, push and flush each end the reservation. */
QCRX_API qcrx_status qcrx_receiver_reserve(qcrx_receiver *rx, void **room, size_t *max_samples,
                                           double timeout_s);
QCRX_API qcrx_status qcrx_receiver_commit(qcrx_receiver *rx, size_t n_samples);

/* The next sample to be pushed or committed does not continue the last, so the receiver looks for frames
 * afresh there, on the same carrier. The frames before the gap need not wait for that sample. `n_lost` is
 * counted, and moves Wi-Fi's times on. It may be 0 if it is unknown. */
QCRX_API qcrx_status qcrx_receiver_mark_gap(qcrx_receiver *rx, uint64_t n_lost);

/* Says that the signal ends here, so that the last frames need not wait for more samples. It does not wait:
 * pull until QCRX_END. Another signal may follow, and its carrier is acquired afresh. */
QCRX_API qcrx_status qcrx_receiver_flush(qcrx_receiver *rx);

/* Gives the next packet, or QCRX_AGAIN if none came in time. QCRX_END comes once, after the last packet from
 * before the latest flush. A receiver that has failed first gives the packets that it had decoded. */
QCRX_API qcrx_status qcrx_receiver_pull(qcrx_receiver *rx, qcrx_packet *packet, double timeout_s);

/* With `carriers`, it counts the band's samples, and the frames and packets of all its carriers. */
QCRX_API qcrx_status qcrx_receiver_get_status(qcrx_receiver *rx, qcrx_receiver_status *status);

/* The status of one carrier, for an `index` below the receiver's n_carriers. Listed carriers are in the
 * list's order. Others are in the order that they were first seen, and those seen together go up in
 * frequency. One that comes back keeps its index, and its counts go on. Until it has locked, its frequency,
 * symbol rate, roll-off and Es/N0 may be only what the spectrum shows. */
QCRX_API qcrx_status qcrx_receiver_get_carrier_status(qcrx_receiver *rx, size_t index,
                                                      qcrx_receiver_status *status);

/* Takes the oldest line of advice for the user, such as why there is no lock, or gives QCRX_AGAIN. A line is
 * cut short to fit `capacity_bytes`. If many go unread, a last line says how many were dropped. */
QCRX_API qcrx_status qcrx_receiver_next_message(qcrx_receiver *rx, char *line, size_t capacity_bytes);

#ifdef __cplusplus
}
#endif
#endif
