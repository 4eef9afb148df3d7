/* Frames from a binary symmetric channel, and what every back end must make of them. A failure ends the test.
 * The options are as for make_test_decoder. */
#pragma once

#include "support/mixture.h"

/* Adds frames of each of several magnitudes from 1 to 127, with as many wrong bits as the code can well mend.
 * The part's n_frames and ebn0_db are not used. */
void mixture_add_hard_decisions(mixture *mix, mixture_part part);

/* After a decode. Prints a line for each frame that is wrong or failed. */
size_t count_lost_frames(const mixture *mix, const qcrx_decoder *decoder);

void assert_every_code_takes_hard_decisions(qcrx_decoder_options options, ldpc_overrides overrides);
void assert_hard_decisions_may_have_erasures(qcrx_decoder_options options, ldpc_overrides overrides);
void assert_soft_output_has_units_of_hard_decisions(qcrx_decoder_options options, ldpc_overrides overrides);
