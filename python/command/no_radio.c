/* What qcrx-decoder has in place of the parts that need the radio libraries. The Python package starts that
 * program where the whole one cannot run, and tells it why. */
#include <stdlib.h>

#include "base/error.h"
#include "cli/bench/bench.h"
#include "cli/command.h"
#include "io/sink/byte_sink.h"
#include "options/ini.h"

static qcrx_status unavailable(const char *part)
{
    const char *reason = getenv("QCRX_WHAT_IS_MISSING");
    return FAIL(QCRX_ERR_SYSTEM, "%s is not available: %s", part,
                reason ? reason : "this program was built without the radio libraries");
}

#define RADIO_COMMAND(word)                                                                                  \
    {                                                                                                        \
        .name = (word), .summary = "Not available; 'qcrx " word "' says what it lacks",                      \
        .refuse = unavailable                                                                                \
    }

const command rx_command = RADIO_COMMAND("rx");
const command scan_command = RADIO_COMMAND("scan");
const command tx_command = RADIO_COMMAND("tx");
const command play_command = RADIO_COMMAND("play");
const command replay_command = RADIO_COMMAND("replay");

const option_spec receiver_bench_option_table[] = {{0}};
const option_spec wifi_traffic_option_table[] = {{0}};

qcrx_status bench_receiver(const invocation *call, json_t *rows)
{
    (void)call, (void)rows;
    return unavailable("--receiver");
}

qcrx_status zmq_sink_open(byte_sink *owner, size_t max_queued_messages)
{
    (void)owner, (void)max_queued_messages;
    return unavailable("the program with ZeroMQ outputs");
}

qcrx_status ini_read(ini_file **out, const char *path)
{
    (void)path;
    *out = NULL;
    return unavailable("the program that reads INI files");
}

qcrx_status ini_check_sections(const ini_file *ini, const char *const *sections)
{
    (void)ini, (void)sections;
    return QCRX_OK; /* Never called, as no file is read. */
}

void ini_free(ini_file *ini)
{
    (void)ini;
}
