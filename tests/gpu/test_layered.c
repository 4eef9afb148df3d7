/* The layered decoder on the card, through the public API. Written-out kernels have their own test. */
#include <cuda_runtime_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "ldpc/backend.h"
#include "ldpc/edges.h"
#include "support/device_memory.h"
#include "support/frames.h"
#include "support/harness.h"

enum { MAX_CODES = 21, KIB = 1 << 10 };

static qcrx_decoder *make_decoder(const qcrx_code *const *codes, size_t n_codes, qcrx_decoder_options options,
                                  ldpc_overrides overrides)
{
    options.struct_bytes = sizeof options;
    options.backend = overrides.reference ? QCRX_BACKEND_CPU : QCRX_BACKEND_CUDA;
    options.max_batch_frames = options.max_batch_frames ? options.max_batch_frames : 512;
    overrides.kernel = overrides.kernel ? overrides.kernel : LDPC_KERNEL_TABLE_DRIVEN;
    qcrx_decoder *decoder = NULL;
    assert_ok(ldpc_decoder_create(&decoder, codes, n_codes, &options, &overrides));
    return decoder;
}

static void decode(const qcrx_code *code, qcrx_batch batch, qcrx_decoder_options options,
                   ldpc_overrides overrides)
{
    qcrx_decoder *decoder = make_decoder(&code, 1, options, overrides);
    assert_ok(qcrx_decoder_run(decoder, &batch));
    qcrx_decoder_destroy(decoder);
}

static void assert_same_output(const test_frames *a, const test_frames *b)
{
    ck_assert_mem_eq(a->decoded, b->decoded, a->n_frames * a->message_bytes);
    ck_assert_mem_eq(a->results, b->results, a->n_frames * sizeof *a->results);
}

/* Frames of several codes, dealt in turn into one batch. */
typedef struct {
    qcrx_code *codes[MAX_CODES];
    test_frames frames[MAX_CODES];
    size_t n_codes;
} mixture;

static void mixture_add(mixture *mix, const char *name, size_t n_frames, double ebn0_db)
{
    mix->codes[mix->n_codes] = open_code(name);
    mix->frames[mix->n_codes] = test_frames_make(mix->codes[mix->n_codes], n_frames, ebn0_db, mix->n_codes);
    mix->n_codes++;
}

static void mixture_decode(mixture *mix, ldpc_overrides overrides)
{
    const size_t n_each = mix->frames[0].n_frames, n_frames = n_each * mix->n_codes;
    size_t n_llrs = 0;
    for (size_t c = 0; c < mix->n_codes; c++)
        n_llrs += n_each * mix->frames[c].n_sent;
    int8_t *llr = malloc(n_llrs);
    uint8_t *messages = malloc(n_llrs);
    uint16_t *code_of = calloc(n_frames, sizeof *code_of);
    qcrx_frame_result *results = calloc(n_frames, sizeof *results);
    for (size_t i = 0, at = 0; i < n_frames; at += mix->frames[code_of[i++]].n_sent) {
        const test_frames *own = &mix->frames[code_of[i] = i % mix->n_codes];
        memcpy(llr + at, own->llr + i / mix->n_codes * own->n_sent, own->n_sent);
    }

    qcrx_decoder *decoder = make_decoder((const qcrx_code *const *)mix->codes, mix->n_codes,
                                         (qcrx_decoder_options){.max_iterations = 20}, overrides);
    const qcrx_batch batch = {sizeof batch, n_frames, code_of, llr, messages, .results = results};
    assert_ok(qcrx_decoder_run(decoder, &batch));
    qcrx_decoder_destroy(decoder);

    for (size_t i = 0, at = 0; i < n_frames; at += mix->frames[code_of[i++]].message_bytes) {
        const test_frames *own = &mix->frames[code_of[i]];
        memcpy(own->decoded + i / mix->n_codes * own->message_bytes, messages + at, own->message_bytes);
        own->results[i / mix->n_codes] = results[i];
    }
    free(llr);
    free(messages);
    free(code_of);
    free(results);
}

static void mixture_free(mixture *mix)
{
    for (size_t c = 0; c < mix->n_codes; c++) {
        test_frames_free(&mix->frames[c]);
        qcrx_code_close(mix->codes[c]);
    }
}

static const size_t shared_caps[] = {0, 99 * KIB, 64 * KIB};

