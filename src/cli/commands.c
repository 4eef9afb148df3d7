#include "cli/command.h"

extern const command rx_command;
extern const command scan_command;
extern const command tx_command;
extern const command play_command;
extern const command replay_command;
extern const command encode_command;
extern const command decode_command;
extern const command nr_encode_command;
extern const command nr_decode_command;
extern const command nr_info_command;
extern const command ber_command;
extern const command bench_command;
extern const command devices_command;
extern const command code_command;

/* In the order of --help. */
const command *const commands[] = {
    &rx_command,     &scan_command,   &tx_command,        &play_command,      &replay_command,
    &encode_command, &decode_command, &nr_encode_command, &nr_decode_command, &nr_info_command,
    &ber_command,    &bench_command,  &code_command,      &devices_command,   NULL,
};
