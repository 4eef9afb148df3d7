#include "measure/bench/slots/load.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"

/* The first three are what OpenAirInterface times on accelerator cards: 43, 22 and 2 code blocks. */
const named_slot named_slots[] = {
    {"273-prbs-2-layers", "273:25:2", QCRX_NR_MCS_64QAM, 12, 6, 1, QCRX_MEMORY_HOST, 30},
    {"273-prbs", "273:25", QCRX_NR_MCS_64QAM, 12, 6, 1, QCRX_MEMORY_HOST, 30},
    {"106-prbs", "106:5", QCRX_NR_MCS_64QAM, 12, 6, 1, QCRX_MEMORY_HOST, 30},
    {"largest", "273:27:4", QCRX_NR_MCS_256QAM, 14, 12, 1, QCRX_MEMORY_HOST, NAN},
    {"16-cells", "273:27:4", QCRX_NR_MCS_256QAM, 14, 12, 16, QCRX_MEMORY_DEVICE, NAN},
    {"16-users", "96:25:4,64:18:2,2x24:12:2,4x12:6,8x2:1", QCRX_NR_MCS_256QAM, 14, 12, 1, QCRX_MEMORY_HOST,
     NAN},
    {0},
};

qcrx_status slot_load_add(slot_load *load, uint32_t n_blocks, const qcrx_nr_allocation *allocation,
                          const qcrx_nr_format *common)
{
    if (load->n_parts == SLOT_MAX_PARTS)
        return FAIL(QCRX_ERR_ARGUMENT, "a slot may have at most %d kinds of block", SLOT_MAX_PARTS);
    if (n_blocks < 1 || n_blocks > SLOT_MAX_BLOCKS_OF_PART)
        return FAIL(QCRX_ERR_ARGUMENT, "a count of blocks must be from 1 to %d", SLOT_MAX_BLOCKS_OF_PART);
    qcrx_nr_format format = *common;
    qcrx_nr_layout layout = QCRX_NR_LAYOUT_INIT;
    TRY(qcrx_nr_allocate(&format, allocation));
    TRY(qcrx_nr_get_layout(&layout, &format));
    load->parts[load->n_parts++] = (slot_part){n_blocks, format, layout.n_code_blocks, NAN};
    return QCRX_OK;
}

/* These two move the text on if it starts with what they take. */
static bool take_mark(const char **text, char mark)
{
    const bool is_there = **text == mark;
    *text += is_there;
    return is_there;
}

static bool take_number(const char **text, uint32_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    const unsigned long long value = strtoull(*text, &end, 10);
    *number = (uint32_t)MIN(value, UINT32_MAX);
    *text = end;
    return true;
}

static bool take_part(const char **text, uint32_t *n_blocks, qcrx_nr_allocation *allocation)
{
    if (!take_number(text, &allocation->n_prbs))
        return false;
    if (take_mark(text, 'x')) {
        *n_blocks = allocation->n_prbs;
        if (!take_number(text, &allocation->n_prbs))
            return false;
    }
    return take_mark(text, ':') && take_number(text, &allocation->mcs) &&
           (!take_mark(text, ':') || take_number(text, &allocation->n_layers));
}

qcrx_status slot_load_parse(slot_load *load, const char *list, const qcrx_nr_allocation *rest,
                            const qcrx_nr_format *common)
{
    do {
        const char *part = list;
        const int part_length = (int)strcspn(part, ",");
        uint32_t n_blocks = 1;
        qcrx_nr_allocation allocation = *rest;
        if (!take_part(&list, &n_blocks, &allocation) || list != part + part_length)
            return FAIL(QCRX_ERR_ARGUMENT, "'%.*s' is not of the form [COUNTx]PRBS:MCS[:LAYERS]", part_length,
                        part);
        const qcrx_status status = slot_load_add(load, n_blocks, &allocation, common);
        if (status != QCRX_OK)
            return FAIL(status, "in '%.*s', %s", part_length, part, qcrx_last_error());
    } while (take_mark(&list, ','));
    return QCRX_OK;
}

slot_size slot_load_size(const slot_load *load)
{
    slot_size size = {0};
    for (const slot_part *part = load->parts; part < load->parts + load->n_parts; part++) {
        const size_t n_blocks = part->n_blocks;
        size.n_blocks += n_blocks;
        size.n_code_blocks += n_blocks * part->n_code_blocks;
        size.n_payload_bits += n_blocks * part->format.tb_size_bits;
        size.n_sent_bits += n_blocks * part->format.n_sent_bits;
    }
    return size;
}