START_TEST(every_dvbs2_code_decodes_in_one_launch)
{
    mixture mix = {0};
    for (size_t i = 0; qcrx_code_builtin_name(i); i++) {
        const char *name = qcrx_code_builtin_name(i);
        if (strncmp(name, "dvbs2-", strlen("dvbs2-")) != 0)
            continue;
        qcrx_code *code = open_code(name);
        const double rate = (double)code->k / code->n;
        qcrx_code_close(code);
        mixture_add(&mix, name, 2, fmax(2, 6.5 * rate - 1.2));
    }
    ck_assert_uint_eq(mix.n_codes, MAX_CODES);
    mixture_decode(&mix, (ldpc_overrides){.max_shared_bytes = shared_caps[_i]});
    for (size_t c = 0; c < mix.n_codes; c++)
        ck_assert_msg(test_frames_wrong(&mix.frames[c]) + test_frames_failed(&mix.frames[c]) == 0, "%s",
                      mix.codes[c]->name);
    mixture_free(&mix);
}
END_TEST

/* Alone, a code has other neighbours, another block size and, under the cap, another memory. */
START_TEST(a_frame_does_not_depend_on_its_batch)
{
    mixture mix = {0};
    mixture_add(&mix, "wifi-648-1/2", 13, 1.2);
    mixture_add(&mix, "nr-bg2-7", 13, 0.5);
    mixture_add(&mix, "dvbs2-16200-5/6", 13, 2.7);
    mixture_add(&mix, "ccsds-tc-128", 13, 2);
    mixture_add(&mix, "ccsds-c2", 13, 3.5);
    mixture_decode(&mix, (ldpc_overrides){.max_shared_bytes = shared_caps[_i]});
    for (size_t c = 0; c < mix.n_codes; c++) {
        test_frames alone = test_frames_make(mix.codes[c], mix.frames[c].n_frames, 0, 0);
        memcpy(alone.llr, mix.frames[c].llr, alone.n_frames * alone.n_sent);
        decode(mix.codes[c], test_frames_batch(&alone),
               (qcrx_decoder_options){.max_iterations = 20, .max_batch_frames = 3}, (ldpc_overrides){0});
        assert_same_output(&alone, &mix.frames[c]);
        test_frames_free(&alone);
    }
    mixture_free(&mix);
}
END_TEST

/* A random matrix with no structure: every bit is in three checks. */
static qcrx_code *unstructured_code(unsigned n_rows, unsigned n_columns)
{
    char *text = NULL;
    size_t n_bytes = 0;
    FILE *file = open_memstream(&text, &n_bytes);
    unsigned seed = 1, (*rows_of)[3] = calloc(n_columns, sizeof *rows_of);
    for (unsigned band = 0; band < 3; band++)
        for (unsigned j = 0; j < n_columns; j++) {
            const unsigned other = (unsigned)rand_r(&seed) % (j + 1);
            rows_of[j][band] = rows_of[other][band];
            rows_of[other][band] = band * (n_rows / 3) + j % (n_rows / 3);
        }
    for (unsigned i = 0; i < n_rows; i++)
        for (unsigned j = 0; j < n_columns; j++)
            fprintf(file, "%d%c", rows_of[j][i / (n_rows / 3)] == i ? 0 : -1, j + 1 < n_columns ? ' ' : '\n');
    fclose(file);
    qcrx_code *code = NULL;
    const qcrx_code_options options = {sizeof options, .lifting = 1};
    assert_ok(ldpc_code_from_memory(&code, "random", text, n_bytes, &options));
    free(rows_of);
    free(text);
    return code;
}

/* Near each code's threshold, where a fault in the arithmetic costs the most. */
static const struct waterfall_case {
    const char *code; /* NULL for a matrix with no structure. */
    double ebn0_db;
    size_t n_frames;
    unsigned n_rows, n_columns;
} waterfalls[] = {
    {"wifi-648-1/2", 1.5, .n_frames = 300},
    {"nr-bg1-16", 1.0, .n_frames = 300},
    {"ccsds-tc-128", 2.5, .n_frames = 500},
    {"dvbs2-16200-3/4", 2.2, .n_frames = 24},
    {"dvbs2-64800-1/2", 1.15, .n_frames = 6},
    {"dvbs2-64800-5/6", 3.05, .n_frames = 6},
    {"ccsds-ar4ja-16384-1/2", 1.3, .n_frames = 6},
    {NULL, 2.0, 300, 300, 600},
    {NULL, 5.0, 300, 45, 700},
};

static qcrx_code *open_case(const struct waterfall_case *c)
{
    return c->code ? open_code(c->code) : unstructured_code(c->n_rows, c->n_columns);
}

static double mean_iterations(const test_frames *frames)
{
    double sum = 0;
    for (size_t i = 0; i < frames->n_frames; i++)
        sum += frames->results[i].n_iterations;
    return sum / (double)frames->n_frames;
}

