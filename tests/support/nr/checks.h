/* Tests of the transport-block decoder that hold on every back end: that of support/nr/slots.h. */
#pragma once

#include <check.h>

void add_nr_decoding_checks(TCase *tests); /* What comes out of one transmission. */
void add_nr_harq_checks(TCase *tests);
void add_nr_slot_checks(TCase *tests); /* How blocks and slots are handed over. */
void add_nr_dpdk_checks(TCase *tests); /* These need QCRX_REFERENCE. */
