#include "tx/channel_steps.h"

#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/number.h"
#include "base/spelling.h"
#include "base/text.h"

enum { MAX_VALUES = 4, MAX_ECHO_SYMBOLS = 256, MAX_GROUP_DELAY_SYMBOLS = 16 };
static const double default_echo_phase_deg = 45;

typedef struct {
    const char *name;
    size_t offset;
    double min, max;
    bool is_optional;
} step_value;

typedef struct {
    const char *name, *usage;
    step_value values[MAX_VALUES];
} step_syntax;

#define AT(member) offsetof(channel_step, member)

/* Where values are left out, the last of the optional ones go first. */
static const step_syntax syntaxes[] = {
    [STEP_ECHO] = {"echo",
                   "echo:DB:SYMBOLS[:HZ[:DEG]]",
                   {{"DB", AT(db), -100, 0, false},
                    {"SYMBOLS", AT(delay_symbols), -MAX_ECHO_SYMBOLS, MAX_ECHO_SYMBOLS, false},
                    {"HZ", AT(turn_hz), -1e6, 1e6, true},
                    {"DEG", AT(angle_deg), -360, 360, true}}},
    [STEP_TILT] = {"tilt", "tilt:DB", {{"DB", AT(db), -40, 40, false}}},
    [STEP_GROUP_DELAY] = {"gd",
                          "gd:SYMBOLS",
                          {{"SYMBOLS", AT(delay_symbols), -MAX_GROUP_DELAY_SYMBOLS, MAX_GROUP_DELAY_SYMBOLS,
                            false}}},
    [STEP_AMPLIFIER] = {"twta", "twta:DB", {{"DB", AT(db), -10, 60, false}}},
    [STEP_TONE] = {"cw",
                   "cw:DB:PLACE",
                   {{"DB", AT(db), -60, 100, false}, {"PLACE", AT(place), -32, 32, false}}},
    [STEP_PHASE_WALK] = {"walk", "walk:DEG", {{"DEG", AT(angle_deg), 0, 180, false}}},
    [STEP_PHASE_MASK] = {"pn",
                         "pn:MASK[:BAUD]",
                         {{"MASK", AT(mask), 0, 0, false}, {"BAUD", AT(symbol_rate_hz), 1, 1e10, true}}},
    [STEP_ORBIT] = {"leo",
                    "leo:GHZ[:BAUD]:T",
                    {{"GHZ", AT(carrier_ghz), 0, 100, false},
                     {"BAUD", AT(symbol_rate_hz), 1, 1e10, true},
                     {"T", AT(start_s), -350, 350, false}}},
};

static qcrx_status parse_mask(phase_mask *out, const char *text)
{
    if (!names_equal(text, "typical") && !names_equal(text, "critical"))
        return FAIL(QCRX_ERR_ARGUMENT, "MASK must be typical or critical");
    *out = names_equal(text, "typical") ? PHASE_MASK_TYPICAL : PHASE_MASK_CRITICAL;
    return QCRX_OK;
}

static qcrx_status parse_value(channel_step *step, const step_value *value, char *text)
{
    if (value->offset == AT(mask))
        return parse_mask(&step->mask, text);
    if (value->offset == AT(delay_symbols) && text_ends_with(text, "ns")) {
        text[strlen(text) - strlen("ns")] = '\0';
        return parse_real(&step->delay_ns, text);
    }
    double number;
    TRY(parse_real(&number, text));
    char min[NUMBER_TEXT_BYTES], max[NUMBER_TEXT_BYTES];
    if (number < value->min || number > value->max)
        return FAIL(QCRX_ERR_ARGUMENT, "%s must be from %s to %s", value->name,
                    format_number(min, value->min), format_number(max, value->max));
    memcpy((char *)step + value->offset, &number, sizeof number);
    return QCRX_OK;
}

static qcrx_status find_kind(channel_step_kind *out, const char *name)
{
    for (size_t kind = 0; kind < COUNT_OF(syntaxes); kind++) {
        *out = (channel_step_kind)kind;
        if (names_equal(name, syntaxes[kind].name))
            return QCRX_OK;
    }
    return FAIL(QCRX_ERR_ARGUMENT, "a step is clean, echo, tilt, gd, twta, cw, walk, pn or leo");
}

