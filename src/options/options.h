/* Options, each declared once. Flags, INI keys, the library's names and values, --help and the manual page
 * all come from these tables.
 *
 *     const option_spec pace_options[] = {
 *         {"rate", OPTION_REAL, FIELD(pace, rate_hz), .unit = "HZ", .min = 1, .max = 1e10,
 *          .help = "Samples to send a second"},
 *         {"shape", OPTION_CHOICE, FIELD(pace, shape), .choices = CHOICES("even", "bursts"),
 *          .fallback = "even", .help = "..."},
 *         {0},
 *     };
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "qcrx/status.h"

typedef enum {
    OPTION_SWITCH,   /* bool or uint8_t. A bare flag; in an INI file true/false, yes/no, on/off or 1/0. */
    OPTION_UNSIGNED, /* An unsigned integer of any width. */
    OPTION_REAL,     /* float or double. */
    OPTION_CHOICE,   /* An enum or integer: the index in `choices`. */
    OPTION_TEXT,     /* const char *, valid as long as the option set. NULL if not given. */
    OPTION_INPUT,    /* Text that may name a file to read, which no OPTION_OUTPUT may then overwrite. */
    OPTION_OUTPUT,   /* Text that may name a file to write. */
    OPTION_CUSTOM,   /* Whatever `parse` writes. */
    OPTION_VARIANT,  /* An option_selection: one of `variants`, each with options of its own. */
} option_type;

typedef struct option_variant option_variant;

typedef struct {
    const char *name; /* NULL ends a table. */
    option_type type;
    bool allows_auto; /* A number may be "auto", which stores 0. */
    bool required;
    bool allows_list; /* An OPTION_CUSTOM value has no comma of its own, so option_list.h may split it. */
    size_t offset, n_bytes; /* From FIELD. */
    const char *unit;       /* Stands for the value in help: "HZ", "N", "FILE". */
    double min, max;        /* For numbers. With both at 0: all that the field holds. */
    const char *fallback;   /* The default, as a user would type it. NULL leaves the field zero. */
    const char *help;       /* No closing full stop: range and default are added to it. */
    const char *const *choices;
    const option_variant *const *variants;               /* Ends with NULL. */
    const char *field_name;                              /* In a public struct, if that is not `name`. */
    qcrx_status (*parse)(void *field, const char *text); /* The place is added to its message. */
} option_spec;

#define FIELD(type, member) .offset = offsetof(type, member), .n_bytes = sizeof(((type *)0)->member)
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A table, and where its struct lies among the settings. */
typedef struct {
    const char *title;          /* Its heading in help. */
    const option_spec *options; /* NULL ends a list of groups. */
    size_t offset;
    const char *section;          /* Its INI section; NULL for flags only. */
    const char *const *fallbacks; /* Defaults that differ here: CHOICES("iterations", "10", ...). */
} option_group;

/* Its groups take the section of the option that selects it, and hold no OPTION_VARIANT themselves. */
struct option_variant {
    const char *name;
    const option_group *groups;
    size_t settings_bytes; /* Of the struct that they describe. */
};

typedef struct {
    const option_variant *variant;
    void *settings; /* The variant's struct, which the option set owns. */
} option_selection;

/* Visits each group, and after it the groups of its options' variants. */
void option_groups_visit(const option_group *groups, void (*visit)(const option_group *group, void *context),
                         void *context);

typedef struct option_set option_set;
struct ini_file;

/* Writes the defaults into `settings`, which must start zeroed and outlive the set. */
qcrx_status option_set_create(option_set **out, const option_group *groups, void *settings);
void option_set_destroy(option_set *set); /* Accepts NULL. */

/* From now on, the options of these groups take lists too, as option_list.h describes. Their fields hold
 * the first values until option_set_choose. */
void option_set_allow_lists(option_set *set, const option_group *groups);

/* The ways to take one value from each list, or SIZE_MAX if there are more. The last list changes fastest. */
size_t option_set_count_choices(const option_set *set);
void option_set_choose(const option_set *set, size_t index);

bool option_is_list(const option_set *set, const void *field);      /* Of more than one value. */
bool option_was_repeated(const option_set *set, const void *field); /* One flag replaced another. */

/* Fails, with the nearest match, for a name that no group has. */
qcrx_status option_set_find(const option_set *set, const char *name, const option_spec **out);

/* Sets an option from a flag. A later flag wins, and any flag wins over any INI file. */
qcrx_status option_set_flag(option_set *set, const char *name, const char *text);

/* Sets an option from a name and a value that a program gave. A later one wins. */
qcrx_status option_set_value(option_set *set, const char *name, const char *text);

/* Takes the keys of the groups' sections, and refuses unknown keys there. Ignores other sections. */
qcrx_status option_set_read_ini(option_set *set, const struct ini_file *ini);

qcrx_status option_set_check_required(const option_set *set);

/* Whether this field of the settings was given a value, and so does not just hold its default. */
bool option_given(const option_set *set, const void *field);

/* The value as it was typed, or NULL if it was not given. */
const char *option_text(const option_set *set, const option_spec *option);

/* Fails with "ORIGIN `reason`" if an option of `table`, whose struct is at `fields`, was given. */
qcrx_status option_refuse_table(const option_set *set, const option_spec *table, const void *fields,
                                const char *reason);

/* The same for any option of a list of groups. */
qcrx_status option_refuse_groups(const option_set *set, const option_group *groups, const char *reason);

/* The same for any option but the one with this field. */
qcrx_status option_refuse_all_but(const option_set *set, const void *field, const char *reason);

/* Fails if an option was given that only another variant takes. */
qcrx_status option_refuse_other_variants(const option_set *set, const option_selection *selection);

/* For messages: "--rate 2M", "rx.ini:12: rate = 2M" or "`rate = 2M`"; just "`rate`" if it was not given. */
const char *option_origin(const option_set *set, const void *field);

/* The field of the option `name` in an INI section, or NULL. */
void *option_set_field(const option_set *set, const char *section, const char *name);

/* The option with this name or field_name, or NULL. */
const option_spec *option_set_lookup(const option_set *set, const char *name);

/* The values of the options of one type that have one, counting from 0; NULL past the last. */
const char *option_set_text(const option_set *set, option_type type, size_t index);

/* An option's default within a group, or NULL. */
const char *option_fallback(const option_group *group, const option_spec *option);
