#include "rx/dsp/card/demap_kernel.h"

void demap_job_place(demap_job *job, const frame_timing *timing, const interpolator *table)
{
    memcpy(&job->timing, timing, offsetof(frame_timing, pages) + timing->n_pages * sizeof(timed_page));
    job->timing.table = timing->table ? table : NULL;
    for (size_t i = 0; i < timing->n_pages; i++)
        job->rows[i] = period_page_card_rows(timing->pages[i].page);
}
