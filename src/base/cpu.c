#include "base/cpu.h"

#include <sched.h>

/* Clang's ThreadSanitizer sees no access wider than 16 bytes, so it is given the portable kernels. */
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define NO_WIDE_VECTORS
#endif
#endif

#if defined(__x86_64__) && !defined(NO_WIDE_VECTORS)
#define SUPPORTS(feature) __builtin_cpu_supports(feature)
#else
#define SUPPORTS(feature) false
#endif

bool cpu_has_avx2(void)
{
    return SUPPORTS("avx2") && SUPPORTS("fma");
}

bool cpu_has_avx512(void)
{
    return cpu_has_avx2() && SUPPORTS("avx512f") && SUPPORTS("avx512bw") && SUPPORTS("avx512vl") &&
           SUPPORTS("avx512dq");
}

bool cpu_has_clmul(void)
{
    return cpu_has_avx2() && SUPPORTS("pclmul");
}

unsigned cpu_core_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}
