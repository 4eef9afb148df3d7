#include "support/files.h"

#include <stdio.h>

#include "support/harness.h"

const char *write_scratch_file(const char *name, const void *bytes, size_t n_bytes)
{
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "wb");
    ck_assert_ptr_nonnull(file);
    const size_t n_written = fwrite(bytes, 1, n_bytes, file);
    ck_assert_int_eq(fclose(file), 0);
    ck_assert_uint_eq(n_written, n_bytes);
    return path;
}

const char *write_scratch_text(const char *name, const char *text)
{
    return write_scratch_file(name, text, strlen(text));
}
