#include "options/options.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/spelling.h"
#include "options/ini.h"
#include "options/option_list.h"
#include "options/option_value.h"

typedef enum { FROM_DEFAULT, FROM_INI, FROM_FLAG, FROM_PROGRAM } value_source;

typedef struct {
    const option_spec *option;
    const char *section;
    void *field;
    const option_variant *only_for; /* NULL unless it is a variant's own option. */
    void **variant_settings;        /* For an OPTION_VARIANT: the struct of each variant. */
    value_source source;
    bool takes_list, was_repeated;
    char *text;
    option_list list;
    char origin[ERROR_MESSAGE_BYTES / 2];
} option_binding;

struct option_set {
    size_t n_bindings;
    option_binding bindings[];
};

const char *option_fallback(const option_group *group, const option_spec *option)
{
    for (const char *const *pair = group->fallbacks; pair && *pair; pair += 2)
        if (strcmp(pair[0], option->name) == 0)
            return pair[1];
    return option->fallback;
}

static size_t count_variants(const option_spec *option)
{
    size_t count = 0;
    while (option->variants && option->variants[count])
        count++;
    return count;
}

void option_groups_visit(const option_group *groups, void (*visit)(const option_group *group, void *context),
                         void *context)
{
    for (const option_group *group = groups; group->options; group++) {
        visit(group, context);
        for (const option_spec *option = group->options; option->name; option++) {
            for (size_t i = 0; i < count_variants(option); i++) {
                for (const option_group *own = option->variants[i]->groups; own && own->options; own++) {
                    option_group placed = *own;
                    placed.section = group->section;
                    visit(&placed, context);
                }
            }
        }
    }
}

static void point_at_variant_settings(const option_binding *binding)
{
    option_selection *selection = binding->field;
    for (size_t i = 0; i < count_variants(binding->option); i++)
        if (binding->option->variants[i] == selection->variant)
            selection->settings = binding->variant_settings[i];
}

/* The binding's origin must already describe this value. */
static qcrx_status assign(option_binding *binding, value_source source, const char *text)
{
    free(binding->text);
    binding->text = strdup(text);
    if (!binding->text)
        return FAIL_OUT_OF_MEMORY();
    binding->was_repeated = binding->source == FROM_FLAG;
    binding->source = source;
    const qcrx_status status = binding->takes_list
                                   ? option_list_read(&binding->list, binding->option, binding->field, text)
                                   : option_store(binding->option, binding->field, binding->text);
    if (status != QCRX_OK)
        return FAIL(status, "%s: %s", binding->origin, qcrx_last_error());
    point_at_variant_settings(binding);
    return QCRX_OK;
}

