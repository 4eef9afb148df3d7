/* A receiver's status in Prometheus's text format. */
#pragma once

#include <jansson.h>

/* From station_json's object. The caller frees the text; NULL means out of memory. */
char *metrics_text(const json_t *status);
