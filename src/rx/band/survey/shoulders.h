/* Finds carriers that are no humps. Beside a stronger one, the valley between the two may be narrower than
 * the spectrum resolves, so that the weaker is only a shoulder of the stronger. */
#pragma once

#include "rx/band/survey/hump.h"

void add_shoulders(const staircase *stairs, hump_list *list);
