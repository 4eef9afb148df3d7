/* A waveform: what turns samples into LLRs, and decoded frames into packets.
 *
 * It never sees a socket or a thread. The pipeline calls its stages:
 *
 *     tune      alone          finds the carrier, and says how to cut the samples into blocks
 *     front     in parallel    one block, with overlap
 *     track     in order       each block's result; emits frames
 *     demap     in parallel    one frame to the LLRs of any number of codewords
 *     check     in parallel    one frame, once the last of its codewords is decoded
 *     survey    in parallel    a frame now and then, to report the channel
 *     deframe   in order       packets; then diagnose says why there were none
 *
 * Stages of different rows run at once, except that tune never overlaps front or track. So front may read
 * what tune wrote, but the later stages may read only their frame, the samples that it borrows, and what
 * create wrote.
 * Everything is counted in samples, so the output depends on the input alone. */
#pragma once

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/log.h"
#include "qcrx/decoder.h"
#include "rx/channel_report.h"
#include "rx/fault.h"

typedef enum { FRONTEND_AUTO, FRONTEND_LIQUID, FRONTEND_FAST, FRONTEND_GPU } frontend_choice;

/* The symbol rate above which auto leaves liquid-dsp's filters. It is a little over 4 Msymbol/s, so that this
 * nominal rate stays on one side whatever its clock error. */
#define FASTEST_LIQUID_HZ 4.004e6

typedef enum { DEMAPPER_EXACT, DEMAPPER_LIQUID } demapper_choice;

/* For the receiver and the transmitter alike. */
typedef struct {
    double sample_rate_hz;
    double symbol_rate_hz; /* 0: find it. Equal to the sample rate: symbols already filtered and timed. */
    double rolloff;        /* 0: find it. */
    double frequency_offset_hz;
    /* The samples are one channel cut from a band. Only a carrier that covers frequency_offset_hz is taken,
     * and no hint names another, or an option to change. */
    bool has_neighbours;
    double expected_symbol_rate_hz; /* Roughly, from a band's spectrum; 0 if it is unknown. */
    double centre_hz;               /* Where the samples' centre lies in the capture, for messages. */
    frontend_choice frontend;
    demapper_choice demapper;
    const void *own; /* The waveform's own options, which only create may read. NULL: all zeros. */
    /* NULL, or the layout's codes of a waveform with the same `own`, to be retained and not opened again. */
    const qcrx_code *const *shared_codes;
    logger log;
} waveform_options;

/* What create tells the pipeline, which sizes its buffers from it. */
typedef struct {
    const qcrx_code *const *codes; /* Owned by the waveform. */
    size_t n_codes;
    size_t max_tune_samples;  /* The most that tune will ask for. */
    size_t max_block_samples; /* The most in a block, both overlaps included. */
    size_t block_bytes;       /* About what a block and a frame take, for the memory budget. */
    size_t frame_bytes;
    size_t max_codewords; /* In a frame; at least 1. */
    /* 0, or frames vary in size and hold no samples. Each borrows the codewords and the memory that track
     * asks for, and demap reads the input, up to this far before the start of the block that emitted the
     * frame. */
    size_t max_borrowed_samples;
    size_t max_borrowed_bytes;
    unsigned max_attempts; /* How often a frame may go through demap. */
    bool joins_packets;    /* Packets may be joined into one datagram or message, as TS packets are. */
} waveform_layout;

/* Samples are finite: the pipeline has zeroed any that were not. Indices count from the start of the
 * input. A run is the samples between two gaps or flushes; outside its run, a block reads zeros. */
typedef struct {
    const float complex *samples;
    size_t n_samples;
    uint64_t first_sample;
    bool ends_run; /* Nothing follows, so there may be fewer samples than were asked for. */
    /* For tune's first call after a flush: this may be another signal. After a gap it is the same one. */
    bool begins_signal;
} sample_span;

/* tune is first called with no samples, and then with each span that it asks for, until it is ready.
 * At the end of a run, a tune that is not ready drops what is left. */
typedef struct {
    size_t n_dropped; /* Samples at the span's start that are of no more use. */
    bool ready;
    size_t n_wanted; /* If not ready: the length of the next span. */
    /* If ready: blocks follow each other from the first sample not dropped. */
    size_t block_samples, overlap_before, overlap_after;
} tune_result;

/* The start of a waveform's own block type. */
typedef struct {
    /* The block's own samples, fewer at the end of a run. front may also read overlap_before samples
     * before them and block_samples + overlap_after from their start. The pointer is for front only. */
    sample_span span;
    size_t n_invalid; /* The pipeline's own: how many of them were not finite. */
} waveform_block;

