#include "measure/vectors/vector.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/number.h"
#include "base/spelling.h"
#include "options/decoder_settings.h"
#include "options/ini.h"

#define TERM(member) FIELD(vector_terms, member)

static const option_spec term_options[] = {
    {"version", OPTION_UNSIGNED, TERM(version), .min = 1, .max = VECTOR_VERSION},
    {"samples", OPTION_TEXT, TERM(samples)},
    {"seamless", OPTION_SWITCH, TERM(is_seamless)},
    {"llr", OPTION_TEXT, TERM(llr)},
    {"llr-format", OPTION_CHOICE, TERM(llr_format), .choices = llr_format_names, .fallback = "f32"},
    {"expected", OPTION_TEXT, TERM(expected)},
    {"must-fail", OPTION_SWITCH, TERM(must_fail)},
    {"frames", OPTION_UNSIGNED, TERM(n_frames)},
    {"max-ber", OPTION_REAL, TERM(max_ber), .max = 1},
    {"max-fer", OPTION_REAL, TERM(max_fer), .max = 1},
    {"min-mbps-cpu", OPTION_REAL, TERM(min_cpu_mbps), .max = 1e12},
    {"min-mbps-cuda", OPTION_REAL, TERM(min_cuda_mbps), .max = 1e12},
    {"min-mbps-gpu-frontend", OPTION_REAL, TERM(min_gpu_frontend_mbps), .max = 1e12},
    {0},
};

static const option_spec unwrap_options[] = {CONVOLUTIONAL_OPTION(test_vector, convolutional), {0}};

static const option_group manifest_groups[] = {
    {"", term_options, offsetof(test_vector, terms), "vector", NULL},
    SIGNAL_OPTION_GROUPS(offsetof(test_vector, signal)),
    {"", code_option_table, offsetof(test_vector, code), "code", NULL},
    {"", unwrap_options, 0, "code", NULL},
    NR_FORMAT_OPTION_GROUPS(offsetof(test_vector, nr)),
    {"", decoder_option_table, offsetof(test_vector, decoder), "decoder", NULL},
    {0},
};

/* First, since a later version may have keys that this one would only call unknown. */
static qcrx_status check_version(const ini_file *ini)
{
    const ini_entry *entry = ini_find(ini, "vector", "version");
    uint64_t version = 0;
    if (!entry)
        return FAIL(QCRX_ERR_INPUT, "%s is no test vector's manifest: it lacks a version under [vector]",
                    ini->path);
    if (parse_unsigned(&version, entry->value) == QCRX_OK && version > VECTOR_VERSION)
        return FAIL(QCRX_ERR_INPUT, "%s:%u: version %s needs a newer qcrx; this one reads up to version %d",
                    ini->path, entry->line, entry->value, VECTOR_VERSION);
    return QCRX_OK;
}

static bool has_section(const ini_file *ini, const char *section)
{
    for (size_t i = 0; i < ini->n_entries; i++)
        if (names_equal(ini->entries[i].section, section))
            return true;
    return false;
}

