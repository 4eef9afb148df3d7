/* One receiver, its capture and what it gave, for the tests of one program. */
#pragma once

#include "support/band_capture.h"

static band_capture capture;
static qcrx_receiver *rx;
static packet_list received;

static void tear_down(void)
{
    qcrx_receiver_destroy(rx);
    packet_list_free(&received);
    band_capture_free(&capture);
    rx = NULL;
    capture = (band_capture){0};
}
