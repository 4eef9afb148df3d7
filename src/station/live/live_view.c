#include "station/live/live_view.h"

#include <math.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/embedded.h"
#include "base/error.h"
#include "base/number.h"
#include "io/formats/json_line.h"
#include "rx/api/handle.h"
#include "station/live/clients.h"
#include "station/live/listener.h"
#include "station/live/metrics.h"
#include "station/spectrum.h"
#include "station/status_report.h"

enum { CONNECTION_TIMEOUT_S = 10, PLOT_DIGITS = 4 };
enum { CARRIER_BINS = 512, CARRIER_SEGMENTS = 64, BAND_SEGMENTS = 32 };

static const char BAND_PLACE[] = "<!-- band.html -->";

/* The page may run its own script and style, and ask this server for data: nothing else. */
static const char CONTENT_POLICY[] =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data:";

struct live_view {
    live_view_setup setup;
    spectrum *spectrum;
    listener listener;
    client_list clients;
    char url[sizeof(listener) + sizeof "http:///"];
    struct MHD_Daemon *server;
};

/* Each page is made afresh. NULL means out of memory. */

static char *make_index(live_view *view, struct MHD_Connection *request)
{
    (void)request;
    const char *page = embedded_text(embedded_web_files, "index.html"), *place = strstr(page, BAND_PLACE);
    const char *band = view->setup.station->is_band ? embedded_text(embedded_web_files, "band.html") : "";
    char *text;
    return asprintf(&text, "%.*s%s%s", (int)(place - page), page, band, place + strlen(BAND_PLACE)) < 0
               ? NULL
               : text;
}

static json_t *current_status(const live_view *view)
{
    return station_json(view->setup.station, false);
}

static char *make_status(live_view *view, struct MHD_Connection *request)
{
    (void)request;
    return json_line_text(current_status(view));
}

static char *make_metrics(live_view *view, struct MHD_Connection *request)
{
    (void)request;
    json_t *status = current_status(view);
    char *text = metrics_text(status);
    json_decref(status);
    return text;
}

static json_t *real_array(const float *values, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; values && i < count; i++)
        json_array_append_new(array, json_real_or_null(values[i]));
    return array;
}

/* Gets the status of the carrier that the request names, and returns its number; or else the receiver's. */
static json_t *get_plotted_status(const live_view *view, struct MHD_Connection *request,
                                  receiver_status *status)
{
    const station *of = view->setup.station;
    const char *text = MHD_lookup_connection_value(request, MHD_GET_ARGUMENT_KIND, "carrier");
    uint64_t index;
    if (of->is_band && text && parse_unsigned(&index, text) == QCRX_OK &&
        receiver_handle_get_carrier(of->rx, index, status))
        return json_integer((json_int_t)index);
    receiver_get_status(receiver_handle_pipeline(of->rx), status);
    if (of->is_band)
        status->latest_frame.n_plot_points = 0;
    return json_null();
}

static char *make_plots(live_view *view, struct MHD_Connection *request)
{
    receiver_status status;
    json_t *carrier = get_plotted_status(view, request, &status);
    const waveform_frame *frame = &status.latest_frame;
    json_t *plots =
        json_pack("{so sI sI so so so}", "input", json_text_or_null(view->setup.input_name), "sample_rate_hz",
                  (json_int_t)llround(view->setup.sample_rate_hz), "frequency_offset_hz",
                  (json_int_t)llround(view->setup.frequency_offset_hz), "spectrum_db",
                  real_array(spectrum_levels_db(view->spectrum), spectrum_bins(view->spectrum)), "carrier",
                  carrier, "symbols", real_array((const float *)frame->plot, 2 * frame->n_plot_points));
    char *text = json_dumps(plots, JSON_COMPACT | JSON_REAL_PRECISION(PLOT_DIGITS));
    json_decref(plots);
    return text;
}

static const struct {
    const char *path, *type;
    char *(*make)(live_view *view, struct MHD_Connection *request);
} pages[] = {
    {"/", "text/html; charset=utf-8", make_index},
    {"/status.json", "application/json", make_status},
    {"/plots.json", "application/json", make_plots},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", make_metrics},
};

/* Takes over `text`. */
static enum MHD_Result reply(struct MHD_Connection *connection, unsigned code, const char *type, char *text)
{
    struct MHD_Response *response =
        text ? MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE) : NULL;
    if (!response) {
        free(text);
        return MHD_NO;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy", CONTENT_POLICY);
    const enum MHD_Result result = MHD_queue_response(connection, code, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result answer(void *view, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *n_upload_bytes, void **request_state)
{
    (void)version, (void)upload;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "text/plain",
                     strdup("This server is read-only.\n"));
    if (!*request_state || *n_upload_bytes > 0) {
        /* Answering before the whole request is in would close the connection. */
        *request_state = view;
        *n_upload_bytes = 0;
        return MHD_YES;
    }
    client_list_note_request(&((live_view *)view)->clients, connection);
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        if (strcmp(path, pages[i].path) == 0)
            return reply(connection, MHD_HTTP_OK, pages[i].type, pages[i].make(view, connection));
    return reply(connection, MHD_HTTP_NOT_FOUND, "text/plain", strdup("Try /, /status.json or /metrics.\n"));
}

static qcrx_status serve(live_view *view)
{
    const live_view_setup *setup = &view->setup;
    view->spectrum =
        setup->station->is_band
            ? spectrum_create(setup->format, spectrum_bins_for_band(setup->sample_rate_hz), BAND_SEGMENTS)
            : spectrum_create(setup->format, CARRIER_BINS, CARRIER_SEGMENTS);
    if (!view->spectrum)
        return FAIL_OUT_OF_MEMORY();
    TRY(listen_on(&view->listener, view->setup.address));
    snprintf(view->url, sizeof view->url, "http://%s/", view->listener.address);
    view->server = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, view, MHD_OPTION_LISTEN_SOCKET,
        view->listener.socket, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_NOTIFY_CONNECTION, client_list_on_connection, &view->clients,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)CONNECTION_TIMEOUT_S, MHD_OPTION_END);
    if (view->server)
        return QCRX_OK;
    close(view->listener.socket);
    return FAIL(QCRX_ERR_SYSTEM, "cannot start the web server on %s", view->listener.address);
}

qcrx_status live_view_start(live_view **out, const live_view_setup *setup)
{
    *out = NULL;
    live_view *view = calloc(1, sizeof *view);
    if (!view)
        return FAIL_OUT_OF_MEMORY();
    view->setup = *setup;
    const qcrx_status status = serve(view);
    if (status == QCRX_OK)
        *out = view;
    else
        live_view_stop(view);
    return status;
}

void live_view_stop(live_view *view)
{
    if (!view)
        return;
    if (view->server)
        MHD_stop_daemon(view->server); /* It closes the socket. */
    spectrum_destroy(view->spectrum);
    free(view);
}

const char *live_view_url(const live_view *view)
{
    return view->url;
}

void live_view_offer_samples(live_view *view, const void *raw, size_t n_samples)
{
    spectrum_offer(view->spectrum, raw, n_samples);
}
