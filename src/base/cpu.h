/* What this processor can do. */
#pragma once

#include <stdbool.h>

/* A parent project may turn a sanitizer on without our build's knowing. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define QCRX_SANITIZED 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) || __has_feature(memory_sanitizer)
#define QCRX_SANITIZED 1
#endif
#endif

/* Compiles a plain loop for several instruction sets; the loader picks one. NEON needs no choice, and
 * a sanitizer's runtime starts too late for the loader's. Older compilers cannot choose by x86-64 level.
 *
 * The function must be static, and no other VECTORISED function may have its name: Clang 14 gives other
 * files no symbol to call, and yet makes the symbol of its dispatcher global. scripts/lint checks both.
 * In a source that the card shares, it is also a TWIN. */
#if defined(__CUDACC__)
#define VECTORISED __device__
#elif !defined(__x86_64__) || defined(QCRX_SANITIZED) || !__has_attribute(target_clones)
#define VECTORISED
#elif __GNUC__ >= 12 || __clang_major__ >= 19
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#elif defined(__clang__)
#define VECTORISED __attribute__((target_clones("avx512vl", "avx2", "default")))
#else
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#endif

enum { CACHE_LINE_BYTES = 64 };

bool cpu_has_avx2(void);       /* All that an _avx2.c file may use. */
bool cpu_has_avx512(void);     /* All that an _avx512.c file may use. */
bool cpu_has_clmul(void);      /* AVX2, and the carry-less multiply. */
unsigned cpu_core_count(void); /* Those that this process may run on. */
