#include "io/overwrite.h"

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

qcrx_status check_spares_input(const char *output, const char *input)
{
    if (same_file(output, input))
        return FAIL(QCRX_ERR_ARGUMENT, "the output %s would overwrite the input %s", output, input);
    return QCRX_OK;
}

qcrx_status check_outputs_differ(const char *first, const char *second)
{
    if (same_file(first, second))
        return FAIL(QCRX_ERR_ARGUMENT, "the outputs %s and %s are the same file", first, second);
    return QCRX_OK;
}
