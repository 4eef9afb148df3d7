/* Nearly every frame arrives without errors, so the time goes into one division by the generator, done by
 * tables eight bytes a step. A processor with a carry-less multiply leaves them only the last few steps.
 * Only a remainder that is not zero goes on to Berlekamp-Massey and Chien. */
#include "rx/dvbs2/stream/bch.h"

#include <pthread.h>
#include <string.h>

#include "base/arith.h"
#include "base/bit_copy.h"
#include "base/bytes.h"
#include "base/cpu.h"
#include "rx/dvbs2/stream/bch_fold.h"

enum { MAX_FIELD_SIZE = 1 << 16, STEP_BYTES = 8, MAX_FOLDED_WORDS = 1024 };
enum { MAX_PARITY_BITS = 8 * BCH_MAX_PARITY_BYTES, MAX_SYNDROMES = 2 * BCH_MAX_ERRORS };

typedef struct {
    unsigned n_bits, order; /* order = 2^n_bits - 1 */
    uint16_t power[MAX_FIELD_SIZE], log[MAX_FIELD_SIZE];
} galois_field;

struct bch_code {
    const galois_field *field;
    int max_errors;
    bch_register after[STEP_BYTES][256];   /* [i][b]: what byte b and then i zero bytes leave. */
    bch_register powers[MAX_FOLDED_WORDS]; /* [i]: has the remainder of x^(64 i). */
};

static galois_field normal_field, medium_field, short_field;
static bch_code normal_8, normal_10, normal_12, medium_12, short_12;
static pthread_once_t codes_once = PTHREAD_ONCE_INIT;

static void fill_field(galois_field *field, unsigned n_bits, unsigned polynomial)
{
    field->n_bits = n_bits;
    field->order = (1U << n_bits) - 1;
    for (unsigned i = 0, value = 1; i < field->order; i++) {
        field->power[i] = (uint16_t)value;
        field->log[value] = (uint16_t)i;
        value = value << 1 ^ (value >> (n_bits - 1) ? polynomial : 0);
    }
}

/* value * alpha^exponent */
static unsigned scale(const galois_field *field, unsigned value, unsigned exponent)
{
    return value ? field->power[(field->log[value] + exponent) % field->order] : 0;
}

static unsigned multiply(const galois_field *field, unsigned a, unsigned b)
{
    return b ? scale(field, a, field->log[b]) : 0;
}

/* The product of (x + root) over alpha, alpha^3, ... and their conjugates, without its leading term. */
static bch_register find_generator(const galois_field *field, int max_errors)
{
    unsigned coefficient[MAX_PARITY_BITS + 1] = {1}; /* Highest power first. */
    unsigned degree = 0;
    for (int odd = 1; odd < 2 * max_errors; odd += 2)
        for (unsigned conjugate = 0; conjugate < field->n_bits; conjugate++)
            for (unsigned i = ++degree; i > 0; i--)
                coefficient[i] ^= scale(field, coefficient[i - 1], (unsigned)odd << conjugate);
    bch_register generator = {{0}};
    for (unsigned i = 0; i < degree; i++)
        generator.word[i / 64] |= (uint64_t)coefficient[i + 1] << (63 - i % 64);
    return generator;
}

/* 0 < n_bits < 64 */
static bch_register shifted(bch_register r, unsigned n_bits)
{
    for (int w = 0; w < BCH_REGISTER_WORDS; w++)
        r.word[w] = r.word[w] << n_bits | (w + 1 < BCH_REGISTER_WORDS ? r.word[w + 1] >> (64 - n_bits) : 0);
    return r;
}

static void add(bch_register *sum, const bch_register *term)
{
    for (int w = 0; w < BCH_REGISTER_WORDS; w++)
        sum->word[w] ^= term->word[w];
}

/* The register after eight more bytes of the message, by slicing-by-8 as for a CRC. */
static bch_register divide_word(const bch_code *code, bch_register r, uint64_t word)
{
    const uint64_t leaving = r.word[0] ^ word;
    r = (bch_register){{r.word[1], r.word[2], 0}};
    for (int i = 0; i < STEP_BYTES; i++)
        add(&r, &code->after[i][leaving >> 8 * i & 0xFF]);
    return r;
}

