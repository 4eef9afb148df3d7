#include "rx/card/huge_pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arith.h"

enum { HUGE_PAGE_BYTES = 2 << 20 };

/* It lies just before the memory. */
typedef struct {
    void *first;
    size_t n_bytes;
} mapping;

void *huge_pages_map(size_t n_bytes)
{
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const size_t alignment = n_bytes >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : page_bytes;
    mapping whole = {.n_bytes = alignment + round_up(n_bytes, page_bytes)};
    whole.first = mmap(NULL, whole.n_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (whole.first == MAP_FAILED)
        return NULL;
    uint8_t *memory = (uint8_t *)whole.first + alignment - (uintptr_t)whole.first % alignment;
    ((mapping *)memory)[-1] = whole;
    madvise(whole.first, whole.n_bytes, MADV_DONTFORK);
    madvise(memory, round_up(n_bytes, page_bytes), MADV_HUGEPAGE);
    for (size_t byte = 0; byte < n_bytes; byte += page_bytes)
        ((volatile uint8_t *)memory)[byte] = 0;
    return memory;
}

void huge_pages_unmap(void *memory)
{
    const mapping whole = ((const mapping *)memory)[-1];
    munmap(whole.first, whole.n_bytes);
}
