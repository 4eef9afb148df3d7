/* The public functions of a code. */
#include "ldpc/code/code.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/sized_struct.h"
#include "base/spelling.h"
#include "base/text.h"
#include "ldpc/code/builtin.h"
#include "ldpc/code/formats/formats.h"
#include "ldpc/encoder/plan.h"
#include "ldpc/finish_code.h"
#include "ldpc/shared_code.h"

static uint32_t nr_base_graph_of(const builtin_code *builtin)
{
    if (strcmp(builtin->file, "nr/nr-bg1.txt") == 0)
        return 1;
    return strcmp(builtin->file, "nr/nr-bg2.txt") == 0 ? 2 : 0;
}

static qcrx_status open_builtin(code_builder *builder, const builtin_code *builtin)
{
    const uint32_t asked_lifting = builder->options.lifting;
    const char *text = embedded_text(embedded_code_tables, builtin->file);
    text_reader reader = reader_start(builtin->file, text);
    builder->options.lifting = builtin->z;
    TRY(read_table(builder, &reader));
    builder->options.lifting = asked_lifting;
    builder->used_lifting = false;
    builder->code->nr_base_graph = nr_base_graph_of(builtin);
    return ldpc_finish_code(builder, true);
}

static qcrx_status start_builder(code_builder *builder, const char *name, const qcrx_code_options *options)
{
    *builder = (code_builder){.options = QCRX_CODE_OPTIONS_INIT};
    if (options)
        TRY(read_sized_struct(&builder->options, sizeof *options,
                              BYTES_THROUGH(qcrx_code_options, n_sent_bits), options, "qcrx_code_options"));
    if (builder->options.message > QCRX_MESSAGE_LAST || builder->options.reserved)
        return FAIL(QCRX_ERR_ARGUMENT, "qcrx_code_options: message must be first or last, and reserved 0");
    builder->code = calloc(1, sizeof *builder->code);
    if (!builder->code)
        return FAIL_OUT_OF_MEMORY();
    snprintf(builder->code->name, sizeof builder->code->name, "%s", name);
    return QCRX_OK;
}

static qcrx_status hand_over(qcrx_code **out, qcrx_code *code, qcrx_status status)
{
    if (status == QCRX_OK)
        *out = code;
    else
        qcrx_code_close(code);
    return status;
}

qcrx_status ldpc_code_from_memory(qcrx_code **out, const char *name, const void *bytes, size_t n_bytes,
                                  const qcrx_code_options *options)
{
    *out = NULL;
    code_builder builder;
    TRY(start_builder(&builder, name, options));
    const qcrx_status status = read_matrix_file(&builder, bytes, n_bytes, name);
    return hand_over(out, builder.code, status == QCRX_OK ? ldpc_finish_code(&builder, false) : status);
}

static qcrx_status open_file(code_builder *builder, const char *path)
{
    if (access(path, F_OK) != 0 && errno == ENOENT) {
        nearest_name nearest = {.typed = path};
        for (size_t i = 0; qcrx_code_builtin_name(i); i++)
            nearest_name_offer(&nearest, qcrx_code_builtin_name(i));
        return FAIL(QCRX_ERR_INPUT, "'%s' is neither a built-in code nor a file%s", path, nearest.hint);
    }
    char *bytes;
    size_t n_bytes;
    qcrx_status status = file_read_bytes(&bytes, &n_bytes, path, LDPC_MAX_FILE_BYTES);
    if (status == QCRX_OK)
        status = read_matrix_file(builder, bytes, n_bytes, path);
    free(bytes);
    return status == QCRX_OK ? ldpc_finish_code(builder, false) : status;
}

qcrx_status ldpc_code_open(qcrx_code **out, const char *name_or_path, const qcrx_code_options *options,
                           const logger *log)
{
    *out = NULL;
    const builtin_code *builtin = builtin_find(name_or_path);
    code_builder builder;
    TRY(start_builder(&builder, builtin ? builtin->name : name_or_path, options));
    builder.log = log;
    return hand_over(out, builder.code,
                     builtin ? open_builtin(&builder, builtin) : open_file(&builder, name_or_path));
}

qcrx_status qcrx_code_open(qcrx_code **out, const char *name_or_path, const qcrx_code_options *options)
{
    if (out)
        *out = NULL;
    if (!out || !name_or_path)
        return FAIL(QCRX_ERR_ARGUMENT, "qcrx_code_open needs a name, and a place for the code");
    return ldpc_code_open(out, name_or_path, options, NULL);
}

qcrx_code *ldpc_code_retain(const qcrx_code *code)
{
    qcrx_code *shared = (qcrx_code *)code;
    __atomic_fetch_add(&shared->n_retained, 1, __ATOMIC_RELAXED);
    return shared;
}

void qcrx_code_close(qcrx_code *code)
{
    if (!code || __atomic_fetch_sub(&code->n_retained, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    plan_free(code->encoder);
    free(code->circulants);
    free(code->sent_of_column);
    if (code->column_of_message != code->column_of_bit)
        free(code->column_of_message);
    free(code->column_of_bit);
    free(code);
}

size_t qcrx_code_message_bits(const qcrx_code *code)
{
    return code->k;
}

size_t qcrx_code_sent_bits(const qcrx_code *code)
{
    return code->n_sent;
}

size_t qcrx_code_codeword_bits(const qcrx_code *code)
{
    return code->n;
}

size_t qcrx_code_sent_bits_in_rows(const qcrx_code *code, unsigned n_block_rows)
{
    const bool allowed = n_block_rows == 0 || (code->nr_base_graph && n_block_rows >= LDPC_NR_CORE_ROWS &&
                                               n_block_rows <= code->n_block_rows);
    return allowed ? ldpc_frame_size_in_rows(code, n_block_rows).n_sent : 0;
}

qcrx_code ldpc_code_with_rows(const qcrx_code *code, unsigned n_block_rows)
{
    qcrx_code view = *code;
    view.encoder = NULL;
    if (n_block_rows == 0)
        return view;
    const ldpc_frame_size size = ldpc_frame_size_in_rows(code, n_block_rows);
    view.n = size.n;
    view.n_sent = size.n_sent;
    view.m = n_block_rows * code->z;
    view.n_block_rows = n_block_rows;
    view.n_block_columns = size.n / code->z;
    while (code->circulants[view.n_circulants - 1].row >= n_block_rows)
        view.n_circulants--;
    return view;
}