static void fill_code(bch_code *code, const galois_field *field, int max_errors)
{
    code->field = field;
    code->max_errors = max_errors;
    const bch_register generator = find_generator(field, max_errors);
    for (uint64_t byte = 0; byte < 256; byte++) {
        bch_register r = {{byte << 56}};
        for (int i = 0; i < STEP_BYTES; i++) {
            for (int bit = 0; bit < 8; bit++) {
                const bool carry = r.word[0] >> 63;
                r = shifted(r, 1);
                if (carry)
                    add(&r, &generator);
            }
            code->after[i][byte] = r;
        }
    }
    code->powers[0] = (bch_register){{0, 0, 1}};
    for (size_t i = 1; i < MAX_FOLDED_WORDS; i++)
        code->powers[i] = divide_word(code, code->powers[i - 1], 0);
}

static void fill_codes(void)
{
    fill_field(&normal_field, 16, 0x1002D); /* x^16 + x^5 + x^3 + x^2 + 1 */
    fill_field(&medium_field, 15, 0x802D);  /* x^15 + x^5 + x^3 + x^2 + 1 */
    fill_field(&short_field, 14, 0x402B);   /* x^14 + x^5 + x^3 + x + 1 */
    fill_code(&normal_8, &normal_field, 8);
    fill_code(&normal_10, &normal_field, 10);
    fill_code(&normal_12, &normal_field, 12);
    fill_code(&medium_12, &medium_field, 12);
    fill_code(&short_12, &short_field, 12);
}

const bch_code *bch_code_for(size_t n_ldpc_bits, int max_errors)
{
    enum { SHORT_BITS = 16200, MEDIUM_BITS = 32400 };
    pthread_once(&codes_once, fill_codes);
    if (n_ldpc_bits == SHORT_BITS)
        return &short_12;
    if (n_ldpc_bits == MEDIUM_BITS)
        return &medium_12;
    if (max_errors == normal_10.max_errors)
        return &normal_10;
    return max_errors == normal_8.max_errors ? &normal_8 : &normal_12;
}

size_t bch_parity_bits(const bch_code *code)
{
    return code->field->n_bits * (size_t)code->max_errors;
}

int bch_max_errors(const bch_code *code)
{
    return code->max_errors;
}

/* The register after the first `n_words` of a message. */
static bch_register divide_words(const bch_code *code, const uint8_t *message, size_t n_words)
{
#ifdef __x86_64__
    uint8_t folded[BCH_FOLDED_BYTES];
    if (cpu_has_clmul() && n_words <= MAX_FOLDED_WORDS) {
        bch_fold_avx2(code->powers, message, n_words, folded);
        message = folded;
        n_words = sizeof folded / STEP_BYTES;
    }
#endif
    bch_register r = {{0}};
    for (size_t i = 0; i < n_words; i++)
        r = divide_word(code, r, load_be(message + i * STEP_BYTES, STEP_BYTES));
    return r;
}

/* The message times x^(parity bits), modulo the generator, and then zeros. */
static void find_parity(const bch_code *code, const uint8_t *message, size_t n_bits,
                        uint8_t parity[BCH_MAX_PARITY_BYTES])
{
    const size_t n_words = n_bits / 8 / STEP_BYTES;
    bch_register r = divide_words(code, message, n_words);
    for (size_t i = n_words * STEP_BYTES; 8 * i < n_bits; i++) {
        const unsigned n_taken = MIN(n_bits - 8 * i, 8);
        const unsigned leaving = (r.word[0] >> 56 ^ message[i]) >> (8 - n_taken);
        r = shifted(r, n_taken);
        add(&r, &code->after[0][leaving]);
    }
    for (size_t i = 0; i < BCH_MAX_PARITY_BYTES; i++)
        parity[i] = (uint8_t)(r.word[i / 8] >> (56 - 8 * (i % 8)));
}

void bch_encode(const bch_code *code, uint8_t *codeword, size_t n_bytes)
{
    const size_t n_message_bits = 8 * n_bytes - bch_parity_bits(code);
    uint8_t parity[BCH_MAX_PARITY_BYTES];
    find_parity(code, codeword, n_message_bits, parity);
    copy_bits(codeword, n_message_bits, parity, 0, bch_parity_bits(code));
}

