/* An object, like an array, is a list: those that the commands print are short. */
#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static json_t *new_value(json_t value)
{
    json_t *copy = malloc(sizeof *copy);
    if (copy)
        *copy = value;
    return copy;
}

/* RFC 3629, section 4: the shortest form, of no surrogate, and up to U+10FFFF. */
static bool is_utf8(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        const unsigned lead = *at++;
        if (lead < 0x80)
            continue;
        const unsigned least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
        const unsigned most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
        if (lead < 0xC2 || lead > 0xF4 || *at < least || *at > most)
            return false;
        for (int n_left = 1 + (lead >= 0xE0) + (lead >= 0xF0); n_left > 0; n_left--)
            if ((*at++ & 0xC0) != 0x80)
                return false;
    }
    return true;
}

json_t *json_object(void)
{
    return new_value((json_t){.type = JSON_OBJECT});
}

json_t *json_array(void)
{
    return new_value((json_t){.type = JSON_ARRAY});
}

json_t *json_string(const char *text)
{
    char *copy = text && is_utf8(text) ? strdup(text) : NULL;
    json_t *string = copy ? new_value((json_t){.type = JSON_STRING}) : NULL;
    if (string)
        string->text = copy;
    else
        free(copy);
    return string;
}

json_t *json_integer(json_int_t value)
{
    return new_value((json_t){.type = JSON_INTEGER, .integer = value});
}

json_t *json_real(double value)
{
    return isfinite(value) ? new_value((json_t){.type = JSON_REAL, .real = value}) : NULL;
}

json_t *json_boolean(bool value)
{
    return new_value((json_t){.type = value ? JSON_TRUE : JSON_FALSE});
}

json_t *json_null(void)
{
    return new_value((json_t){.type = JSON_NULL});
}

/* Each value's items join the list of those still to be freed. */
void json_decref(json_t *value)
{
    while (value) {
        if (value->last)
            value->last->next = value->next;
        json_t *next = value->last ? value->first : value->next;
        free(value->key);
        free(value->text);
        free(value);
        value = next;
    }
}

/* Puts `value` at the link that `place` points to, instead of any item that is there. */
static void put_item(json_t *container, json_t **place, json_t *value)
{
    json_t *old = *place;
    *place = value;
    if (old) {
        value->next = old->next;
        old->next = NULL;
        json_decref(old);
    }
    if (!value->next)
        container->last = value;
}

int json_object_set_new(json_t *object, const char *key, json_t *value)
{
    if (value && key && json_has_type(object, JSON_OBJECT))
        value->key = strdup(key);
    if (!value || !value->key) {
        json_decref(value);
        return -1;
    }
    json_t **place = &object->first;
    while (*place && strcmp((*place)->key, key) != 0)
        place = &(*place)->next;
    put_item(object, place, value);
    return 0;
}

int json_array_append_new(json_t *array, json_t *value)
{
    if (!value || !json_has_type(array, JSON_ARRAY)) {
        json_decref(value);
        return -1;
    }
    put_item(array, array->last ? &array->last->next : &array->first, value);
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): the commands' values are two or three deep. */
json_t *json_deep_copy(const json_t *value)
{
    if (!value || value->type == JSON_STRING)
        return json_string(json_string_value(value));
    json_t *copy = new_value((json_t){.type = value->type, .integer = value->integer, .real = value->real});
    int failed = 0;
    for (const json_t *item = value->first; copy && item; item = item->next)
        failed |= item->key ? json_object_set_new(copy, item->key, json_deep_copy(item))
                            : json_array_append_new(copy, json_deep_copy(item));
    if (!failed)
        return copy;
    json_decref(copy);
    return NULL;
}

static json_t *take_argument(char format, va_list *arguments)
{
    switch (format) {
    case 's':
        return json_string(va_arg(*arguments, const char *));
    case 'i':
        return json_integer(va_arg(*arguments, int));
    case 'I':
        return json_integer(va_arg(*arguments, json_int_t));
    case 'f':
        return json_real(va_arg(*arguments, double));
    case 'b':
        return json_boolean(va_arg(*arguments, int));
    case 'o':
        return va_arg(*arguments, json_t *);
    case 'n':
        return json_null();
    default:
        return NULL;
    }
}

static const char *next_format(const char *format)
{
    return format + 1 + strspn(format + 1, " ,:");
}

json_t *json_pack(const char *format, ...)
{
    const bool has_keys = *format == '{';
    json_t *container = has_keys ? json_object() : json_array();
    int failed = 0;
    va_list arguments;
    va_start(arguments, format);
    for (format = next_format(format); !strchr("}]", *format); format = next_format(format)) {
        if (has_keys) {
            const char *key = va_arg(arguments, const char *);
            format = next_format(format);
            failed |= json_object_set_new(container, key, take_argument(*format, &arguments));
        } else {
            failed |= json_array_append_new(container, take_argument(*format, &arguments));
        }
    }
    va_end(arguments);
    if (!failed)
        return container;
    json_decref(container);
    return NULL;
}

json_t *json_object_get(const json_t *object, const char *key)
{
    json_t *item = json_has_type(object, JSON_OBJECT) ? object->first : NULL;
    while (item && strcmp(item->key, key) != 0)
        item = item->next;
    return item;
}

json_t *json_array_get(const json_t *array, size_t index)
{
    json_t *item = json_has_type(array, JSON_ARRAY) ? array->first : NULL;
    for (; item && index > 0; index--)
        item = item->next;
    return item;
}

size_t json_array_size(const json_t *array)
{
    size_t n_items = 0;
    for (const json_t *item = json_array_get(array, 0); item; item = item->next)
        n_items++;
    return n_items;
}

const char *json_string_value(const json_t *value)
{
    return value ? value->text : NULL;
}

json_int_t json_integer_value(const json_t *value)
{
    return value ? value->integer : 0;
}

double json_real_value(const json_t *value)
{
    return value ? value->real : 0;
}

double json_number_value(const json_t *value)
{
    return json_is_integer(value) ? (double)value->integer : json_real_value(value);
}
