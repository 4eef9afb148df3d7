#include "station/output_names.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/error.h"
#include "io/overwrite.h"
#include "qcrx/receiver.h"

typedef struct taken_name taken_name;
struct taken_name {
    taken_name *earlier;
    size_t carrier;
    char text[];
};

static bool discards_all(const output_naming *naming)
{
    return strcmp(naming->pattern, "/dev/null") == 0;
}

/* Where no carriers are listed, two at the edges of the band stand for them. */
static size_t count_examples(const output_naming *naming)
{
    return naming->n_listed > 0 ? naming->n_listed : 2;
}

static carrier_label example(const output_naming *naming, size_t index)
{
    const double edge_hz = MAX(naming->sample_rate_hz / 2, 1e3);
    if (naming->n_listed > 0)
        return (carrier_label){.index = index, .offset_hz = naming->listed_offsets_hz[index]};
    return (carrier_label){.index = index, .offset_hz = index == 0 ? -edge_hz : edge_hz};
}

/* An address must also suit the number that is put into it. */
static qcrx_status name_output(endpoint *place, char name[PATH_MAX], const output_naming *naming,
                               carrier_label carrier)
{
    TRY(output_template_fill(name, naming->pattern, &carrier));
    const qcrx_status status = endpoint_parse(place, name, ENDPOINT_OUTPUT);
    if (status != QCRX_OK && strchr(naming->pattern, '{') && strstr(qcrx_last_error(), "the port"))
        return FAIL(status, "%s; count the ports from a base, as in {5000+n}", qcrx_last_error());
    return status;
}

static qcrx_status check_path(const output_naming *naming, const endpoint *place)
{
    return place->kind == ENDPOINT_FILE && naming->check_path
               ? naming->check_path(naming->context, place->name)
               : QCRX_OK;
}

/* The deepest folder that all the carriers' files share. */
static qcrx_status check_folder(const char *pattern)
{
    const char *slash = memrchr(pattern, '/', output_template_fixed_length(pattern));
    char folder[PATH_MAX] = "./";
    if (slash)
        snprintf(folder, sizeof folder, "%.*s", (int)(slash + 1 - pattern), pattern);
    if (access(folder, W_OK | X_OK) != 0)
        return FAIL(QCRX_ERR_ARGUMENT, "cannot create files in %s: %s", folder, strerror(errno));
    return QCRX_OK;
}

static qcrx_status check_example(const output_naming *naming, size_t index, endpoint *place,
                                 char name[PATH_MAX])
{
    TRY(name_output(place, name, naming, example(naming, index)));
    TRY(check_path(naming, place));
    struct stat info;
    socket_address address;
    if (place->kind == ENDPOINT_UDP && index == 0)
        return endpoint_resolve(place, &address);
    if (place->kind != ENDPOINT_FILE)
        return QCRX_OK;
    if (stat(name, &info) != 0)
        return check_folder(naming->pattern);
    if (S_ISDIR(info.st_mode))
        return FAIL(QCRX_ERR_ARGUMENT, "%s is a folder; add a name for the files, such as {n}.ts", name);
    return QCRX_OK;
}

static const char *way_to_differ(const output_naming *naming, const endpoint *place)
{
    if (strchr(naming->pattern, '{'))
        return "use {n}, which differs for every carrier";
    switch (place->kind) {
    case ENDPOINT_ZMQ_PUB:
        return "give each a topic, as in ?topic={n}/";
    case ENDPOINT_UDP:
    case ENDPOINT_ZMQ_PUSH:
        return "give each a port, as in :{5000+n}";
    default:
        return "put {n} or {offset_khz} in a file's name, as in carrier-{n}.ts";
    }
}

static qcrx_status check_examples(const output_naming *naming)
{
    endpoint place;
    char name[PATH_MAX], other[PATH_MAX];
    for (size_t index = 0; index < count_examples(naming); index++) {
        TRY(check_example(naming, index, &place, name));
        for (size_t earlier = 0; earlier < index; earlier++) {
            const carrier_label carrier = example(naming, earlier);
            TRY(output_template_fill(other, naming->pattern, &carrier));
            if (strcmp(name, other) == 0 || (index == 1 && check_outputs_differ(name, other) != QCRX_OK))
                return FAIL(QCRX_ERR_ARGUMENT, "carriers %zu and %zu would share %s; %s", earlier, index,
                            place.name, way_to_differ(naming, &place));
        }
    }
    return QCRX_OK;
}

qcrx_status output_naming_check(const output_naming *naming)
{
    if (discards_all(naming))
        return QCRX_OK;
    TRY(check_examples(naming));
    endpoint place;
    char name[PATH_MAX];
    for (size_t index = 0; naming->n_listed == 0 && index < QCRX_MAX_CARRIERS; index++)
        if (name_output(&place, name, naming, (carrier_label){.index = index}) == QCRX_OK)
            TRY(check_path(naming, &place));
    return QCRX_OK;
}

qcrx_status output_naming_example(const output_naming *naming, endpoint *place)
{
    char name[PATH_MAX];
    return name_output(place, name, naming, example(naming, 0));
}

bool output_naming_numbers_only_options(const output_naming *naming)
{
    return memchr(naming->pattern, '?', output_template_fixed_length(naming->pattern)) != NULL;
}

/* Links can give a file or a FIFO a second name. */
static const taken_name *find_taken(const output_names *names, const char *name)
{
    struct stat ours, theirs;
    const bool exists = stat(name, &ours) == 0 && !S_ISCHR(ours.st_mode);
    for (const taken_name *taken = names->latest; taken; taken = taken->earlier)
        if (strcmp(taken->text, name) == 0 || (exists && stat(taken->text, &theirs) == 0 &&
                                               ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino))
            return taken;
    return NULL;
}

/* If one cannot be made, opening the file says why. */
static void make_numbered_folders(char *path, size_t fixed_length)
{
    for (char *slash = path + fixed_length; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, ACCESSPERMS);
    }
}

qcrx_status output_names_take(output_names *names, const output_naming *naming, carrier_label carrier,
                              const char **name)
{
    *name = naming->pattern;
    if (discards_all(naming))
        return QCRX_OK;
    *name = NULL;
    endpoint place;
    char text[PATH_MAX];
    TRY(name_output(&place, text, naming, carrier));
    carrier.shares_offset = find_taken(names, text) != NULL;
    TRY(name_output(&place, text, naming, carrier));
    if (place.kind == ENDPOINT_FILE)
        make_numbered_folders(text, output_template_fixed_length(naming->pattern));
    const taken_name *holder = find_taken(names, text);
    if (holder)
        return FAIL(QCRX_ERR_ARGUMENT, "%s is the output of carrier %zu", text, holder->carrier);
    TRY(check_path(naming, &place));

    taken_name *taken = malloc(sizeof *taken + strlen(text) + 1);
    if (!taken)
        return FAIL_OUT_OF_MEMORY();
    *taken = (taken_name){names->latest, carrier.index};
    *name = memcpy(taken->text, text, strlen(text) + 1);
    names->latest = taken;
    return QCRX_OK;
}

void output_names_free(output_names *names)
{
    while (names->latest) {
        taken_name *earlier = names->latest->earlier;
        free(names->latest);
        names->latest = earlier;
    }
}
