/* What decode and nr decode share: the options that name their files, and what they write there. */
#pragma once

#include "cli/command.h"
#include "io/formats/json_line.h"
#include "io/llr_file.h"
#include "qcrx/decoder.h"

typedef struct {
    const char *input, *output, *summary;
    llr_format format;
    double llr_scale;
} decode_file_settings;

extern const option_spec decode_file_option_table[];

/* Start from zeros. */
typedef struct {
    packet_sink *messages, *summary;
    uint64_t n_frames, n_failed, n_iterations;
} decode_output;

qcrx_status decode_output_open(decode_output *out, const decode_file_settings *settings, logger log);

/* Passes `status` on, unless closing fails. */
qcrx_status decode_output_close(decode_output *out, qcrx_status status);

/* Writes the messages, and counts them. */
qcrx_status decode_output_write(decode_output *out, const uint8_t *messages, size_t message_bits,
                                const qcrx_frame_result *results, size_t n_frames);

/* For json_sink_write, of a run that ended with `status`. */
json_t *decode_output_summary(const decode_output *out, const llr_reader *reader, qcrx_status status,
                              qcrx_backend backend);

void decode_output_tell_of_failures(const decode_output *out, const logger *log);

/* A sink for lines of JSON, or NULL if there is no path. */
qcrx_status json_sink_open(packet_sink **out, const char *path, logger log);
qcrx_status json_sink_write(packet_sink *sink, json_t *object); /* Releases the object. */
