#include "support/links.h"

#include <stdio.h>

#include "base/arith.h"
#include "base/error.h"
#include "options/decoder_settings.h"
#include "support/harness.h"

const link_case link_cases[N_LINK_CASES] = {
    {"code=nr-bg2-7 iterations=8 modulation=64qam channel=rayleigh interleaver=random", 7},
    {"code=wimax-576-1/2 iterations=4 algorithm=min-sum convolutional=yes modulation=8psk channel=rayleigh",
     8},
    {"mcs=12 prbs=1 iterations=6 algorithm=min-sum", 6},
    {"mcs=12 prbs=1 iterations=6 algorithm=min-sum rv=0,2,3 channel=rayleigh coherence=frame", 2},
};

typedef struct {
    link_settings link;
    qcrx_decoder_options decoder;
} all_settings;

static const option_group groups[] = {
    LINK_OPTION_GROUPS(offsetof(all_settings, link)),
    {.options = decoder_option_table, .offset = offsetof(all_settings, decoder)},
    {0},
};

static qcrx_status read_options(option_set *set, all_settings *settings, const char *options)
{
    char copy[LINK_TEXT_BYTES], *rest = copy;
    snprintf(copy, sizeof copy, "%s", options);
    while (rest) {
        const char *name = strsep(&rest, "=");
        TRY(option_set_value(set, name, strsep(&rest, " ")));
    }
    TRY(decoder_settings_finish(&settings->decoder, set));
    return link_settings_finish(&settings->link, set);
}

qcrx_status test_link_open(ber_link **out, const char *options, qcrx_backend backend, uint32_t n_threads)
{
    all_settings settings = {0};
    option_set *set;
    assert_ok(option_set_create(&set, groups, &settings));
    qcrx_status status = read_options(set, &settings, options);
    settings.decoder.backend = backend;
    settings.decoder.n_threads = n_threads;
    if (status == QCRX_OK)
        status = link_open(out, &settings.link, &settings.decoder, NULL);
    option_set_destroy(set);
    return status;
}

error_tally test_link_run(ber_link *link, link_draw draw, size_t run_frames, frame_outcome *outcomes)
{
    const link_facts *facts = link_get_facts(link);
    run_frames = round_up(MIN(run_frames, facts->max_frames), facts->step_frames);
    error_tally tally = {0};
    for (link_draw run = draw; tally.n_frames < draw.n_frames; run.first_frame += run.n_frames) {
        const frame_outcome *found;
        run.n_frames = MIN(run_frames, draw.n_frames - tally.n_frames);
        assert_ok(link_run(link, &run, &found));
        if (outcomes)
            memcpy(outcomes + tally.n_frames, found, run.n_frames * sizeof *found);
        for (size_t i = 0; i < run.n_frames; i++)
            tally_add(&tally, &found[i]);
    }
    return tally;
}

static bool same_outcome(const frame_outcome *a, const frame_outcome *b)
{
    return a->n_bit_errors == b->n_bit_errors && a->result.n_iterations == b->result.n_iterations &&
           a->result.parity_ok == b->result.parity_ok && a->n_retransmissions == b->n_retransmissions &&
           a->is_dropped == b->is_dropped;
}

error_tally assert_frames_depend_on_their_numbers_alone(const link_case *tried, qcrx_backend backend)
{
    enum { N_FRAMES = 300, FIRST_OF_END = 256, SHORT_RUN_FRAMES = 13 };
    frame_outcome whole[N_FRAMES] = {0}, parts[N_FRAMES] = {0};
    ber_link *link = NULL;
    assert_ok(test_link_open(&link, tried->options, backend, 1));
    const error_tally tally =
        test_link_run(link, (link_draw){5, 1, tried->esn0_db, 0, N_FRAMES}, N_FRAMES, whole);
    link_close(link);
    ck_assert_uint_gt(tally.n_frame_errors, N_FRAMES / 20);
    ck_assert_uint_lt(tally.n_frame_errors, N_FRAMES - N_FRAMES / 20);

    assert_ok(test_link_open(&link, tried->options, backend, 3));
    test_link_run(link, (link_draw){5, 1, tried->esn0_db, FIRST_OF_END, N_FRAMES - FIRST_OF_END},
                  SHORT_RUN_FRAMES, parts + FIRST_OF_END);
    test_link_run(link, (link_draw){5, 1, tried->esn0_db, 0, FIRST_OF_END}, SHORT_RUN_FRAMES, parts);
    link_close(link);
    for (size_t i = 0; i < N_FRAMES; i++)
        ck_assert_msg(same_outcome(&whole[i], &parts[i]), "%s: frame %zu differs", tried->options, i);
    return tally;
}
