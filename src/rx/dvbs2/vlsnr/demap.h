/* The demap stage for a VL-SNR frame. It always runs on the host. */
#pragma once

#include "rx/dvbs2/demap/attempts.h"

/* As dvbs2_attempt, for a frame whose symbols are its body's. The first attempt rewrites them. */
bool vlsnr_attempt(const dvbs2_workbench *bench, dvbs2_frame *frame, unsigned attempt);
