#pragma once

/* Until stop_on_signals is called, a request to stop ends the program at once, with status 0. */
void install_signal_handlers(void);