static size_t count_colons(const char *text)
{
    size_t n_colons = 0;
    for (; *text; text++)
        n_colons += *text == ':';
    return n_colons;
}

/* Cuts `text` up. */
static qcrx_status parse_step(channel_step *step, char *text)
{
    const size_t n_given = count_colons(text);
    TRY(find_kind(&step->kind, text_trim(strsep(&text, ":"))));
    const step_syntax *syntax = &syntaxes[step->kind];
    size_t n_values = 0, n_required = 0;
    for (; n_values < MAX_VALUES && syntax->values[n_values].name; n_values++)
        n_required += !syntax->values[n_values].is_optional;
    if (n_given < n_required || n_given > n_values)
        return FAIL(QCRX_ERR_ARGUMENT, "it is written %s", syntax->usage);

    step->angle_deg = default_echo_phase_deg;
    size_t n_optional = n_given - n_required;
    for (const step_value *value = syntax->values; text; value++) {
        if (value->is_optional && n_optional == 0)
            continue;
        n_optional -= value->is_optional;
        TRY(parse_value(step, value, text_trim(strsep(&text, ":"))));
    }
    return QCRX_OK;
}

static qcrx_status add_step(channel_steps *steps, char *text)
{
    if (names_equal(text, "clean"))
        return QCRX_OK;
    channel_step step = {0};
    TRY(parse_step(&step, text));
    if (steps->n_steps == MAX_CHANNEL_STEPS)
        return FAIL(QCRX_ERR_ARGUMENT, "a channel has at most %d steps", MAX_CHANNEL_STEPS);
    if (step.kind == STEP_ORBIT && channel_steps_find(steps, STEP_ORBIT))
        return FAIL(QCRX_ERR_ARGUMENT, "a channel has at most one orbit");
    if (steps->symbol_rate_hz == 0)
        steps->symbol_rate_hz = step.symbol_rate_hz;
    if (step.symbol_rate_hz != 0 && step.symbol_rate_hz != steps->symbol_rate_hz)
        return FAIL(QCRX_ERR_ARGUMENT, "BAUD must be the same in every step");
    steps->step[steps->n_steps++] = step;
    return QCRX_OK;
}

/* A plus that comes before a digit or a point belongs to a number. */
static size_t step_length(const char *text)
{
    size_t n = 0;
    while (text[n] && (text[n] != '+' || isdigit((unsigned char)text[n + 1]) || text[n + 1] == '.'))
        n++;
    return n;
}

qcrx_status channel_steps_parse(void *steps, const char *text)
{
    channel_steps parsed = {0};
    do {
        const size_t length = step_length(text);
        char *copy = strndup(text, length);
        if (!copy)
            return FAIL_OUT_OF_MEMORY();
        const qcrx_status status = add_step(&parsed, text_trim(copy));
        free(copy);
        if (status != QCRX_OK)
            return FAIL(status, "in the step '%.*s': %s", (int)length, text, qcrx_last_error());
        text += length;
    } while (*text++);
    *(channel_steps *)steps = parsed;
    return QCRX_OK;
}

qcrx_status channel_steps_settle(channel_steps *steps, double symbol_rate_hz)
{
    for (channel_step *step = steps->step; step < steps->step + steps->n_steps; step++) {
        if (step->delay_ns == 0)
            continue;
        const double most_symbols = step->kind == STEP_ECHO ? MAX_ECHO_SYMBOLS : MAX_GROUP_DELAY_SYMBOLS;
        if (!(symbol_rate_hz > 0))
            return FAIL(QCRX_ERR_ARGUMENT, "a delay in ns needs the symbol rate");
        step->delay_symbols = 1e-9 * step->delay_ns * symbol_rate_hz;
        if (fabs(step->delay_symbols) > most_symbols)
            return FAIL(QCRX_ERR_ARGUMENT,
                        "the step %s has a delay of %g ns, but at this rate it reaches only %g",
                        syntaxes[step->kind].name, step->delay_ns, 1e9 * most_symbols / symbol_rate_hz);
    }
    return QCRX_OK;
}

const channel_step *channel_steps_find(const channel_steps *steps, channel_step_kind kind)
{
    for (size_t i = 0; i < steps->n_steps; i++)
        if (steps->step[i].kind == kind)
            return &steps->step[i];
    return NULL;
}
