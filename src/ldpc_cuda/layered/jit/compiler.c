#include "ldpc_cuda/layered/jit/compiler.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arith.h"
#include "base/embedded.h"
#include "base/error.h"
#include "ldpc_cuda/layered/jit/kernel_cache.h"

enum { OPTION_BYTES = 48, MAX_GENERATIONS = 64 };

static const char language[] = "--std=c++17";
static const char header_folder[] = "ldpc_cuda/";
static const char usual_toolkit_folder[] = "/usr/local/cuda/lib64";

/* NVRTC has no C library. */
static const char stdint_header[] = "typedef signed char int8_t; typedef unsigned char uint8_t;\n"
                                    "typedef unsigned short uint16_t; typedef unsigned uint32_t;\n"
                                    "typedef unsigned long uint64_t;\n";

/* What every compile in this process shares. */
static struct {
    char chosen_nvrtc[PATH_MAX]; /* Empty unless the user named one. */
    uint64_t digest;
} common;

static struct {
    __typeof__(nvrtcVersion) *version;
    __typeof__(nvrtcGetErrorString) *describe;
    __typeof__(nvrtcGetNumSupportedArchs) *n_generations;
    __typeof__(nvrtcGetSupportedArchs) *generations;
    __typeof__(nvrtcCreateProgram) *create;
    __typeof__(nvrtcCompileProgram) *compile;
    __typeof__(nvrtcGetProgramLogSize) *log_size;
    __typeof__(nvrtcGetProgramLog) *log;
    __typeof__(nvrtcGetCUBINSize) *cubin_size;
    __typeof__(nvrtcGetCUBIN) *cubin;
    __typeof__(nvrtcDestroyProgram) *destroy;
    int major, minor;
    char failure[ERROR_MESSAGE_BYTES]; /* Empty if it is loaded. */
} nvrtc;

/* With its terminator, so that text cannot move from one string to the next unseen. */
static uint64_t digest_text(uint64_t digest, const char *text)
{
    return digest_add(digest, text, strlen(text) + 1);
}

/* The cache is read without loading NVRTC, so its version cannot be in the key. One that we find ourselves
 * has the runtime's major version, and any driver that runs us loads its code. One that the user names may
 * be of any version, so its file is part of the key. */
static void find_common(void)
{
    const char *chosen = secure_getenv("QCRX_NVRTC");
    snprintf(common.chosen_nvrtc, sizeof common.chosen_nvrtc, "%s", chosen ? chosen : "");
    uint64_t digest = digest_text(CUDART_VERSION, common.chosen_nvrtc);
    struct stat library;
    if (stat(common.chosen_nvrtc, &library) == 0) {
        const int64_t identity[] = {library.st_size, library.st_mtime};
        digest = digest_add(digest, (const char *)identity, sizeof identity);
    }
    digest = digest_text(digest_text(digest, language), stdint_header);
    for (const embedded_file *file = embedded_kernel_sources; file->name; file++)
        digest = digest_text(digest_text(digest, file->name), file->text);
    common.digest = digest;
}

static void need_common(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_common);
}

static uint64_t key_of(const char *source, unsigned generation)
{
    need_common();
    return digest_text(digest_add(common.digest, (const char *)&generation, sizeof generation), source);
}

/* NVRTC asks for its builtins by name, and CUDA 13.0's does not look in its own folder. A library that is
 * already open answers to its name. */
static void *open_with_builtins(const char *path)
{
    const char *slash = strrchr(path, '/');
    char pattern[PATH_MAX];
    glob_t found = {0};
    if (slash &&
        snprintf(pattern, sizeof pattern, "%.*s/libnvrtc-builtins.so.*", (int)(slash - path), path) <
            PATH_MAX &&
        glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            (void)dlopen(found.gl_pathv[i], RTLD_NOW);
    globfree(&found);
    return dlopen(path, RTLD_NOW);
}

static qcrx_status open_library(void **library)
{
    if (common.chosen_nvrtc[0]) {
        *library = open_with_builtins(common.chosen_nvrtc);
        return *library ? QCRX_OK : FAIL(QCRX_ERR_DEVICE, "no NVRTC: QCRX_NVRTC names %s", dlerror());
    }
    /* The runtime's own major version, so that the driver can load what it makes. */
    char name[OPTION_BYTES], path[PATH_MAX];
    snprintf(name, sizeof name, "libnvrtc.so.%d", CUDART_VERSION / 1000);
    *library = dlopen(name, RTLD_NOW);
    struct link_map *found = NULL;
    if (*library && dlinfo(*library, RTLD_DI_LINKMAP, (void *)&found) == 0)
        *library = open_with_builtins(found->l_name); /* In a wheel, only our own run path leads there. */
    const char *const folders[] = {QCRX_TOOLKIT_FOLDER, usual_toolkit_folder};
    for (size_t i = 0; i < COUNT_OF(folders) && !*library; i++) {
        snprintf(path, sizeof path, "%s/%s", folders[i], name);
        *library = open_with_builtins(path);
    }
    return *library ? QCRX_OK
                    : FAIL(QCRX_ERR_DEVICE,
                           "no NVRTC: %s is not on the library path, in %s or in %s; install it, or put its "
                           "path in QCRX_NVRTC",
                           name, folders[0], folders[1]);
}

static qcrx_status find_functions(void *library)
{
    const bool whole = (nvrtc.version = dlsym(library, "nvrtcVersion")) &&
                       (nvrtc.describe = dlsym(library, "nvrtcGetErrorString")) &&
                       (nvrtc.n_generations = dlsym(library, "nvrtcGetNumSupportedArchs")) &&
                       (nvrtc.generations = dlsym(library, "nvrtcGetSupportedArchs")) &&
                       (nvrtc.create = dlsym(library, "nvrtcCreateProgram")) &&
                       (nvrtc.compile = dlsym(library, "nvrtcCompileProgram")) &&
                       (nvrtc.log_size = dlsym(library, "nvrtcGetProgramLogSize")) &&
                       (nvrtc.log = dlsym(library, "nvrtcGetProgramLog")) &&
                       (nvrtc.cubin_size = dlsym(library, "nvrtcGetCUBINSize")) &&
                       (nvrtc.cubin = dlsym(library, "nvrtcGetCUBIN")) &&
                       (nvrtc.destroy = dlsym(library, "nvrtcDestroyProgram"));
    if (!whole)
        return FAIL(QCRX_ERR_DEVICE, "no NVRTC: %s", dlerror());
    nvrtc.version(&nvrtc.major, &nvrtc.minor);
    return QCRX_OK;
}

static void load_nvrtc(void)
{
    need_common();
    void *library = NULL;
    if (open_library(&library) != QCRX_OK || find_functions(library) != QCRX_OK)
        snprintf(nvrtc.failure, sizeof nvrtc.failure, "%s", qcrx_last_error());
}

static qcrx_status need_nvrtc(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_nvrtc);
    return nvrtc.failure[0] ? FAIL(QCRX_ERR_DEVICE, "%s", nvrtc.failure) : QCRX_OK;
}

