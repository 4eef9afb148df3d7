/* What the libFuzzer targets share. make-seeds writes their first inputs. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes);

/* For what must hold whatever the input. */
#define REQUIRE(condition) ((condition) ? (void)0 : abort())
