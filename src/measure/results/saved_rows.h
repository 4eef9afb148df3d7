/* Results that were saved, read back as rows. */
#pragma once

#include <jansson.h>

#include "qcrx/status.h"

/* Appends the rows of files that `--json` or `--csv` wrote, or that hold one JSON array. "-" is stdin. Each
 * row gets the key "file", and loses any list or object. */
qcrx_status saved_rows_read(json_t *rows, const char *const *paths, size_t n_paths);