/* Blocks in a row that go through front together. */
typedef struct {
    unsigned slot; /* Tells it from the other groups in flight. */
    waveform_block **blocks;
    size_t n_blocks;
    uint64_t run_first, run_end; /* The end as far as is known: past the last overlap, unless the run ends. */
} block_group;

enum { FRAME_PLOT_POINTS = 128, FRAME_MODE_BYTES = 48 };

typedef enum {
    FRAME_DATA,
    FRAME_BREAK,    /* No data: lock was lost, the input had a gap, or it ended. Goes straight to deframe. */
    FRAME_IDLE,     /* The pipeline's own note of dummy frames. No stage sees it. */
    FRAME_RESERVED, /* The same, of reserved frames. */
} frame_kind;

/* The pipeline owns the buffers, which have room for any of the layout's codes. */
typedef struct {
    int8_t *llr;               /* From demap: the code's sent bits. */
    uint8_t *message;          /* From the decoder: its best guess, even if parity fails. */
    uint16_t code;             /* From demap: an index into the layout's codes. */
    qcrx_frame_result decoded; /* From the decoder. */
    bool good;   /* From check, and false until then. A good codeword is left out of further attempts. */
    bool is_due; /* The pipeline's own: it goes to the decoder. If it is hopeless, it fails as all zeros. */
} waveform_codeword;

/* Converts input samples, counted as in sample_span. They must lie in the frame's run, and no later than the
 * end of the block that emitted it. */
typedef struct {
    void (*read)(const void *context, uint64_t first_sample, size_t n_samples, float complex *out);
    const void *context;
} sample_reader;

/* Where a run lies in time. */
typedef struct {
    uint64_t first_sample;
    uint64_t n_lost; /* In all the gaps before it, as far as is known. */
    uint64_t
        arrival_ns; /* Of its first samples, since 1970. Only for a user who asks for the clock's time. */
} run_origin;

/* The start of a waveform's own frame type. */
typedef struct {
    frame_kind kind; /* From track. */
    /* From track: the input sample, counted as in sample_span, nearest to the middle of its first symbol. */
    uint64_t first_sample;
    run_origin run;              /* From the pipeline. */
    char mode[FRAME_MODE_BYTES]; /* From track or demap: for people, as "8PSK 3/4 normal pilots". */
    float esn0_db;               /* From demap; NaN if unknown. */
    float needed_esn0_db;        /* From demap: about the least at which its mode decodes; NaN if unknown. */
    double cfo_hz;               /* From track or demap: the carrier's place above frequency_offset_hz. */
    double drift_hz_per_s;       /* From the pipeline: how fast that moves; NaN if unknown. */
    channel_report channel;      /* From survey. */
    float complex plot[FRAME_PLOT_POINTS]; /* From demap: some corrected symbols, at unit mean energy. */
    size_t n_plot_points;
    /* If frames borrow. Track gives the counts, which are otherwise 0, and the pipeline the rest. */
    size_t n_borrowed_codewords, n_borrowed_bytes;
    void *borrowed_memory;        /* From demap to deframe. */
    sample_reader input;          /* For demap. */
    waveform_codeword *codewords; /* The pipeline's: those borrowed, or else max_codewords of them. */
    size_t n_good_bits;           /* From a packet radio's check: its message bits, if it is good. */
    size_t n_codewords;           /* From demap's attempt 0, and 0 until then. */
    /* From track, and false unless it says so: it may be a false alarm, so only what is good counts. */
    bool tentative;
    /* From track, and false unless it says so: its samples are on the host, and the card is not to demap it.
     */
    bool stays_on_host; /* Nor is it surveyed. */
    bool is_surveyed;   /* From the pipeline, for demap: survey will see it. */
    bool good;          /* From the pipeline, for deframe: the last check's verdict. */
} waveform_frame;

/* How track hands frames on. `take` waits for a free frame and never fails; every frame taken is emitted
 * before the next is taken, and before track returns. */
typedef struct {
    waveform_frame *(*take)(void *context);
    void (*emit)(void *context, waveform_frame *frame);
    void *context;
} frame_emitter;

/* DVB-S2's scrambling code, and how it is known. */
typedef struct {
    enum { GOLD_NONE, GOLD_GUESSED, GOLD_GIVEN, GOLD_FOUND } source;
    uint32_t code;
} gold_choice;

