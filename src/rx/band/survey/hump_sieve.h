/* Drops the humps that are no signals: ripple on the floor, side lobes, and a receiver's own passband. */
#pragma once

#include "rx/band/survey/hump.h"

void keep_signals(hump_list *list, long n_bins);
