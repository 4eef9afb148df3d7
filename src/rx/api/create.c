/* qcrx/receiver.h: from names and values to a context or a receiver. */
#include <stdlib.h>

#include "base/arith.h"
#include "options/rewording.h"
#include "rx/api/handle.h"
#include "rx/api/settings.h"
#include "rx/band/carriers/roster.h"

/* Both calls read all the options, so that each can say where a misplaced one belongs. */
typedef struct {
    receiver_settings receiver;
    context_settings context;
    option_set *given;
} all_settings;

#define RECEIVER_GROUPS RECEIVER_OPTION_GROUPS(offsetof(all_settings, receiver))
#define CONTEXT_GROUPS CONTEXT_OPTION_GROUPS(offsetof(all_settings, context))

static const option_group all_groups[] = {RECEIVER_GROUPS, CONTEXT_GROUPS, {0}};
static const option_group receiver_groups[] = {RECEIVER_GROUPS, {0}};
static const option_group context_groups[] = {CONTEXT_GROUPS, {0}};

static qcrx_status read_options(all_settings *settings, const qcrx_option *options, size_t n_options)
{
    if (n_options > 0)
        REQUIRE_POINTER(options);
    TRY(option_set_create(&settings->given, all_groups, settings));
    for (size_t i = 0; i < n_options; i++) {
        if (!options[i].name || !options[i].value)
            return FAIL(QCRX_ERR_ARGUMENT, "options[%zu].%s is NULL", i, options[i].name ? "value" : "name");
        TRY(option_set_value(settings->given, options[i].name, options[i].value));
    }
    return QCRX_OK;
}

/* Frees the options, once any failure has been put in their words. */
static qcrx_status release_options(all_settings *settings, qcrx_status status)
{
    status = reword_failure(settings->given, REWORD_AS_NAMES, status);
    option_set_destroy(settings->given);
    return status;
}

static qcrx_status create_context(qcrx_context **out, all_settings *settings, const qcrx_option *options,
                                  size_t n_options)
{
    TRY(read_options(settings, options, n_options));
    TRY(option_refuse_groups(settings->given, receiver_groups,
                             "is an option of a receiver, not of a context"));
    context_options sharing;
    TRY(context_settings_finish(&sharing, &settings->context, settings->given));
    qcrx_context *context = calloc(1, sizeof *context);
    if (!context)
        return FAIL_OUT_OF_MEMORY();
    context->generation = fork_generation();
    const qcrx_status status = receiver_context_create(&context->shared, &sharing);
    if (status == QCRX_OK)
        *out = context;
    else
        free(context);
    return status;
}

qcrx_status qcrx_context_create(qcrx_context **out, const qcrx_option *options, size_t n_options)
{
    REQUIRE_POINTER(out);
    *out = NULL;
    all_settings settings = {0};
    return release_options(&settings, create_context(out, &settings, options, n_options));
}

void qcrx_context_destroy(qcrx_context *context)
{
    if (context && context->generation == fork_generation())
        receiver_context_release(context->shared);
    free(context);
}

/* How many of its context's carrier numbers a receiver may need. */
static unsigned count_numbers(const carrier_selection *carriers)
{
    return carriers->choice == CARRIERS_ALL ? ROSTER_MAX_CARRIERS : (unsigned)MAX(carriers->n_offsets, 1);
}

/* In `context`, or if that is NULL, alone in one made from `own`. */
static qcrx_status open_receiver(qcrx_receiver **out, receiver_options options, qcrx_context *context,
                                 const context_options *own)
{
    if (context && context->generation != fork_generation())
        return FAIL(QCRX_ERR_ARGUMENT, "a context does not survive fork; make a new one in the child");
    qcrx_receiver *rx = calloc(1, sizeof *rx);
    if (!rx)
        return FAIL_OUT_OF_MEMORY();
    rx->generation = fork_generation();
    pthread_mutex_init(&rx->pull_lock, NULL);
    mailbox_init(&rx->messages);
    options.signal.log = mailbox_logger(&rx->messages);
    const qcrx_status status = context ? receiver_create(&rx->pipeline, context->shared, &options)
                                       : receiver_create_alone(&rx->pipeline, own, &options);
    if (status != QCRX_OK) {
        qcrx_receiver_destroy(rx);
        return status;
    }
    rx->carrier = context ? atomic_fetch_add(&context->n_carriers, count_numbers(&options.carriers)) : 0;
    rx->format = options.format;
    *out = rx;
    return QCRX_OK;
}

qcrx_status receiver_handle_create(qcrx_receiver **out, const receiver_options *options,
                                   const context_options *context)
{
    *out = NULL;
    return open_receiver(out, *options, NULL, context);
}

receiver *receiver_handle_pipeline(const qcrx_receiver *rx)
{
    return rx->pipeline;
}

const char *receiver_handle_format(const qcrx_receiver *rx)
{
    return sample_format_name(rx->format);
}

bool receiver_handle_get_carrier(const qcrx_receiver *rx, size_t index, receiver_status *status)
{
    return receiver_get_carrier(rx->pipeline, index, status);
}

static qcrx_status create_receiver(qcrx_receiver **out, qcrx_context *context, all_settings *settings,
                                   const qcrx_option *options, size_t n_options)
{
    TRY(read_options(settings, options, n_options));
    receiver_options receiving;
    TRY(receiver_settings_finish(&receiving, &settings->receiver, settings->given));
    if (context) {
        TRY(option_refuse_groups(settings->given, context_groups,
                                 "is an option of the context, which exists already"));
        return open_receiver(out, receiving, context, NULL);
    }
    context_options own;
    TRY(context_settings_finish(&own, &settings->context, settings->given));
    return receiver_handle_create(out, &receiving, &own);
}

qcrx_status qcrx_receiver_create(qcrx_receiver **out, qcrx_context *context, const qcrx_option *options,
                                 size_t n_options)
{
    REQUIRE_POINTER(out);
    *out = NULL;
    all_settings settings = {0};
    const qcrx_status status = create_receiver(out, context, &settings, options, n_options);
    if (status != QCRX_OK)
        return release_options(&settings, status);
    (*out)->given = settings.given; /* A band makes receivers from them later. */
    return QCRX_OK;
}

void qcrx_receiver_destroy(qcrx_receiver *rx)
{
    if (!rx || rx->generation != fork_generation())
        return;
    receiver_destroy(rx->pipeline);
    option_set_destroy(rx->given);
    mailbox_release(&rx->messages);
    pthread_mutex_destroy(&rx->pull_lock);
    free(rx);
}
