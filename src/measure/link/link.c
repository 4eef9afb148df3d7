#include "measure/link/link.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/digest.h"
#include "base/error.h"
#include "ldpc/code/code.h"
#include "measure/link/link_driver.h"

struct ber_link {
    qcrx_code *code;
    link_settings settings;
    link_facts facts;
    const link_driver *driver;
    void *state;
};

static qcrx_status open_driver(ber_link *link, const link_settings *settings,
                               const qcrx_decoder_options *decoder, const logger *log)
{
    if (link_is_nr(settings)) {
        link->driver = &nr_link;
    } else {
        code_settings code = settings->code;
        code.log = *log;
        TRY(code_settings_open(&link->code, &code));
        link->driver = settings->convolutional ? &convolutional_link : &block_link;
    }
    link->state = calloc(1, link->driver->state_bytes);
    if (!link->state)
        return FAIL_OUT_OF_MEMORY();
    link->facts =
        (link_facts){.code = link->code, .max_transmissions = 1, .decoder = *decoder, .step_frames = 1};
    return link->driver->open(link->state, &link->facts, &(link_setup){settings, link->code, decoder, log});
}

qcrx_status link_open(ber_link **out, const link_settings *settings, const qcrx_decoder_options *decoder,
                      const logger *log)
{
    *out = NULL;
    ber_link *link = calloc(1, sizeof *link);
    if (!link)
        return FAIL_OUT_OF_MEMORY();
    const qcrx_status status = open_driver(link, settings, decoder, log ? log : &(logger){0});
    if (status != QCRX_OK) {
        link_close(link);
        return status;
    }
    link->settings = *settings;
    link_facts *facts = &link->facts;
    facts->n_symbols = (uint32_t)channel_symbols(&link->settings.channel, facts->n_sent_bits);
    facts->esn0_over_ebn0_db = 10 * log10((double)facts->n_message_bits / facts->n_symbols);
    facts->can_fetch = link->driver->fetch_frame != NULL;
    *out = link;
    return QCRX_OK;
}

void link_close(ber_link *link)
{
    if (!link)
        return;
    if (link->state)
        link->driver->close(link->state);
    free(link->state);
    qcrx_code_close(link->code);
    free(link);
}

const link_facts *link_get_facts(const ber_link *link)
{
    return &link->facts;
}

const char *link_warning(const ber_link *link)
{
    return link->driver->warning(link->state);
}

/* It tells apart two files of one name, and shows that two hosts have the same matrix. */
static void record_digest(record *row, const qcrx_code *code)
{
    uint64_t digest = digest_add(0, &code->z, sizeof code->z);
    digest = digest_add(digest, &code->incomplete_circulant, sizeof code->incomplete_circulant);
    digest = digest_add(digest, code->circulants, code->n_circulants * sizeof *code->circulants);
    digest = digest_add(digest, code->sent_of_column, code->n * sizeof *code->sent_of_column);
    digest = digest_add(digest, code->column_of_message, code->k * sizeof *code->column_of_message);
    char text[2 * sizeof digest + 1];
    snprintf(text, sizeof text, "%016" PRIx64, digest);
    record_text(row, "code_digest", text);
}

void link_describe(const ber_link *link, record *row)
{
    record_text(row, "code", link->facts.code_name);
    link_settings_describe(&link->settings, row);
    record_count(row, "n_sent", link->facts.n_sent_bits);
    record_count(row, "k", link->facts.n_message_bits);
    if (link->code)
        record_digest(row, link->code);
    else
        record_real(row, "target_rate", link->settings.nr_format.target_rate);
}

static frame_draw draw_frames(const ber_link *link, const link_draw *draw, size_t n_frames)
{
    return (frame_draw){draw->seed,        draw->point, channel_sigma(draw->esn0_db),
                        draw->first_frame, n_frames,    link->settings.channel};
}

qcrx_status link_run(ber_link *link, const link_draw *draw, const frame_outcome **outcomes)
{
    const link_facts *facts = &link->facts;
    if (draw->n_frames == 0 || draw->n_frames > facts->max_frames ||
        draw->first_frame % facts->step_frames != 0)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "a run has 1 to %zu frames from a multiple of %zu, not %zu from %" PRIu64,
                    facts->max_frames, facts->step_frames, draw->n_frames, draw->first_frame);
    const frame_draw frames = draw_frames(link, draw, draw->n_frames);
    return link->driver->run(link->state, &frames, outcomes);
}

qcrx_status link_fetch_frame(ber_link *link, const link_draw *draw, uint8_t *message, int8_t *llr)
{
    if (!link->facts.can_fetch)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "a convolutional code's frames cannot be decoded alone, so none is kept");
    const frame_draw frame = draw_frames(link, draw, 1);
    return link->driver->fetch_frame(link->state, &frame, message, llr);
}
