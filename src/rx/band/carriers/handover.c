#include "rx/band/carriers/handover.h"

#include <math.h>

bool handover_wait(handover *self)
{
    if (!handover_has_given_up(self))
        doorbell_wait(&self->has_room, INFINITY);
    return !handover_has_given_up(self);
}

bool handover_wait_for_place(handover *self)
{
    while (self->n_unretired == MAX_RECEPTIONS)
        if (!handover_wait(self))
            return false;
    return !handover_has_given_up(self);
}

void handover_pass(handover *self, handover_item item)
{
    if (item.opened)
        roster_join(self->roster, item.opened);
    self->items[self->n_passed % MAX_RECEPTIONS] = item;
    self->n_unretired++;
    self->n_passed++;
    doorbell_ring(self->setup.options.owner.has_output);
}

const handover_item *handover_peek(handover *self)
{
    return self->n_taken < self->n_passed ? &self->items[self->n_taken % MAX_RECEPTIONS] : NULL;
}

void handover_take(handover *self)
{
    self->n_taken++;
}

void handover_retire(handover *self, reception *dry)
{
    if (dry)
        roster_retire(self->roster, dry);
    self->n_unretired--;
    doorbell_ring(&self->has_room);
}
