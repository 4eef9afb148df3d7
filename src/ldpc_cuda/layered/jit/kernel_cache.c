#include "ldpc_cuda/layered/jit/kernel_cache.h"

#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_CUBIN_BYTES = 64 << 20 };

/* A file is this, and then the machine code. */
typedef struct {
    uint64_t n_bytes, digest;
} file_header;

static bool path_of(char *path, uint64_t key, const char *ending)
{
    const char *caches = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    const bool in_home = !caches || caches[0] != '/';
    if (in_home && (!home || home[0] != '/'))
        return false;
    return snprintf(path, PATH_MAX, "%s%s/qcrx/%016" PRIx64 "%s", in_home ? home : caches,
                    in_home ? "/.cache" : "", key, ending) < PATH_MAX;
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

cubin kernel_cache_find(uint64_t key)
{
    char path[PATH_MAX];
    FILE *file = path_of(path, key, ".kernel") ? fopen(path, "rbe") : NULL;
    if (!file)
        return (cubin){0};
    file_header header = {0};
    const bool plausible = fread(&header, sizeof header, 1, file) == 1 && header.n_bytes > 0 &&
                           header.n_bytes <= MAX_CUBIN_BYTES;
    char *bytes = plausible ? malloc(header.n_bytes) : NULL;
    const bool whole = bytes && fread(bytes, header.n_bytes, 1, file) == 1 &&
                       digest_add(key, bytes, header.n_bytes) == header.digest;
    fclose(file);
    if (whole)
        return (cubin){bytes, header.n_bytes};
    free(bytes);
    return (cubin){0};
}

void kernel_cache_keep(uint64_t key, const cubin *code)
{
    char path[PATH_MAX], draft[PATH_MAX];
    if (!path_of(path, key, ".kernel") || !path_of(draft, key, ".XXXXXX"))
        return;
    make_folders(draft);
    const int file = mkstemp(draft);
    if (file < 0)
        return;
    const file_header header = {code->n_bytes, digest_add(key, code->bytes, code->n_bytes)};
    const bool written = write(file, &header, sizeof header) == sizeof header &&
                         write(file, code->bytes, code->n_bytes) == (ssize_t)code->n_bytes;
    /* Renamed only when whole, so that other processes never see a part. */
    if (close(file) != 0 || !written || rename(draft, path) != 0)
        (void)unlink(draft);
}
