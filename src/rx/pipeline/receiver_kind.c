#include "rx/pipeline/receiver_kind.h"

void receiver_base_init(receiver *base, const receiver_kind *kind, const receiver_options *options)
{
    const receiver_bells *owner = &options->owner;
    base->kind = kind;
    base->sample_bytes = sample_format_bytes(options->format);
    doorbell_init(&base->has_either, NULL);
    doorbell_init(&base->has_room, owner->has_room ? owner->has_room : &base->has_either);
    doorbell_init(&base->has_output, owner->has_output ? owner->has_output : &base->has_either);
}

void receiver_base_release(receiver *base)
{
    doorbell_release(&base->has_output);
    doorbell_release(&base->has_room);
    doorbell_release(&base->has_either);
}
