/* qcrx_batch.n_block_rows_of: a frame decodes as if its code had been opened with those rows. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/arith.h"
#include "support/decoding.h"
#include "support/harness.h"

static unsigned draw_between(unsigned *seed, unsigned low, unsigned high)
{
    return low + (unsigned)rand_r(seed) % (high - low + 1);
}

/* Half of the codes have fewer rows of their own, half are shortened, and half are punctured. */
static qcrx_code_options draw_options(unsigned *seed, const char *name)
{
    qcrx_code_options options = QCRX_CODE_OPTIONS_INIT;
    qcrx_code *code = open_code(name);
    if (draw_between(seed, 0, 1))
        options.n_block_rows = draw_between(seed, LDPC_NR_CORE_ROWS, code->n_block_rows);
    if (draw_between(seed, 0, 1))
        options.n_message_bits = draw_between(seed, 1, code->k);
    qcrx_code_close(code);
    assert_ok(qcrx_code_open(&code, name, &options));
    if (draw_between(seed, 0, 1))
        options.n_sent_bits = draw_between(seed, code->k, code->n_sent);
    qcrx_code_close(code);
    return options;
}

static void add_random_parts(mixture *mix, unsigned *seed, const char *name, unsigned n_parts)
{
    const qcrx_code_options options = draw_options(seed, name);
    const unsigned most_rows = options.n_block_rows ? options.n_block_rows : strstr(name, "bg1") ? 46 : 42;
    for (unsigned i = 0; i < n_parts; i++) {
        const unsigned n_rows =
            draw_between(seed, 0, 7) ? draw_between(seed, LDPC_NR_CORE_ROWS, most_rows) : 0;
        mixture_add_part(
            mix, (mixture_part){name, options, n_rows, draw_between(seed, 1, 4), draw_between(seed, 0, 5)});
    }
}

static void assert_same_code(const qcrx_code *view, const qcrx_code *opened)
{
    ck_assert_msg(view->n == opened->n && view->m == opened->m && view->k == opened->k &&
                      view->n_sent == opened->n_sent && view->n_block_rows == opened->n_block_rows &&
                      view->n_block_columns == opened->n_block_columns &&
                      view->n_circulants == opened->n_circulants &&
                      view->nr_base_graph == opened->nr_base_graph,
                  "%s with %u rows has other sizes", opened->name, opened->n_block_rows);
    ck_assert_mem_eq(view->circulants, opened->circulants, view->n_circulants * sizeof *view->circulants);
    ck_assert_mem_eq(view->sent_of_column, opened->sent_of_column, view->n * sizeof(int32_t));
    ck_assert_mem_eq(view->column_of_bit, opened->column_of_bit, view->n * sizeof(uint32_t));
    ck_assert_mem_eq(view->column_of_message, opened->column_of_message, view->k * sizeof(uint32_t));
}

START_TEST(a_view_of_any_nr_code_is_the_code_opened_with_those_rows)
{
    unsigned seed = 1, n_nr_codes = 0;
    for (size_t i = 0; qcrx_code_builtin_name(i); i++) {
        const char *name = qcrx_code_builtin_name(i);
        if (strncmp(name, "nr-", strlen("nr-")) != 0)
            continue;
        n_nr_codes++;
        mixture mix = {0};
        add_random_parts(&mix, &seed, name, 3);
        const qcrx_code *whole = mix.decoder_codes[0];
        ck_assert_uint_eq(whole->nr_base_graph, strstr(name, "bg1") ? 1 : 2);
        for (size_t c = 0; c < mix.n_codes; c++) {
            const qcrx_code view = ldpc_code_with_rows(whole, mix.parts[c].n_block_rows);
            assert_same_code(&view, mix.codes[c]);
            ck_assert_uint_eq(qcrx_code_sent_bits_in_rows(whole, mix.parts[c].n_block_rows), view.n_sent);
        }
        mixture_free(&mix);
    }
    ck_assert_uint_eq(n_nr_codes, 102);
}
END_TEST

