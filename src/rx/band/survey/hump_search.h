/* Finds the humps of one spectrum. It needs no noise floor: each is judged by its shape, and
 * against what lies beside it. */
#pragma once

#include "rx/band/survey/hump.h"

/* Replaces the list. `noise` is left for measure_noise. */
void find_humps(const staircase *stairs, hump_list *list);
