#include "io/llr_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "io/llr_scale.h"
#include "qcrx/decoder.h"

const char *const llr_format_names[] = {"f32", "i8", "i16", NULL};
static const size_t llr_bytes[] = {sizeof(float), sizeof(int8_t), sizeof(int16_t)};

qcrx_status llr_reader_open(llr_reader *reader, const frame_file_options *options, llr_format format)
{
    *reader = (llr_reader){
        .format = format, .frame_llrs = options->frame_size, .scale = 1, .first_fitting_scale = 1};
    frame_file_options in_bytes = *options;
    in_bytes.frame_size *= llr_bytes[format];
    TRY(frame_reader_open(&reader->frames, &in_bytes));
    reader->values = malloc(reader->frame_llrs * sizeof *reader->values);
    return reader->values ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

void llr_reader_close(llr_reader *reader)
{
    frame_reader_close(&reader->frames);
    free(reader->values);
}

void llr_reader_set_scale(llr_reader *reader, double scale, size_t n_message_bits)
{
    reader->scale = scale;
    reader->n_message_bits = n_message_bits;
}

/* In whole units. */
static const float *values_of(llr_reader *reader, size_t frame)
{
    const void *start = reader->frames.bytes + frame * reader->frames.options.frame_size;
    if (reader->format == LLR_F32)
        return start;
    const int8_t *bytes = start;
    const int16_t *words = start;
    for (size_t i = 0; i < reader->frame_llrs; i++)
        reader->values[i] = (float)(reader->format == LLR_I8 ? bytes[i] : words[i]) / QCRX_LLR_STEPS_PER_UNIT;
    return reader->values;
}

double llr_reader_fitting_scale(llr_reader *reader, size_t frame)
{
    return llr_scale_estimate(values_of(reader, frame), reader->frame_llrs, reader->n_message_bits);
}

static qcrx_status scale_floats(float *llr, const float *values, size_t count, double scale)
{
    int any_nan = 0;
    for (size_t i = 0; i < count; i++) {
        any_nan |= isnan(values[i]);
        llr[i] = (float)(values[i] * scale);
    }
    return any_nan ? FAIL(QCRX_ERR_INPUT, "an LLR is NaN") : QCRX_OK;
}

qcrx_status llr_reader_convert(llr_reader *reader, void *llr, size_t frame, double scale)
{
    if (reader->gives_floats)
        return scale_floats(llr, values_of(reader, frame), reader->frame_llrs, scale);
    if (scale == 1 && reader->format == LLR_I8) {
        memcpy(llr, reader->frames.bytes + frame * reader->frame_llrs, reader->frame_llrs);
        return QCRX_OK;
    }
    const float *values = values_of(reader, frame);
    for (size_t i = 0; scale != 1 && i < reader->frame_llrs; i++)
        reader->values[i] = (float)(values[i] * scale);
    return qcrx_llr_quantize(llr, scale == 1 ? values : reader->values, reader->frame_llrs);
}

size_t llr_reader_count_erased(const llr_reader *reader, const void *llr)
{
    const float *values = llr;
    const int8_t *steps = llr;
    size_t count = 0;
    for (size_t i = 0; i < reader->frame_llrs; i++)
        count += reader->gives_floats ? fabsf(values[i]) < 0.5f / QCRX_LLR_STEPS_PER_UNIT : steps[i] == 0;
    return count;
}

static qcrx_status fail_at_nan(const llr_reader *reader)
{
    const uint64_t index = reader->nan_place - 1;
    return FAIL(QCRX_ERR_INPUT,
                "%s: NaN in frame %" PRIu64 " at LLR %" PRIu64 " (both counting from 0), at byte %" PRIu64,
                reader->frames.name, index / reader->frame_llrs, index % reader->frame_llrs,
                index * sizeof(float));
}

static size_t first_nan(const float *values)
{
    size_t index = 0;
    while (!isnan(values[index]))
        index++;
    return index;
}

qcrx_status llr_reader_next(llr_reader *reader, void *llr, size_t *n_frames)
{
    *n_frames = 0;
    if (reader->nan_place)
        return fail_at_nan(reader);
    const uint64_t n_earlier = reader->frames.n_frames;
    size_t n_read;
    TRY(frame_reader_next(&reader->frames, &n_read));
    if (n_earlier == 0 && n_read > 0 && reader->n_message_bits > 0)
        reader->first_fitting_scale = llr_reader_fitting_scale(reader, 0);

    const size_t frame_bytes = reader->frame_llrs * (reader->gives_floats ? sizeof(float) : sizeof(int8_t));
    for (size_t frame = 0; frame < n_read; *n_frames = ++frame) {
        const double scale =
            reader->scale == LLR_SCALE_AUTO ? llr_reader_fitting_scale(reader, frame) : reader->scale;
        if (llr_reader_convert(reader, (char *)llr + frame * frame_bytes, frame, scale) != QCRX_OK) {
            reader->nan_place =
                (n_earlier + frame) * reader->frame_llrs + first_nan(values_of(reader, frame)) + 1;
            return frame > 0 ? QCRX_OK : fail_at_nan(reader);
        }
    }
    return QCRX_OK;
}
