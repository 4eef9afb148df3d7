#include "io/sink/subscriptions.h"

#include <stdlib.h>
#include <string.h>

typedef struct subscription subscription;
struct subscription {
    subscription *next;
    int n_subscribers;
    size_t n_bytes;
    uint8_t prefix[];
};

static void remove_at(subscription **place)
{
    subscription *gone = *place;
    *place = gone->next;
    free(gone);
}

void subscriptions_change(subscriptions *all, const uint8_t *prefix, size_t n_bytes, bool subscribes)
{
    subscription **place = &all->first;
    while (*place && ((*place)->n_bytes != n_bytes || memcmp((*place)->prefix, prefix, n_bytes) != 0))
        place = &(*place)->next;
    if (!*place && subscribes && (*place = calloc(1, sizeof **place + n_bytes))) {
        (*place)->n_bytes = n_bytes;
        memcpy((*place)->prefix, prefix, n_bytes);
    }
    if (*place && ((*place)->n_subscribers += subscribes ? 1 : -1) == 0)
        remove_at(place);
}

int subscriptions_count(const subscriptions *all, const char *topic)
{
    const size_t length = strlen(topic);
    int n_subscribers = 0;
    for (const subscription *each = all->first; each; each = each->next)
        if (each->n_bytes <= length && memcmp(each->prefix, topic, each->n_bytes) == 0)
            n_subscribers += each->n_subscribers;
    return n_subscribers;
}

void subscriptions_free(subscriptions *all)
{
    while (all->first)
        remove_at(&all->first);
}
