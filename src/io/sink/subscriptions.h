/* What the subscribers of a ZeroMQ PUB socket have asked for. Each wants the topics that start with a prefix.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Start from zeros. */
typedef struct {
    struct subscription *first;
} subscriptions;

/* Adds or removes one subscriber. If memory runs out, a new one is not noticed. */
void subscriptions_change(subscriptions *all, const uint8_t *prefix, size_t n_bytes, bool subscribes);
int subscriptions_count(const subscriptions *all, const char *topic);
void subscriptions_free(subscriptions *all);