START_TEST(follows_the_floating_point_reference)
{
    const struct waterfall_case *c = &waterfalls[_i / 2];
    const qcrx_decoder_options options = {
        .algorithm = _i % 2 ? QCRX_ALGORITHM_SUM_PRODUCT : QCRX_ALGORITHM_MIN_SUM, .max_iterations = 25};
    qcrx_code *code = open_case(c);
    test_frames frames = test_frames_make(code, c->n_frames, c->ebn0_db, 2);
    decode(code, test_frames_batch(&frames), options, (ldpc_overrides){.reference = true});
    const double n_wrong = (double)test_frames_wrong(&frames), n_iterations = mean_iterations(&frames);
    decode(code, test_frames_batch(&frames), options, (ldpc_overrides){0});

    ck_assert_msg(n_wrong < 0.8 * c->n_frames, "%s: the case is too noisy to tell anything", code->name);
    ck_assert_msg(test_frames_wrong(&frames) <= n_wrong + sqrt(n_wrong) + 1, "%s: %zu frames wrong, not %.0f",
                  code->name, test_frames_wrong(&frames), n_wrong);
    ck_assert_msg(mean_iterations(&frames) <= 1.15 * n_iterations, "%s: %.1f iterations, not %.1f",
                  code->name, mean_iterations(&frames), n_iterations);
    test_frames_free(&frames);
    qcrx_code_close(code);
}
END_TEST

static bool checks_hold(const qcrx_code *code, const ldpc_circulant *edges, const float *soft)
{
    bool odd = false;
    for (uint32_t e = 0, n_edges = ldpc_count_edges(code); e < n_edges; e++) {
        if (odd && edges[e].row != edges[e - 1].row)
            return false;
        odd ^= soft[edges[e].column] < 0;
    }
    return !odd;
}

START_TEST(the_verdict_is_that_of_the_soft_output)
{
    const struct waterfall_case *c = &waterfalls[_i];
    qcrx_code *code = open_case(c);
    ldpc_circulant *edges = NULL;
    assert_ok(ldpc_list_edges(&edges, code));
    test_frames frames = test_frames_make(code, MIN(c->n_frames, 60), c->ebn0_db, 3);
    qcrx_batch batch = test_frames_batch(&frames);
    batch.soft = calloc(frames.n_frames * code->n, sizeof(float));
    decode(code, batch, (qcrx_decoder_options){.max_iterations = 16}, (ldpc_overrides){0});
    for (size_t i = 0; i < frames.n_frames; i++)
        ck_assert_msg(frames.results[i].parity_ok == checks_hold(code, edges, batch.soft + i * code->n),
                      "%s: frame %zu", code->name, i);
    free(batch.soft);
    free(edges);
    test_frames_free(&frames);
    qcrx_code_close(code);
}
END_TEST

static const char *const extreme_codes[] = {"wifi-1944-1/2", "nr-bg1-96", "dvbs2-64800-2/3"};

START_TEST(saturated_llrs_survive_200_iterations_and_silence_fails)
{
    qcrx_code *code = open_code(extreme_codes[_i / 2]);
    test_frames frames = test_frames_make(code, 3, 12, 4);
    for (size_t i = 0; i < 2 * frames.n_sent; i++)
        frames.llr[i] = (frames.llr[i] < 0) != (i % 401 == 7) ? INT8_MIN : INT8_MAX;
    memset(frames.llr + 2 * frames.n_sent, 0, frames.n_sent);
    const qcrx_decoder_options options = {.algorithm =
                                              _i % 2 ? QCRX_ALGORITHM_SUM_PRODUCT : QCRX_ALGORITHM_MIN_SUM,
                                          .max_iterations = 200,
                                          .no_early_stop = true};
    decode(code, test_frames_batch(&frames), options, (ldpc_overrides){.kernel = LDPC_KERNEL_BEST});
    ck_assert_mem_eq(frames.decoded, frames.messages, 2 * frames.message_bytes);
    ck_assert(frames.results[0].parity_ok && frames.results[1].parity_ok && !frames.results[2].parity_ok);
    ck_assert_uint_eq(frames.results[0].n_iterations, 200);
    test_frames_free(&frames);
    qcrx_code_close(code);
}
END_TEST

/* Each of these decodes the same frames another way, and must give what pageable host memory does. */
static void from_the_callers_stream(qcrx_decoder *decoder, test_frames *frames)
{
    cudaStream_t stream = NULL;
    ck_assert_int_eq(cudaStreamCreate(&stream), cudaSuccess);
    const size_t message_bytes = frames->n_frames * frames->message_bytes,
                 result_bytes = frames->n_frames * sizeof *frames->results;
    qcrx_batch batch = test_frames_batch(frames);
    batch.llr = device_copy_of(frames->llr, frames->n_frames * frames->n_sent);
    batch.messages = device_junk(message_bytes);
    batch.results = device_junk(result_bytes);
    batch.memory = QCRX_MEMORY_DEVICE;
    batch.stream = stream;
    assert_ok(qcrx_decoder_run(decoder, &batch));
    device_read(frames->decoded, batch.messages, message_bytes);
    device_read(frames->results, batch.results, result_bytes);
    device_free_all();
    ck_assert_int_eq(cudaStreamDestroy(stream), cudaSuccess);
}

