#include "rx/dvbs2/sync/emission.h"

dvbs2_frame *dvbs2_take_frame(const frame_emitter *frames, const front_end *front,
                              const carrier_model *carrier, double middle, bool inverted)
{
    dvbs2_frame *frame = (dvbs2_frame *)frames->take(frames->context);
    frame->base.kind = FRAME_DATA;
    frame->carrier = carrier_model_at(carrier, middle);
    frame->drift_error = carrier_model_drift_error(carrier, middle);
    frame->base.cfo_hz = front_end_carrier_hz(front, frame->carrier.frequency);
    frame->symbol_rate_hz = front_end_symbol_rate_hz(front);
    if (inverted) {
        frame->carrier.frequency *= -1;
        frame->carrier.drift *= -1;
        frame->symbol_rate_hz *= -1;
    }
    return frame;
}
