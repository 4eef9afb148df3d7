#include "cli/scale_check.h"

#include <math.h>

#include "base/error.h"

enum { MAX_TRIED_FRAMES = 16 };

static bool is_further_than(double ratio, double factor, const llr_reader *reader)
{
    return fabs(log(factor / reader->scale)) > log(ratio);
}

/* True LLRs that claim so little could not have decoded. */
static bool is_too_faint(const llr_reader *reader, const void *llr)
{
    const double telling_ratio = 3, telling_share = 0.03;
    return reader->first_fitting_scale > telling_ratio * reader->scale &&
           (double)llr_reader_count_erased(reader, llr) > telling_share * (double)reader->frame_llrs;
}

qcrx_status scale_check_frames(scale_check *check, llr_reader *reader, const checked_frames *frames)
{
    if (reader->scale == LLR_SCALE_AUTO)
        return QCRX_OK;
    if (reader->frames.n_frames == frames->n_frames && frames->results[0].parity_ok)
        check->is_too_faint = is_too_faint(reader, frames->llr);
    const double harmless_ratio = 1.4;
    for (size_t i = 0; i < frames->n_frames && check->n_tried < MAX_TRIED_FRAMES; i++) {
        if (frames->results[i].parity_ok)
            continue;
        const double factor = llr_reader_fitting_scale(reader, i);
        if (!is_further_than(harmless_ratio, factor, reader))
            continue;
        TRY(llr_reader_convert(reader, frames->llr, i, factor));
        TRY(frames->decode_first(frames->context));
        check->n_tried++;
        check->n_mended += frames->results[0].parity_ok;
        check->log_factor_sum += frames->results[0].parity_ok ? log(factor) : 0;
    }
    return QCRX_OK;
}

void scale_check_tell(const scale_check *check, const llr_reader *reader, const logger *log)
{
    if (check->n_mended > 0)
        log_line(log,
                 "the LLRs are not to scale: of %u failed frames tried again, %u decode when the file's "
                 "values are multiplied by about %.2g; try `llr-scale = auto`",
                 check->n_tried, check->n_mended, exp(check->log_factor_sum / check->n_mended));
    else if (check->is_too_faint)
        log_line(log,
                 "the LLRs are not to scale, which costs sensitivity: the file's values should be multiplied "
                 "by about %.2g; try `llr-scale = auto`",
                 reader->first_fitting_scale);
}

void scale_check_tell_of_stream(const llr_reader *reader, const logger *log)
{
    const double telling_ratio = 4;
    if (reader->scale != LLR_SCALE_AUTO &&
        is_further_than(telling_ratio, reader->first_fitting_scale, reader))
        log_line(log,
                 "the LLRs may not be to scale: the code would expect the file's values multiplied by about "
                 "%.2g; try `llr-scale = auto`",
                 reader->first_fitting_scale);
}
