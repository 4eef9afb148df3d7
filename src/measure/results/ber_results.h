/* Rows of `qcrx ber`, from this release or an earlier one, as curves. */
#pragma once

#include "measure/results/rows.h"

qcrx_status ber_check_rows(const json_t *rows); /* Refuses what is not such a row, and names its file. */

/* For each row, the name of its curve: the settings that set it apart, or "" if there is only one. Also for
 * rows of settings alone. NULL means out of memory. */
json_t *ber_label_rows(const json_t *rows);

bool ber_axis_is_esn0(const json_t *rows);

qcrx_status ber_plot_rows(const json_t *rows, const char *path);