typedef struct {
    /* Call tune again, from the sample after this block; results of front for later blocks are thrown
     * away. The end of a run always does so. */
    bool retune;
    bool locked;
    uint64_t n_sync_losses;     /* So far. */
    uint64_t n_dummy_frames;    /* Since the signal began: frames that only fill time, and are not emitted. */
    uint64_t n_reserved_frames; /* So far: frames in a mode that the standard reserves, not emitted either. */
    double symbol_rate_hz;      /* NaN if unknown. */
    double rolloff;             /* NaN if unknown. */
    bool inverted;              /* The spectrum is mirrored. */
    frontend_choice frontend;   /* The one in use. */
    gold_choice gold;
} track_result;

typedef struct {
    const uint8_t *bytes;
    size_t n_bytes;
    uint16_t payload_offset; /* The bytes of a file's own headers, before the packet itself. */
    bool is_file_header;     /* No packet, but what a file of them must start with, as a pcap file does. */
    bool flagged;            /* Known to be damaged. */
    bool has_stream_id;      /* The carrier holds several streams. */
    uint8_t stream_id;
} waveform_packet;

typedef struct {
    void (*write)(void *context, const waveform_packet *packet);
    void *context;
} packet_writer;

enum { MAX_STREAM_IDS = 256, MAX_UNRECEIVABLE_KINDS = 24 };

/* Totals that deframe keeps up to date. */
typedef struct {
    uint64_t n_packets_flagged; /* Written, but marked as damaged. */
    uint64_t n_packets_dropped; /* Begun, but incomplete or failing their own check. */
    uint64_t n_frames_skipped;  /* Good, but of another stream or of a kind that the payload cannot take. */
    bool stream_seen[MAX_STREAM_IDS];
    /* Frames that were seen but cannot be received, by kind. The names are static, and end with NULL. */
    const char *unreceivable_kinds[MAX_UNRECEIVABLE_KINDS];
    uint64_t n_unreceivable[MAX_UNRECEIVABLE_KINDS];
} deframe_counters;

typedef struct card_stages card_stages; /* In rx/dsp/card/card_stages.h. */

typedef struct {
    const char *name;
    const card_stages *on_card; /* NULL if it has no GPU front end. */
    bool is_continuous;         /* It never comes in bursts, so a lock is held for long through silence. */
    /* Lone frames of many senders on a known channel: there is no carrier to find, lock to or rate. */
    bool is_packet_radio;

    qcrx_status (*create)(void **state, const waveform_options *options, waveform_layout *layout);
    void (*destroy)(void *state);

    /* Made at start, on one thread. NULL means out of memory. A scratch belongs to one worker thread. */
    void *(*create_scratch)(const void *state);
    void (*destroy_scratch)(void *scratch);
    waveform_block *(*create_block)(const void *state);
    void (*destroy_block)(waveform_block *block);
    waveform_frame *(*create_frame)(const void *state);
    void (*destroy_frame)(waveform_frame *frame);

    qcrx_status (*tune)(void *state, const sample_span *span, tune_result *result);
    void (*front)(const void *state, void *scratch, waveform_block *block);
    /* At the end of a run it emits every frame that it can; the pipeline then adds a FRAME_BREAK. */
    void (*track)(void *state, waveform_block *block, const frame_emitter *frames, track_result *result);
    /* Says how many codewords the frame has, perhaps none, and writes the code and the LLRs of each that is
     * not good yet. Returns false if it has nothing worth checking, which ends the frame's attempts.
     *
     * Attempt 0 is the cheapest. It runs once for every FRAME_DATA, even in a receiver that has failed, and
     * waits for nothing but a worker: so track may lend a frame memory, and wait to get it back. A later
     * attempt runs only if check failed, and keeps the count of codewords. */
    bool (*demap)(const void *state, void *scratch, waveform_frame *frame, unsigned attempt);
    /* Marks the codewords that are good, and says whether the whole frame is. */
    bool (*check)(const void *state, void *scratch, waveform_frame *frame);
    /* May be NULL. Fills the frame's channel, after its last attempt. It may spoil the LLRs. */
    void (*survey)(const void *state, void *scratch, waveform_frame *frame);
    /* A frame that never reached check comes as a FRAME_BREAK. */
    void (*deframe)(void *state, const waveform_frame *frame, const packet_writer *packets,
                    deframe_counters *counters);

    /* Both or neither; on deframe's thread. After its deframe, says why a frame that track emitted as data
     * gave nothing useful. Later, puts one of those faults into words that can follow "locked, but". */
    reception_fault (*diagnose)(void *state, const waveform_frame *frame);
    void (*explain)(const void *state, reception_fault fault, char *text, size_t capacity);
} waveform;