static qcrx_status check_generation(unsigned generation)
{
    int n_known = 0, known[MAX_GENERATIONS];
    if (nvrtc.n_generations(&n_known) != NVRTC_SUCCESS || n_known < 1 || n_known > MAX_GENERATIONS ||
        nvrtc.generations(known) != NVRTC_SUCCESS)
        return QCRX_OK; /* The compile will tell. */
    for (int i = 0; i < n_known; i++)
        if (known[i] == (int)generation)
            return QCRX_OK;
    return FAIL(QCRX_ERR_DEVICE, "NVRTC %d.%d cannot compile for sm_%u; it needs %s CUDA Toolkit",
                nvrtc.major, nvrtc.minor, generation, (int)generation < known[0] ? "an older" : "a newer");
}

/* Gives the log's first error. Warnings may come before it, and its consequences after. */
static qcrx_status refusal(nvrtcProgram program, nvrtcResult result)
{
    size_t n_bytes = 0;
    nvrtc.log_size(program, &n_bytes);
    char *log = calloc(n_bytes + 1, 1);
    if (!log)
        return FAIL_OUT_OF_MEMORY();
    nvrtc.log(program, log);
    const char *line = strstr(log, "error");
    while (line && line > log && line[-1] != '\n')
        line--;
    if (!line)
        line = log[0] ? log : nvrtc.describe(result);
    set_last_error("NVRTC %d.%d refused the kernel: %.*s", nvrtc.major, nvrtc.minor, (int)strcspn(line, "\n"),
                   line);
    free(log);
    return QCRX_ERR_DEVICE;
}

static qcrx_status run_compiler(cubin *code, nvrtcProgram program, unsigned generation)
{
    char target[OPTION_BYTES];
    snprintf(target, sizeof target, "--gpu-architecture=sm_%u", generation);
    const char *const options[] = {target, language};
    size_t n_bytes = 0;
    nvrtcResult result = nvrtc.compile(program, COUNT_OF(options), options);
    if (result == NVRTC_SUCCESS)
        result = nvrtc.cubin_size(program, &n_bytes);
    if (result != NVRTC_SUCCESS)
        return refusal(program, result);
    char *bytes = malloc(n_bytes);
    if (!bytes)
        return FAIL_OUT_OF_MEMORY();
    result = nvrtc.cubin(program, bytes);
    if (result != NVRTC_SUCCESS) {
        free(bytes);
        return refusal(program, result);
    }
    *code = (cubin){bytes, n_bytes};
    return QCRX_OK;
}

/* NVRTC copies the headers. */
static qcrx_status create_program(nvrtcProgram *program, const char *source)
{
    size_t n_headers = 1, path_bytes = 1;
    for (const embedded_file *file = embedded_kernel_sources; file->name; file++, n_headers++)
        path_bytes += sizeof header_folder + strlen(file->name);
    const char **names = calloc(n_headers, sizeof *names), **texts = calloc(n_headers, sizeof *texts);
    char *paths = malloc(path_bytes);
    bool created = names && texts && paths;
    if (created) {
        names[0] = "stdint.h";
        texts[0] = stdint_header;
        char *path = paths;
        for (size_t i = 1; i < n_headers; i++) {
            names[i] = path;
            texts[i] = embedded_kernel_sources[i - 1].text;
            path = stpcpy(stpcpy(path, header_folder), embedded_kernel_sources[i - 1].name) + 1;
        }
        created = nvrtc.create(program, source, "decode.cu", (int)n_headers, texts, names) == NVRTC_SUCCESS;
    }
    free(names);
    free(texts);
    free(paths);
    return created ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

cubin compiled_earlier(const char *source, unsigned generation)
{
    return kernel_cache_find(key_of(source, generation));
}

qcrx_status compile_cached(cubin *code, const char *source, unsigned generation)
{
    const uint64_t key = key_of(source, generation);
    *code = kernel_cache_find(key);
    if (code->bytes)
        return QCRX_OK;
    TRY(need_nvrtc());
    TRY(check_generation(generation));
    nvrtcProgram program;
    TRY(create_program(&program, source));
    const qcrx_status status = run_compiler(code, program, generation);
    nvrtc.destroy(&program);
    if (status == QCRX_OK)
        kernel_cache_keep(key, code);
    return status;
}

qcrx_status compiler_version(int *major, int *minor)
{
    TRY(need_nvrtc());
    *major = nvrtc.major;
    *minor = nvrtc.minor;
    return QCRX_OK;
}