/* syndrome[i] is the remainder's value at alpha^(i + 1). */
static void find_syndromes(const bch_code *code, const uint8_t *remainder, unsigned *syndrome)
{
    for (int i = 0; i < 2 * code->max_errors; i++) {
        syndrome[i] = 0;
        for (size_t bit = 0; bit < bch_parity_bits(code); bit++)
            syndrome[i] = scale(code->field, syndrome[i], i + 1) ^ get_bit(remainder, bit);
    }
}

/* Lowest power first. Its roots are alpha^-p, for the powers p that are in error. */
typedef struct {
    unsigned coefficient[MAX_SYNDROMES + 1];
    int degree;
} error_locator;

/* The Berlekamp-Massey algorithm (Massey, 1969): the shortest shift register that gives the syndromes. */
static error_locator find_locator(const bch_code *code, const unsigned *syndrome)
{
    const galois_field *field = code->field;
    error_locator locator = {{1}, 0}, earlier = locator;
    unsigned earlier_discrepancy = 1;
    for (int n = 0, age = 1; n < 2 * code->max_errors; n++, age++) {
        unsigned discrepancy = 0;
        for (int i = 0; i <= locator.degree; i++)
            discrepancy ^= multiply(field, locator.coefficient[i], syndrome[n - i]);
        if (!discrepancy)
            continue;
        const error_locator before = locator;
        const unsigned ratio = scale(field, discrepancy, field->order - field->log[earlier_discrepancy]);
        for (int i = age; i <= MAX_SYNDROMES; i++)
            locator.coefficient[i] ^= multiply(field, ratio, earlier.coefficient[i - age]);
        if (2 * locator.degree <= n) {
            locator.degree = n + 1 - locator.degree;
            earlier = before;
            earlier_discrepancy = discrepancy;
            age = 0;
        }
    }
    return locator;
}

/* Chien's search (Chien, 1964), with each term kept as its logarithm. Returns how many roots lie inside the
 * shortened codeword. */
static int find_error_bits(const galois_field *field, const error_locator *locator, size_t n_bits,
                           size_t *error_bit)
{
    unsigned term_log[BCH_MAX_ERRORS], term_step[BCH_MAX_ERRORS];
    int n_terms = 0, n_found = 0;
    for (int i = 1; i <= locator->degree; i++)
        if (locator->coefficient[i]) {
            term_log[n_terms] = field->log[locator->coefficient[i]];
            term_step[n_terms++] = i;
        }
    for (size_t power = 0; power < n_bits && n_found < locator->degree; power++) {
        unsigned value = 1;
        for (int i = 0; i < n_terms; i++) {
            value ^= field->power[term_log[i]];
            term_log[i] += (term_log[i] < term_step[i] ? field->order : 0) - term_step[i];
        }
        if (!value)
            error_bit[n_found++] = n_bits - 1 - power;
    }
    return n_found;
}

int bch_decode(const bch_code *code, uint8_t *codeword, size_t n_bytes)
{
    const size_t n_message_bits = 8 * n_bytes - bch_parity_bits(code);
    uint8_t remainder[BCH_MAX_PARITY_BYTES], received[BCH_MAX_PARITY_BYTES] = {0};
    find_parity(code, codeword, n_message_bits, remainder);
    copy_bits(received, 0, codeword, n_message_bits, bch_parity_bits(code));
    if (memcmp(remainder, received, sizeof received) == 0)
        return 0;
    for (size_t i = 0; i < sizeof received; i++)
        remainder[i] ^= received[i];

    unsigned syndrome[MAX_SYNDROMES] = {0};
    find_syndromes(code, remainder, syndrome);
    const error_locator locator = find_locator(code, syndrome);
    size_t error_bit[BCH_MAX_ERRORS];
    if (locator.degree > code->max_errors ||
        find_error_bits(code->field, &locator, 8 * n_bytes, error_bit) != locator.degree)
        return BCH_UNCORRECTABLE;
    for (int i = 0; i < locator.degree; i++)
        xor_bit(codeword, error_bit[i], 1);
    return locator.degree;
}
