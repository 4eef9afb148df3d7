/* A point's failed frames, in three files of the sweep's folder, each with one record for each frame:
 *
 *     NAME.i8    the LLRs, as `qcrx decode --format i8` reads them
 *     NAME.bin   the message that was sent, as `qcrx decode` would write it
 *     NAME.txt   a line: the frame's number, its bit errors, its iterations, and 1 if its parity held
 */
#pragma once

#include "measure/ber/curve.h"

enum { FAILED_NAME_BYTES = 48 };

const char *failed_frames_name(char name[FAILED_NAME_BYTES], const ber_curve *curve, uint32_t point);

qcrx_status failed_frames_make_folder(const char *folder);

/* Makes the point's n_kept and its files agree, by cutting whichever is longer: a sweep that was killed has
 * written frames since its checkpoint. */
qcrx_status failed_frames_trim(ber_curve *curve, uint32_t point);

uint32_t failed_frames_room(const ber_curve *curve, uint32_t point); /* 0 if the sweep keeps none. */

/* Appends those of a report's frames that the point has room for. */
qcrx_status failed_frames_add(ber_curve *curve, const ber_report *report);
