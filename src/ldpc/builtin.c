#include "ldpc/builtin.h"

#include <pthread.h>
#include <string.h>
#include <strings.h>

#include "base/embedded.h"
#include "ldpc/code.h"

enum { MAX_BUILTIN_CODES = 512 };

static builtin_code codes[MAX_BUILTIN_CODES];
static size_t n_codes;
static pthread_once_t index_read = PTHREAD_ONCE_INIT;

static void skip_words(text_reader *reader, size_t count)
{
    char word[READER_WORD_BYTES];
    for (size_t i = 0; i < count; i++)
        reader_word(reader, "a field", word);
}

/* A line is name, file, k, n, m, z, and then figures that only the tests read. */
static qcrx_status read_line(text_reader *reader, builtin_code *code)
{
    enum { FIELDS_BEFORE_Z = 3, FIELDS_READ = 6 };
    const size_t n_fields = reader_count_line(reader);
    TRY(reader_word(reader, "a name", code->name));
    TRY(reader_word(reader, "a file", code->file));
    skip_words(reader, FIELDS_BEFORE_Z);
    TRY(reader_number(reader, "z", 1, LDPC_MAX_COLUMNS, &code->z));
    skip_words(reader, n_fields - FIELDS_READ);
    return QCRX_OK;
}

static void read_index(void)
{
    const char *text = embedded_text(embedded_code_tables, "index.tsv");
    text_reader reader = reader_start("index.tsv", text, strlen(text));
    skip_words(&reader, reader_count_line(&reader));
    while (n_codes < MAX_BUILTIN_CODES && reader_has_more(&reader) &&
           read_line(&reader, &codes[n_codes]) == QCRX_OK)
        n_codes++;
}

const char *qcrx_code_builtin_name(size_t index)
{
    pthread_once(&index_read, read_index);
    return index < n_codes ? codes[index].name : NULL;
}

const builtin_code *builtin_find(const char *name)
{
    for (size_t i = 0; qcrx_code_builtin_name(i); i++)
        if (strcasecmp(codes[i].name, name) == 0)
            return &codes[i];
    return NULL;
}