static void make_random_mixture(mixture *mix, unsigned seed)
{
    static const char *const names[] = {"nr-bg1-2", "nr-bg1-15", "nr-bg1-144",
                                        "nr-bg2-3", "nr-bg2-36", "nr-bg2-208"};
    *mix = (mixture){.has_soft = true};
    mixture_add(mix, "wifi-648-1/2", 3, 2);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_random_parts(mix, &seed, names[i], 4);
}

/* The case's number is its seed, and chooses the schedule, the engine and the algorithm. */
START_TEST(frames_decode_as_with_codes_opened_with_their_rows)
{
    const qcrx_decoder_options options = {
        .backend = QCRX_BACKEND_CPU,
        .schedule = _i & 1 ? QCRX_SCHEDULE_FLOODING : QCRX_SCHEDULE_LAYERED,
        .algorithm = (qcrx_algorithm)(_i / 4),
        .n_threads = 3,
        .max_iterations = 8,
        .max_batch_frames = 7,
    };
    const ldpc_overrides overrides = {.reference = _i & 2};
    mixture mix;
    make_random_mixture(&mix, _i);
    mixture_decode(&mix, options, overrides);
    assert_parts_match_alone(&mix, options, overrides);

    size_t n_wrong = 0;
    for (size_t c = 0; c < mix.n_codes; c++)
        n_wrong += test_frames_wrong(&mix.frames[c]);
    ck_assert_msg(n_wrong > 0 && n_wrong < mix.batch.n_frames, "the case needs both good and bad frames");
    mixture_free(&mix);
}
END_TEST

START_TEST(rows_need_no_code_of)
{
    const qcrx_decoder_options options = {.backend = QCRX_BACKEND_CPU, .max_batch_frames = 4};
    mixture mix = {0};
    for (unsigned n_rows = LDPC_NR_CORE_ROWS; n_rows <= 42; n_rows++)
        mixture_add_part(&mix,
                         (mixture_part){"nr-bg2-10", .n_block_rows = n_rows, .n_frames = 1, .ebn0_db = 3});
    qcrx_decoder *decoder = mixture_decoder(&mix, options, (ldpc_overrides){0});
    qcrx_batch batch = mixture_batch(&mix);
    batch.code_of = NULL;
    assert_ok(qcrx_decoder_run(decoder, &batch));
    qcrx_decoder_destroy(decoder);
    mixture_collect(&mix);
    assert_parts_match_alone(&mix, options, (ldpc_overrides){0});
    mixture_free(&mix);
}
END_TEST

typedef struct {
    qcrx_decoder *decoder;
    size_t n_batches;
    sem_t submitted, free_slots;
    atomic_bool failed;
} waiter;

static void *wait_for_all(void *argument)
{
    waiter *self = argument;
    for (size_t i = 0; i < self->n_batches; i++) {
        sem_wait(&self->submitted);
        if (qcrx_decoder_wait(self->decoder) != QCRX_OK)
            self->failed = true;
        sem_post(&self->free_slots);
    }
    return NULL;
}

START_TEST(new_rows_are_planned_while_other_threads_decode)
{
    const qcrx_decoder_options options = {.backend = QCRX_BACKEND_CPU, .n_threads = 3, .max_iterations = 8};
    mixture mix;
    make_random_mixture(&mix, 100);
    qcrx_batch rest = mixture_batch(&mix);
    waiter other = {.decoder = mixture_decoder(&mix, options, (ldpc_overrides){0}),
                    .n_batches = rest.n_frames};
    sem_init(&other.submitted, 0, 0);
    sem_init(&other.free_slots, 0, QCRX_MAX_IN_FLIGHT);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, wait_for_all, &other), 0);
    while (rest.n_frames > 0) {
        const qcrx_batch frame = ldpc_batch_take(&rest, 1, (const qcrx_code *const *)mix.decoder_codes);
        sem_wait(&other.free_slots);
        assert_ok(qcrx_decoder_submit(other.decoder, &frame));
        sem_post(&other.submitted);
    }
    pthread_join(thread, NULL);
    ck_assert(!other.failed);
    qcrx_decoder_destroy(other.decoder);
    mixture_collect(&mix);
    assert_parts_match_alone(&mix, options, (ldpc_overrides){0});
    mixture_free(&mix);
}
END_TEST

