/* Moving a test's data to the card and back. A failure ends the test. */
#pragma once

#include <stddef.h>

void *device_copy_of(const void *host, size_t n_bytes);
void *device_junk(size_t n_bytes); /* Not zeros, so that what a kernel leaves unwritten shows. */
void device_free_all(void);        /* What those two gave out; for a fixture's teardown. */

/* Both wait for the card. `what` names the bytes in a failure's message. */
void device_read(void *host, const void *device, size_t n_bytes);
void assert_device_holds(const void *device, const void *expected, size_t n_bytes, const char *what);