static qcrx_status make_variant_settings(option_binding *binding)
{
    const size_t n_variants = count_variants(binding->option);
    if (n_variants == 0)
        return QCRX_OK;
    binding->variant_settings = calloc(n_variants, sizeof *binding->variant_settings);
    bool allocated = binding->variant_settings;
    for (size_t i = 0; allocated && i < n_variants; i++) {
        binding->variant_settings[i] = calloc(1, MAX(binding->option->variants[i]->settings_bytes, 1));
        allocated = binding->variant_settings[i];
    }
    return allocated ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

static qcrx_status add_table(option_set *set, const option_group *group, const char *section, void *settings,
                             const option_variant *only_for)
{
    for (const option_spec *option = group->options; option->name; option++) {
        option_binding *binding = &set->bindings[set->n_bindings++];
        binding->option = option;
        binding->section = section;
        binding->only_for = only_for;
        binding->field = (char *)settings + group->offset + option->offset;
        snprintf(binding->origin, sizeof binding->origin, "`%s`", option->name);
        TRY(make_variant_settings(binding));
        const char *fallback = option_fallback(group, option);
        if (fallback)
            TRY(assign(binding, FROM_DEFAULT, fallback));
    }
    return QCRX_OK;
}

static qcrx_status add_group(option_set *set, const option_group *group, void *settings)
{
    const option_binding *first = &set->bindings[set->n_bindings];
    TRY(add_table(set, group, group->section, settings, NULL));
    for (const option_binding *binding = first, *end = &set->bindings[set->n_bindings]; binding < end;
         binding++) {
        for (size_t i = 0; i < count_variants(binding->option); i++) {
            const option_variant *variant = binding->option->variants[i];
            for (const option_group *own = variant->groups; own && own->options; own++)
                TRY(add_table(set, own, group->section, binding->variant_settings[i], variant));
        }
    }
    return QCRX_OK;
}

static void count_options(const option_group *group, void *n_options)
{
    for (const option_spec *option = group->options; option->name; option++)
        ++*(size_t *)n_options;
}

qcrx_status option_set_create(option_set **out, const option_group *groups, void *settings)
{
    *out = NULL;
    size_t n_options = 0;
    option_groups_visit(groups, count_options, &n_options);
    option_set *set = calloc(1, sizeof *set + n_options * sizeof set->bindings[0]);
    if (!set)
        return FAIL_OUT_OF_MEMORY();

    qcrx_status status = QCRX_OK;
    for (const option_group *group = groups; group->options && status == QCRX_OK; group++)
        status = add_group(set, group, settings);
    if (status == QCRX_OK)
        *out = set;
    else
        option_set_destroy(set);
    return status;
}

void option_set_destroy(option_set *set)
{
    for (size_t i = 0; set && i < set->n_bindings; i++) {
        option_binding *binding = &set->bindings[i];
        for (size_t j = 0; binding->variant_settings && j < count_variants(binding->option); j++)
            free(binding->variant_settings[j]);
        free(binding->variant_settings);
        free(binding->text);
        option_list_free(&binding->list);
    }
    free(set);
}

static void allow_lists(const option_group *group, void *context)
{
    option_set *set = context;
    for (const option_spec *option = group->options; option->name; option++)
        for (option_binding *binding = set->bindings; binding < set->bindings + set->n_bindings; binding++)
            binding->takes_list |= binding->option == option && option_can_be_list(option);
}

void option_set_allow_lists(option_set *set, const option_group *groups)
{
    option_groups_visit(groups, allow_lists, set);
}

size_t option_set_count_choices(const option_set *set)
{
    size_t count = 1;
    for (size_t i = 0; i < set->n_bindings; i++)
        if (__builtin_mul_overflow(count, MAX(set->bindings[i].list.n_values, 1), &count))
            return SIZE_MAX;
    return count;
}

void option_set_choose(const option_set *set, size_t index)
{
    for (size_t i = set->n_bindings; i-- > 0;) {
        const option_binding *binding = &set->bindings[i];
        if (binding->list.n_values > 1) {
            option_list_store(&binding->list, index % binding->list.n_values, binding->option,
                              binding->field);
            index /= binding->list.n_values;
        }
    }
}

static bool in_section(const option_binding *binding, const char *section)
{
    return binding->section && names_equal(binding->section, section);
}

/* Prefers the binding in `section`, if one is given. Returns n_bindings if no binding has the name. */
static size_t find_binding(const option_set *set, const char *section, nearest_name *name)
{
    size_t found = set->n_bindings;
    for (size_t i = 0; i < set->n_bindings; i++) {
        const option_binding *binding = &set->bindings[i];
        nearest_name_offer(name, binding->option->name);
        if (names_equal(name->typed, binding->option->name) &&
            (found == set->n_bindings || (section && in_section(binding, section))))
            found = i;
    }
    return found;
}

static qcrx_status find_flag(const option_set *set, const char *name, size_t *index)
{
    nearest_name nearest = {.typed = name};
    *index = find_binding(set, NULL, &nearest);
    if (*index < set->n_bindings)
        return QCRX_OK;
    if (nearest.best)
        return FAIL(QCRX_ERR_ARGUMENT, "unknown option --%s; did you mean --%s?", name, nearest.best);
    return FAIL(QCRX_ERR_ARGUMENT, "unknown option --%s; --help lists them", name);
}

qcrx_status option_set_find(const option_set *set, const char *name, const option_spec **out)
{
    size_t index = 0;
    TRY(find_flag(set, name, &index));
    *out = set->bindings[index].option;
    return QCRX_OK;
}

qcrx_status option_set_flag(option_set *set, const char *name, const char *text)
{
    size_t index = 0;
    TRY(find_flag(set, name, &index));
    option_binding *binding = &set->bindings[index];
    const bool is_bare = binding->option->type == OPTION_SWITCH || !*text;
    snprintf(binding->origin, sizeof binding->origin, "--%s%s%s", binding->option->name, is_bare ? "" : " ",
             is_bare ? "" : text);
    return assign(binding, FROM_FLAG, text);
}

qcrx_status option_set_value(option_set *set, const char *name, const char *text)
{
    nearest_name nearest = {.typed = name};
    const size_t index = find_binding(set, NULL, &nearest);
    if (index == set->n_bindings)
        return FAIL(QCRX_ERR_ARGUMENT, "unknown option '%.60s'%s", name, nearest.hint);
    option_binding *binding = &set->bindings[index];
    snprintf(binding->origin, sizeof binding->origin, "`%s = %.200s`", binding->option->name, text);
    return assign(binding, FROM_PROGRAM, text);
}

static qcrx_status read_entry(option_set *set, const char *path, const ini_entry *entry)
{
    nearest_name nearest = {.typed = entry->key};
    const size_t index = find_binding(set, entry->section, &nearest);
    if (index == set->n_bindings)
        return FAIL(QCRX_ERR_INPUT, "%s:%u: unknown key '%.60s' in [%s]%s", path, entry->line, entry->key,
                    entry->section, nearest.hint);
    option_binding *binding = &set->bindings[index];
    if (!binding->section)
        return FAIL(QCRX_ERR_INPUT, "%s:%u: %s can only be given as a flag", path, entry->line, entry->key);
    if (!in_section(binding, entry->section))
        return FAIL(QCRX_ERR_INPUT, "%s:%u: %s belongs under [%s], not [%s]", path, entry->line, entry->key,
                    binding->section, entry->section);
    if (entry->comment_touches_value && option_is_text(binding->option))
        return FAIL(QCRX_ERR_INPUT,
                    "%s:%u: %s: the ; or # is ambiguous: quote the value, or put a space before the comment",
                    path, entry->line, entry->key);
    if (binding->source == FROM_FLAG)
        return QCRX_OK;
    snprintf(binding->origin, sizeof binding->origin, "%s:%u: %s = %s", path, entry->line, entry->key,
             entry->value);
    return assign(binding, FROM_INI, entry->value);
}

static bool has_section(const option_set *set, const char *section)
{
    for (size_t i = 0; i < set->n_bindings; i++)
        if (in_section(&set->bindings[i], section))
            return true;
    return false;
}

qcrx_status option_set_read_ini(option_set *set, const ini_file *ini)
{
    for (size_t i = 0; i < ini->n_entries; i++)
        if (has_section(set, ini->entries[i].section))
            TRY(read_entry(set, ini->path, &ini->entries[i]));
    return QCRX_OK;
}

qcrx_status option_set_check_required(const option_set *set)
{
    for (size_t i = 0; i < set->n_bindings; i++) {
        const option_spec *option = set->bindings[i].option;
        char value[OPTION_TEXT_BYTES];
        if (option->required && !set->bindings[i].text)
            return FAIL(QCRX_ERR_ARGUMENT, "--%s %s is required", option->name,
                        option_describe_value(option, value));
    }
    return QCRX_OK;
}

static const option_binding *binding_of(const option_set *set, const void *field)
{
    for (size_t i = 0; i < set->n_bindings; i++)
        if (set->bindings[i].field == field)
            return &set->bindings[i];
    return NULL;
}

bool option_given(const option_set *set, const void *field)
{
    const option_binding *binding = binding_of(set, field);
    return binding && binding->source != FROM_DEFAULT;
}

bool option_is_list(const option_set *set, const void *field)
{
    const option_binding *binding = binding_of(set, field);
    return binding && binding->list.n_values > 1;
}

bool option_was_repeated(const option_set *set, const void *field)
{
    const option_binding *binding = binding_of(set, field);
    return binding && binding->was_repeated;
}

static const option_binding *given_binding(const option_set *set, const option_spec *option)
{
    for (size_t i = 0; i < set->n_bindings; i++)
        if (set->bindings[i].option == option && set->bindings[i].source != FROM_DEFAULT)
            return &set->bindings[i];
    return NULL;
}

const char *option_text(const option_set *set, const option_spec *option)
{
    const option_binding *binding = given_binding(set, option);
    return binding ? binding->text : NULL;
}

qcrx_status option_refuse_table(const option_set *set, const option_spec *table, const void *fields,
                                const char *reason)
{
    for (const option_spec *option = table; option->name; option++) {
        const void *field = (const char *)fields + option->offset;
        if (option_given(set, field))
            return FAIL(QCRX_ERR_ARGUMENT, "%s %s", option_origin(set, field), reason);
    }
    return QCRX_OK;
}

typedef struct {
    const option_set *set;
    const option_binding *found;
} given_search;

static void find_given(const option_group *group, void *context)
{
    given_search *search = context;
    for (const option_spec *option = group->options; option->name && !search->found; option++)
        search->found = given_binding(search->set, option);
}

qcrx_status option_refuse_groups(const option_set *set, const option_group *groups, const char *reason)
{
    given_search search = {.set = set};
    option_groups_visit(groups, find_given, &search);
    return search.found ? FAIL(QCRX_ERR_ARGUMENT, "%s %s", search.found->origin, reason) : QCRX_OK;
}

qcrx_status option_refuse_all_but(const option_set *set, const void *field, const char *reason)
{
    for (const option_binding *binding = set->bindings; binding < set->bindings + set->n_bindings; binding++)
        if (binding->source != FROM_DEFAULT && binding->field != field)
            return FAIL(QCRX_ERR_ARGUMENT, "%s %s", binding->origin, reason);
    return QCRX_OK;
}

qcrx_status option_refuse_other_variants(const option_set *set, const option_selection *selection)
{
    const option_spec *selector = binding_of(set, selection)->option;
    for (const option_variant *const *variant = selector->variants; *variant; variant++) {
        for (const option_binding *binding = set->bindings; binding < set->bindings + set->n_bindings;
             binding++)
            if (binding->only_for == *variant && *variant != selection->variant &&
                binding->source != FROM_DEFAULT)
                return FAIL(QCRX_ERR_ARGUMENT, "%s is only for `%s = %s`", binding->origin, selector->name,
                            (*variant)->name);
    }
    return QCRX_OK;
}

void *option_set_field(const option_set *set, const char *section, const char *name)
{
    for (const option_binding *binding = set->bindings; binding < set->bindings + set->n_bindings; binding++)
        if (in_section(binding, section) && strcmp(name, binding->option->name) == 0)
            return binding->field;
    return NULL;
}

const option_spec *option_set_lookup(const option_set *set, const char *name)
{
    for (const option_binding *binding = set->bindings; binding < set->bindings + set->n_bindings;
         binding++) {
        const option_spec *option = binding->option;
        if (strcmp(name, option->name) == 0 || (option->field_name && strcmp(name, option->field_name) == 0))
            return option;
    }
    return NULL;
}

const char *option_origin(const option_set *set, const void *field)
{
    const option_binding *binding = binding_of(set, field);
    return binding ? binding->origin : "";
}

const char *option_set_text(const option_set *set, option_type type, size_t index)
{
    for (const option_binding *binding = set->bindings; binding < set->bindings + set->n_bindings;
         binding++) {
        const option_list *list = &binding->list;
        const size_t n_values = binding->option->type == type && binding->text ? MAX(list->n_values, 1) : 0;
        if (index < n_values)
            return list->n_values ? option_list_value(list, index) : binding->text;
        index -= n_values;
    }
    return NULL;
}
