#include "ber.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "options/rewording.h"

/* The plan's strings lie in these. */
typedef struct plan_part {
    struct plan_part *next;
    ber_settings settings;
    option_set *options;
} plan_part;

struct python_plan {
    ber_plan plan;
    plan_part *parts;
};

static const option_group groups[] = {SWEEP_OPTION_GROUP, CURVE_OPTION_GROUPS, {0}};

qcrx_status qcrx_python_ber_plan_create(python_plan **out)
{
    *out = calloc(1, sizeof **out);
    return *out ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

void qcrx_python_ber_plan_destroy(python_plan *plan)
{
    while (plan->parts) {
        plan_part *part = plan->parts;
        plan->parts = part->next;
        option_set_destroy(part->options);
        free(part);
    }
    free(plan);
}

qcrx_status qcrx_python_ber_plan_add(python_plan *plan, const char *const *keywords, const char *code_name,
                                     const void *file_bytes, size_t n_file_bytes)
{
    plan_part *part = calloc(1, sizeof *part);
    if (!part)
        return FAIL_OUT_OF_MEMORY();
    part->next = plan->parts;
    plan->parts = part;
    TRY(option_set_create(&part->options, groups, &part->settings));
    option_set_allow_lists(part->options, groups + 1);
    for (; *keywords; keywords += 2)
        TRY(option_set_value(part->options, keywords[0], keywords[1]));
    code_settings *code = &part->settings.curve.link.code;
    code->name = code_name;
    code->file_bytes = file_bytes;
    code->n_file_bytes = n_file_bytes;
    return reword_failure(part->options, REWORD_AS_NAMES,
                          ber_plan_add(&plan->plan, &part->settings, part->options));
}

qcrx_status qcrx_python_ber_worker_create(ber_worker **out, const python_plan *plan, unsigned index,
                                          unsigned n_threads)
{
    ber_worker *worker = *out = calloc(1, sizeof *worker);
    if (!worker)
        return FAIL_OUT_OF_MEMORY();
    worker->plan = &plan->plan;
    worker->index = index;
    worker->n_threads = n_threads;
    return QCRX_OK;
}

void qcrx_python_ber_worker_destroy(ber_worker *worker)
{
    ber_worker_close(worker);
    free(worker);
}

qcrx_status qcrx_python_ber_accept(ber_sweep *sweep, const void *report_bytes, size_t n_bytes)
{
    ber_report *report = malloc(n_bytes);
    return report ? ber_sweep_accept(sweep, memcpy(report, report_bytes, n_bytes)) : FAIL_OUT_OF_MEMORY();
}

size_t qcrx_python_ber_range_bytes(void)
{
    return sizeof(ber_range);
}

size_t qcrx_python_record_bytes(void)
{
    return sizeof(record);
}

const record_field *qcrx_python_record_field(const record *row, uint32_t index)
{
    return index < row->n_fields ? &row->fields[index] : NULL;
}
