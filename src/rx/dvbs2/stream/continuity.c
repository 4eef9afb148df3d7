#include "rx/dvbs2/stream/continuity.h"

#include "base/arith.h"
#include "base/bytes.h"

enum { ERROR_INDICATOR = 0x80, HAS_ADAPTATION = 0x20, HAS_PAYLOAD = 0x10, DISCONTINUITY = 0x80 };
enum { NULL_PID = TS_N_PIDS - 1, COUNTER = 0x0F, IS_KNOWN = 0x10, IS_OF_THIS_FRAME = 0x20 };

/* A step in turn earns 1. So a counter that jumps once in 9 steps, or more often, is not believed. */
enum { JUMP_COST = 8, TRUSTED_CREDIT = 3, MAX_CREDIT = 64 };

static unsigned pid_of(const ts_head *head)
{
    return load_be(head->bytes + 1, 2) % TS_N_PIDS;
}

static bool is_counted(const ts_head *head)
{
    return !(head->bytes[1] & ERROR_INDICATOR) && pid_of(head) != NULL_PID && head->bytes[3] & HAS_PAYLOAD;
}

static bool announces_jump(const ts_head *head)
{
    return head->bytes[3] & HAS_ADAPTATION && head->bytes[4] > 0 && head->bytes[5] & DISCONTINUITY;
}

/* Only a PID's first packet in a frame says anything of what lay before the frame. */
static continuity follow_packet(continuity_counters *counters, const ts_head *head, bool follows_loss)
{
    uint8_t *latest = &counters->latest[pid_of(head)];
    int8_t *credit = &counters->credit[pid_of(head)];
    if (announces_jump(head))
        *latest = 0;
    if (!is_counted(head))
        return CONTINUITY_UNKNOWN;
    const uint8_t before = *latest;
    *latest = (head->bytes[3] & COUNTER) | IS_KNOWN | IS_OF_THIS_FRAME;
    if (!(before & IS_KNOWN))
        return CONTINUITY_UNKNOWN;

    const bool is_in_turn = ((*latest - before) & COUNTER) == 1;
    const bool is_first = !(before & IS_OF_THIS_FRAME), tells = is_first && *credit >= TRUSTED_CREDIT;
    if (!(is_first && follows_loss))
        *credit = (int8_t)(is_in_turn ? MIN(*credit + 1, MAX_CREDIT) : MAX(*credit - JUMP_COST, -MAX_CREDIT));
    if (!tells)
        return CONTINUITY_UNKNOWN;
    return is_in_turn ? CONTINUITY_KEPT : CONTINUITY_BROKEN;
}

continuity continuity_follow(continuity_counters *counters, const ts_head *heads, size_t n_heads,
                             bool follows_loss)
{
    continuity verdict = CONTINUITY_UNKNOWN;
    for (size_t i = 0; i < n_heads; i++) {
        const continuity step = follow_packet(counters, &heads[i], follows_loss);
        verdict = MAX(verdict, step);
    }
    return verdict;
}

void continuity_end_frame(continuity_counters *counters, const ts_head *heads, size_t n_heads)
{
    for (size_t i = 0; i < n_heads; i++)
        counters->latest[pid_of(&heads[i])] &= (uint8_t)~IS_OF_THIS_FRAME;
}

void continuity_forget(continuity_counters *counters)
{
    for (size_t pid = 0; pid < TS_N_PIDS; pid++)
        counters->latest[pid] = counters->latest[pid] & IS_OF_THIS_FRAME ? counters->latest[pid] : 0;
}
