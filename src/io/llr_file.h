/* Reads frames of LLRs, and brings them to the decoder's steps. Close a reader even if opening it fails. */
#pragma once

#include "io/frame_file.h"

typedef enum { LLR_F32, LLR_I8, LLR_I16 } llr_format;
extern const char *const llr_format_names[];

enum { LLR_SCALE_AUTO = 0 };

typedef struct {
    frame_reader frames;
    llr_format format;
    size_t frame_llrs;
    uint64_t nan_place; /* In the file, counting from 1; 0 until a NaN is found. */
    float *values;      /* Room for a frame. */
    bool gives_floats;  /* In whole units, in place of steps. Set it before the first read. */

    double scale;               /* The file's values times this are LLRs. */
    size_t n_message_bits;      /* 0 until llr_reader_set_scale. */
    double first_fitting_scale; /* Of the file's first frame. */
} llr_reader;

qcrx_status llr_reader_open(llr_reader *reader, const frame_file_options *options, llr_format format);
void llr_reader_close(llr_reader *reader);

/* The scale is 1 until this is called. With LLR_SCALE_AUTO, each frame gets the one that fits it. */
void llr_reader_set_scale(llr_reader *reader, double scale, size_t n_message_bits);

qcrx_status llr_reader_next(llr_reader *reader, void *llr, size_t *n_frames);

/* Of the frame at `llr`, as this reader gave it: the LLRs that are under half a step. */
size_t llr_reader_count_erased(const llr_reader *reader, const void *llr);

/* These two take one of the frames that the latest read gave. */
double llr_reader_fitting_scale(llr_reader *reader, size_t frame);
qcrx_status llr_reader_convert(llr_reader *reader, void *llr, size_t frame, double scale);
