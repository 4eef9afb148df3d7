#include "rx/pipeline/bulk_copy.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/arith.h"
#include "base/cpu.h"
#include "base/threads.h"

enum { LEAST_SHARE_BYTES = 512 * 1024, MAX_SHARES = 4, WORKERS_FOR_SHARE = 3 };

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
    task task;
    uint8_t *to;
    const uint8_t *from;
    size_t n_bytes;
    scoreboard *board;
    sem_t *done;
} share;

static void copy_share(void *argument, const workbench *bench)
{
    (void)bench;
    const share *part = argument;
    const double began_s = stage_begin(part->board);
    copy_past_cache(part->to, part->from, part->n_bytes);
    stage_end(part->board, STAGE_INPUT, began_s);
    sem_post(part->done);
}

void bulk_copy(void *to, const void *from, size_t n_bytes, const context_member *member, scoreboard *board)
{
    const unsigned n_workers = context_worker_count(member->context);
    const size_t n_shares = MIN(MIN(n_bytes / LEAST_SHARE_BYTES, MAX_SHARES), n_workers / WORKERS_FOR_SHARE);
    if (n_shares < 2) {
        copy_past_cache(to, from, n_bytes);
        return;
    }
    const size_t share_bytes = n_bytes / n_shares, own_first = (n_shares - 1) * share_bytes;
    share shares[MAX_SHARES];
    sem_t done;
    sem_init(&done, 0, 0);
    for (size_t i = 0; i + 1 < n_shares; i++) {
        shares[i] = (share){{.run = copy_share, .argument = &shares[i]},
                            (uint8_t *)to + i * share_bytes,
                            (const uint8_t *)from + i * share_bytes,
                            share_bytes,
                            board,
                            &done};
        worker_pool_add_urgent(member->workers, &shares[i].task);
    }
    copy_past_cache((uint8_t *)to + own_first, (const uint8_t *)from + own_first, n_bytes - own_first);
    /* The workers may be busy for long, and a push must keep to its timeout. */
    size_t n_begun = 0;
    for (size_t i = n_shares - 1; i-- > 0;) {
        if (worker_pool_withdraw(&shares[i].task))
            copy_past_cache(shares[i].to, shares[i].from, shares[i].n_bytes);
        else
            n_begun++;
    }
    for (; n_begun > 0; n_begun--)
        semaphore_wait(&done);
    sem_destroy(&done);
}
