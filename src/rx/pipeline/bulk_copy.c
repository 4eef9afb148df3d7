#include "rx/pipeline/bulk_copy.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/pipeline/threads/work_sharing.h"

enum { LEAST_SHARE_BYTES = 512 * 1024, MAX_COPIERS = 4, WORKERS_FOR_SHARE = 3 };

static void copy_past_cache(uint8_t *to, const uint8_t *from, size_t n_bytes)
{
    size_t done = 0;
#if defined(__SSE2__) && !defined(QCRX_SANITIZED)
    done = MIN(-(uintptr_t)to % sizeof(__m128i), n_bytes);
    memcpy(to, from, done);
    for (; n_bytes - done >= sizeof(__m128i); done += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + done), _mm_loadu_si128((const __m128i *)(from + done)));
    _mm_sfence();
#endif
    memcpy(to + done, from + done, n_bytes - done);
}

typedef struct {
    uint8_t *to;
    const uint8_t *from;
    size_t n_bytes, n_shares;
    scoreboard *board;
} copy_job;

static void copy_share(void *argument, size_t share, bool is_callers)
{
    const copy_job *job = argument;
    const size_t first = job->n_bytes / job->n_shares * share;
    const size_t n_bytes = share + 1 == job->n_shares ? job->n_bytes - first : job->n_bytes / job->n_shares;
    const double began_s = is_callers ? 0 : stage_begin(job->board);
    copy_past_cache(job->to + first, job->from + first, n_bytes);
    if (!is_callers)
        stage_end(job->board, STAGE_INPUT, began_s);
}

void bulk_copy(void *to, const void *from, size_t n_bytes, const context_member *member, scoreboard *board)
{
    const unsigned n_workers = context_worker_count(member->context);
    const size_t n_shares = MIN(MIN(n_bytes / LEAST_SHARE_BYTES, MAX_COPIERS), n_workers / WORKERS_FOR_SHARE);
    copy_job job = {to, from, n_bytes, MAX(n_shares, 1), board};
    share_work(member->workers, job.n_shares, copy_share, &job);
}
