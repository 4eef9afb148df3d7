/* The noise under each hump, from the nearest bare floor. */
#pragma once

#include "rx/band/survey/hump.h"

void measure_noise(hump_list *list);