static qcrx_status read_manifest(test_vector *vector, const ini_file *ini)
{
    const vector_terms *terms = &vector->terms;
    TRY(check_version(ini));
    TRY(option_set_create(&vector->options, manifest_groups, vector));
    TRY(option_set_read_ini(vector->options, ini));
    if (!terms->samples == !terms->llr)
        return FAIL(QCRX_ERR_INPUT, "%s: [vector] needs either samples or llr", ini->path);
    vector->is_nr = terms->llr && has_section(ini, "nr");
    if (terms->must_fail && (!vector->is_nr || terms->expected))
        return FAIL(QCRX_ERR_INPUT, "%s: must-fail is for transport blocks under [nr], in place of expected",
                    ini->path);
    if (!terms->expected && !terms->must_fail)
        return FAIL(QCRX_ERR_INPUT, "%s: [vector] lacks expected", ini->path);
    if (!option_given(vector->options, &terms->n_frames))
        return FAIL(QCRX_ERR_INPUT, "%s: [vector] lacks frames", ini->path);
    if (terms->llr && !vector->code.name && !vector->is_nr)
        return FAIL(QCRX_ERR_INPUT, "%s: an LLR file needs a code under [code], or a format under [nr]",
                    ini->path);
    if (terms->llr && (terms->is_seamless || terms->min_gpu_frontend_mbps > 0))
        return FAIL(QCRX_ERR_INPUT, "%s: %s is for samples, not for an LLR file", ini->path,
                    terms->is_seamless ? "seamless" : "min-mbps-gpu-frontend");
    const char *llr_section = vector->is_nr ? "nr" : "code";
    TRY(ini_check_sections(ini, CHOICES("vector", terms->llr ? llr_section : "rx", "decoder")));
    return decoder_settings_finish(&vector->decoder, vector->options);
}

/* Paths are relative to the manifest's folder. */
static qcrx_status locate(char path[PATH_MAX], const char *manifest_path, const char *name)
{
    const char *slash = strrchr(manifest_path, '/');
    const int n_folder_bytes = slash && name[0] != '/' ? (int)(slash + 1 - manifest_path) : 0;
    if (snprintf(path, PATH_MAX, "%.*s%s", n_folder_bytes, manifest_path, name) >= PATH_MAX)
        return FAIL(QCRX_ERR_INPUT, "%s names a path that is too long", manifest_path);
    return QCRX_OK;
}

static qcrx_status locate_matrix(test_vector *vector, const char *manifest_path)
{
    const char **code = option_set_field(vector->options, vector->terms.llr ? "code" : "rx", "code");
    if (!code || !*code)
        return QCRX_OK;
    TRY(locate(vector->matrix_path, manifest_path, *code));
    if (access(vector->matrix_path, F_OK) == 0)
        *code = vector->matrix_path;
    return QCRX_OK;
}

static qcrx_status map_expected(test_vector *vector, const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return FAIL(QCRX_ERR_INPUT, "cannot open %s: %s", path, strerror(errno));
    struct stat about = {0};
    const bool is_plain = fstat(file, &about) == 0 && S_ISREG(about.st_mode);
    const size_t n_bytes = (size_t)about.st_size;
    const void *bytes = is_plain && n_bytes > 0 ? mmap(NULL, n_bytes, PROT_READ, MAP_PRIVATE, file, 0) : "";
    close(file);
    if (!is_plain || bytes == MAP_FAILED)
        return FAIL(QCRX_ERR_INPUT, "cannot read %s as a plain file", path);
    vector->expected = bytes;
    vector->n_expected_bytes = n_bytes;
    return QCRX_OK;
}

qcrx_status vector_open(test_vector *vector, const char *manifest_path)
{
    *vector = (test_vector){0};
    ini_file *ini = NULL;
    TRY(ini_read(&ini, manifest_path));
    const qcrx_status status = read_manifest(vector, ini);
    ini_free(ini);
    TRY(status);

    const vector_terms *terms = &vector->terms;
    char expected_path[PATH_MAX];
    TRY(locate(vector->input_path, manifest_path, terms->llr ? terms->llr : terms->samples));
    TRY(locate_matrix(vector, manifest_path));
    if (terms->must_fail)
        return QCRX_OK;
    TRY(locate(expected_path, manifest_path, terms->expected));
    return map_expected(vector, expected_path);
}

qcrx_status vector_use_gpu_frontend(test_vector *vector)
{
    vector->terms.min_cuda_mbps = vector->terms.min_gpu_frontend_mbps;
    return option_set_flag(vector->options, "frontend", "gpu");
}

void vector_close(test_vector *vector)
{
    if (vector->n_expected_bytes > 0)
        munmap((void *)vector->expected, vector->n_expected_bytes);
    option_set_destroy(vector->options);
}
