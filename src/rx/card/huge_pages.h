/* Memory that is quick to pin: present at once, on huge pages where the system allows, and left out of a
 * fork. */
#pragma once

#include <stddef.h>

void *huge_pages_map(size_t n_bytes); /* Aligned to a page. NULL means out of memory. */
void huge_pages_unmap(void *memory);