static void from_pinned_batches_in_flight(qcrx_decoder *decoder, test_frames *frames)
{
    const size_t n_each = frames->n_frames / QCRX_MAX_IN_FLIGHT;
    qcrx_batch batches[QCRX_MAX_IN_FLIGHT];
    for (size_t b = 0; b < QCRX_MAX_IN_FLIGHT; b++) {
        void *llr = NULL, *messages = NULL, *results = NULL;
        assert_ok(qcrx_decoder_alloc(decoder, &llr, n_each * frames->n_sent));
        assert_ok(qcrx_decoder_alloc(decoder, &messages, n_each * frames->message_bytes));
        assert_ok(qcrx_decoder_alloc(decoder, &results, n_each * sizeof *frames->results));
        memcpy(llr, frames->llr + b * n_each * frames->n_sent, n_each * frames->n_sent);
        batches[b] =
            (qcrx_batch){sizeof(qcrx_batch), n_each, .llr = llr, .messages = messages, .results = results};
    }
    for (size_t b = 0; b < QCRX_MAX_IN_FLIGHT; b++)
        assert_ok(qcrx_decoder_submit(decoder, &batches[b]));
    for (size_t b = 0; b < QCRX_MAX_IN_FLIGHT; b++) {
        assert_ok(qcrx_decoder_wait(decoder));
        memcpy(frames->decoded + b * n_each * frames->message_bytes, batches[b].messages,
               n_each * frames->message_bytes);
        memcpy(frames->results + b * n_each, batches[b].results, n_each * sizeof *frames->results);
        qcrx_decoder_free(decoder, (void *)batches[b].llr);
        qcrx_decoder_free(decoder, batches[b].messages);
        qcrx_decoder_free(decoder, batches[b].results);
    }
}

static void from_pageable_memory(qcrx_decoder *decoder, test_frames *frames)
{
    const qcrx_batch batch = test_frames_batch(frames);
    assert_ok(qcrx_decoder_run(decoder, &batch));
}

static const struct {
    void (*run)(qcrx_decoder *decoder, test_frames *frames);
    ldpc_overrides overrides;
} memory_cases[] = {
    {from_the_callers_stream, {.kernel = LDPC_KERNEL_BEST}},
    {from_pinned_batches_in_flight, {.kernel = LDPC_KERNEL_BEST}},
    {from_pinned_batches_in_flight, {.kernel = LDPC_KERNEL_TABLE_DRIVEN}},
    {from_pinned_batches_in_flight, {.kernel = LDPC_KERNEL_BEST, .mapped_buffers = true}},
    {from_pageable_memory, {.mapped_buffers = true}},
};

START_TEST(every_kind_of_memory_gives_the_same_output)
{
    enum { N_EACH = 51 };
    const qcrx_code *code = open_code("wifi-648-2/3");
    test_frames expected = test_frames_make(code, N_EACH * QCRX_MAX_IN_FLIGHT, 2, 5);
    test_frames found = test_frames_make(code, N_EACH * QCRX_MAX_IN_FLIGHT, 2, 5);
    decode(code, test_frames_batch(&expected), (qcrx_decoder_options){0}, (ldpc_overrides){0});
    qcrx_decoder *decoder = make_decoder(&code, 1, (qcrx_decoder_options){.max_batch_frames = N_EACH},
                                         memory_cases[_i].overrides);
    memory_cases[_i].run(decoder, &found);
    assert_same_output(&found, &expected);
    ck_assert_uint_lt(test_frames_wrong(&found), found.n_frames / 2);
    qcrx_decoder_destroy(decoder);
    test_frames_free(&expected);
    test_frames_free(&found);
    qcrx_code_close((qcrx_code *)code);
}
END_TEST

void add_tests(TCase *tests)
{
    require_gpu();
    tcase_add_loop_test(tests, every_dvbs2_code_decodes_in_one_launch, 0, COUNT_OF(shared_caps));
    tcase_add_loop_test(tests, a_frame_does_not_depend_on_its_batch, 0, COUNT_OF(shared_caps));
    tcase_add_loop_test(tests, follows_the_floating_point_reference, 0, 2 * COUNT_OF(waterfalls));
    tcase_add_loop_test(tests, the_verdict_is_that_of_the_soft_output, 0, COUNT_OF(waterfalls));
    tcase_add_loop_test(tests, saturated_llrs_survive_200_iterations_and_silence_fails, 0,
                        2 * COUNT_OF(extreme_codes));
    tcase_add_loop_test(tests, every_kind_of_memory_gives_the_same_output, 0, COUNT_OF(memory_cases));
}
