/* What this processor can do. */
#pragma once

#include <stdbool.h>

/* Compiles a plain loop for several instruction sets; the loader picks one. NEON needs no choice, and
 * a sanitizer's runtime starts too late for the loader's. */
#if !defined(__x86_64__) || defined(__clang__) || defined(QCRX_SANITIZED)
#define VECTORISED
#elif __GNUC__ >= 12
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#endif

bool cpu_has_avx2(void);       /* All that an _avx2.c file may use. */
bool cpu_has_avx512(void);     /* All that an _avx512.c file may use. */
unsigned cpu_core_count(void); /* Those that this process may run on. */
