/* One source for the host and the card. A team is the threads that run one function together: a thread block
 * on the card, and the calling thread alone on the host, where all that follows is plain C.
 *
 * Every member takes every step outside a TEAM_FOR or TEAM_ONCE, with its own copy of the local variables.
 * What they share is written only inside those two, which wait for the whole team at both ends. Nothing that
 * involves the team may be called from inside them.
 *
 * A .cu file includes such sources to compile them for the card, so they keep to the C that is also C++. */
#pragma once

#include <stdalign.h>
#include <stdint.h>

#include "base/host_device.h"

enum { TEAM_THREADS = 256 }; /* On the card. */

#if defined(__CUDACC__)
#include "rx/card/team.cuh"
#elif defined(TEAM_OF_THREADS)
/* For tests, which define these, and run one team at a time. It lets ThreadSanitizer check the rules. */
int team_rank(void);
int team_size(void);
void team_wait(void);
double team_sum_double(double value);
float team_max(float value);
#define team_sum(value) ((float)team_sum_double(value))
#define team_increment(count) __atomic_fetch_add(count, 1, __ATOMIC_RELAXED)
#define team_set_bits(word, bits) __atomic_fetch_or(word, bits, __ATOMIC_RELAXED)
#define team_prefetch(address) (void)(address)
#define TEAM_LOCAL static
#else
#define TEAM_IS_ALONE
#endif

#ifndef __CUDACC__
/* Marks a long function with several callers, which nvcc would copy into each. */
#define TEAM_NO_INLINE

#define TEAM_UNROLL /* Before a loop over an array that should stay in the card's registers. */

/* For a uint32_t that teams contend for. The host runs one team at a time. */
#define team_try_lock(lock) (*(lock) ? 0 : ++*(lock))
#define team_unlock(lock) (*(lock) = 0)
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): they declare `index`.
#ifdef TEAM_IS_ALONE

/* Shares out the values of `index` from 0 up to `count`. */
#define TEAM_FOR(index, count) for (int index = 0; (index) < (int)(count); (index)++)

/* One member does it for all. */
#define TEAM_ONCE(...) __VA_ARGS__

/* Marks a local variable that the team shares. It cannot have an initialiser. */
#define TEAM_LOCAL

/* The width of a piece of work: enough for one thread's SIMD lanes, but 1 where threads are the lanes. */
#define TEAM_LANES(count) (count)

/* Each member gives a value, and all get the result. The order of adding is fixed. */
#define team_sum(value) (value)
#define team_sum_double(value) (value)
#define team_max(value) (value)

/* For a uint32_t that several members may change within one TEAM_FOR. */
#define team_increment(count) (++*(count))
#define team_set_bits(word, bits) (*(word) |= (bits))

#define team_prefetch(address) (void)(address) /* A processor needs no hint for what is read in order. */
#define team_rank() 0
#define team_size() 1

#else

#define TEAM_FOR(index, count)                                                                               \
    for (int index##_is_due = (team_wait(), 1); index##_is_due; index##_is_due = (team_wait(), 0))           \
        for (int index = team_rank(); (index) < (int)(count); (index) += team_size())

#define TEAM_ONCE(...)                                                                                       \
    do {                                                                                                     \
        team_wait();                                                                                         \
        if (team_rank() == 0) {                                                                              \
            __VA_ARGS__;                                                                                     \
        }                                                                                                    \
        team_wait();                                                                                         \
    } while (0)

#define TEAM_LANES(count) 1

/* Other members write the same memory, which breaks the keyword's promise. */
#define restrict

#endif
// NOLINTEND(bugprone-macro-parentheses)