static const struct {
    mixture_part bad;
    unsigned n_rows;
    const char *words;
} refusals[] = {
    {{.name = "nr-bg1-4"}, 1, "is 1, but nr-bg1-4 takes from 4 to 46"},
    {{.name = "nr-bg1-4"}, 3, "is 3, but nr-bg1-4 takes from 4 to 46"},
    {{.name = "nr-bg1-4"}, 47, "is 47, but nr-bg1-4 takes from 4 to 46"},
    {{.name = "nr-bg1-4"}, 255, "is 255, but nr-bg1-4 takes from 4 to 46"},
    {{.name = "nr-bg2-4"}, 43, "is 43, but nr-bg2-4 takes from 4 to 42"},
    {{.name = "nr-bg1-4", .options.n_block_rows = 13}, 14, "is 14, but nr-bg1-4 takes from 4 to 13"},
    {{.name = "wifi-648-1/2"}, 12, "is 12, but must be 0: wifi-648-1/2 is not a built-in 5G NR code"},
    {{.name = QCRX_SOURCE_DIR "/data/codes/nr/nr-bg1.txt", .options.lifting = 4},
     8,
     "is not a built-in 5G NR code"},
};

/* The bad frame follows good ones of a code that takes more rows; then it is of the decoder's only code. */
START_TEST(rows_that_a_code_lacks_are_refused)
{
    for (size_t n_good = 0; n_good <= 1; n_good++) {
        mixture mix = {0};
        if (n_good)
            mixture_add_part(&mix, (mixture_part){"nr-bg1-2", .n_block_rows = 46, .n_frames = 40});
        mixture_part bad = refusals[_i].bad;
        bad.n_frames = 40;
        mixture_add_part(&mix, bad);
        ck_assert_uint_eq(qcrx_code_sent_bits_in_rows(mix.codes[n_good], refusals[_i].n_rows), 0);
        ck_assert_uint_eq(qcrx_code_sent_bits_in_rows(mix.codes[n_good], 0), mix.codes[n_good]->n_sent);

        qcrx_decoder *decoder =
            mixture_decoder(&mix, (qcrx_decoder_options){.backend = QCRX_BACKEND_CPU}, (ldpc_overrides){0});
        qcrx_batch batch = mixture_batch(&mix);
        uint8_t rows_of[80] = {[0] = n_good ? 46 : 0, [37] = (uint8_t)refusals[_i].n_rows};
        batch.n_block_rows_of = rows_of;
        batch.code_of = n_good ? batch.code_of : NULL;
        assert_fails(qcrx_decoder_run(decoder, &batch), QCRX_ERR_ARGUMENT, refusals[_i].words);
        assert_fails(qcrx_decoder_submit(decoder, &batch), QCRX_ERR_ARGUMENT, "n_block_rows_of[37]");
        ck_assert_ptr_null(qcrx_decoder_kernel_name(decoder, 0));
        qcrx_decoder_destroy(decoder);
        mixture_free(&mix);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_view_of_any_nr_code_is_the_code_opened_with_those_rows);
    add_sweep(tests, frames_decode_as_with_codes_opened_with_their_rows, 12);
    tcase_add_test(tests, rows_need_no_code_of);
    tcase_add_test(tests, new_rows_are_planned_while_other_threads_decode);
    tcase_add_loop_test(tests, rows_that_a_code_lacks_are_refused, 0, COUNT_OF(refusals));
}
