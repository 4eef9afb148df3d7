#include "options/option_list.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "options/option_value.h"

bool option_can_be_list(const option_spec *option)
{
    return option->type == OPTION_UNSIGNED || option->type == OPTION_REAL || option->type == OPTION_CHOICE ||
           option->type == OPTION_INPUT || option->allows_list;
}

/* Spaces after a comma are dropped. */
static void split(option_list *list, const char *text)
{
    for (char *end = list->values;; list->n_values++) {
        const size_t length = strcspn(text, ",");
        end = mempcpy(end, text, length);
        *end++ = '\0';
        if (!text[length])
            return;
        text += length + 1;
        text += strspn(text, " ");
    }
}

qcrx_status option_list_read(option_list *list, const option_spec *option, void *field, const char *text)
{
    option_list_free(list);
    list->values = strdup(text);
    if (!list->values)
        return FAIL_OUT_OF_MEMORY();
    list->n_values = 1;
    if (option->type != OPTION_INPUT || access(text, F_OK) != 0)
        split(list, text);
    for (size_t i = list->n_values; i-- > 0;)
        TRY(option_store(option, field, option_list_value(list, i)));
    return QCRX_OK;
}

void option_list_free(option_list *list)
{
    free(list->values);
    *list = (option_list){0};
}

const char *option_list_value(const option_list *list, size_t index)
{
    const char *value = list->values;
    for (; index > 0; index--)
        value += strlen(value) + 1;
    return value;
}

void option_list_store(const option_list *list, size_t index, const option_spec *option, void *field)
{
    (void)option_store(option, field, option_list_value(list, index)); /* It was checked when read. */
}
