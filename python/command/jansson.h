/* The part of Jansson's interface that the decoder's commands use for their results. It takes that library's
 * place in qcrx-decoder, which must build with nothing but a C compiler. A value has one owner, and no count
 * of references. As in Jansson, NULL stands for a failure, and every function accepts it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef long long json_int_t;
typedef enum {
    JSON_OBJECT,
    JSON_ARRAY,
    JSON_STRING,
    JSON_INTEGER,
    JSON_REAL,
    JSON_TRUE,
    JSON_FALSE,
    JSON_NULL
} json_type;

typedef struct json_t {
    json_type type;
    char *key, *text; /* Its name in an object, and a string's value. */
    json_int_t integer;
    double real;
    struct json_t *first, *last; /* Of its items. */
    struct json_t *next;         /* In the object or array that holds it. */
} json_t;

json_t *json_object(void);
json_t *json_array(void);
json_t *json_string(const char *text); /* Fails unless it is UTF-8. */
json_t *json_integer(json_int_t value);
json_t *json_real(double value); /* Fails unless it is finite. */
json_t *json_boolean(bool value);
json_t *json_null(void);
json_t *json_deep_copy(const json_t *value);
void json_decref(json_t *value);

/* One object or array, with no other inside it. The formats are s, i, I, f, b, n and o. */
json_t *json_pack(const char *format, ...);

/* Both take the value over, and return 0, or -1 for a failure. */
int json_object_set_new(json_t *object, const char *key, json_t *value);
int json_array_append_new(json_t *array, json_t *value);

json_t *json_object_get(const json_t *object, const char *key);
json_t *json_array_get(const json_t *array, size_t index);
size_t json_array_size(const json_t *array);

static inline bool json_has_type(const json_t *value, json_type type)
{
    return value && value->type == type;
}

#define json_is_string(value) json_has_type(value, JSON_STRING)
#define json_is_integer(value) json_has_type(value, JSON_INTEGER)
#define json_is_real(value) json_has_type(value, JSON_REAL)
#define json_is_number(value) (json_is_integer(value) || json_is_real(value))
#define json_is_true(value) json_has_type(value, JSON_TRUE)
#define json_is_false(value) json_has_type(value, JSON_FALSE)
#define json_is_null(value) json_has_type(value, JSON_NULL)
#define json_typeof(value) ((value)->type)

#define json_object_foreach(object, name, value)                                                             \
    for ((value) = (object) ? (object)->first : NULL; (value) && ((name) = (value)->key);                    \
         (value) = (value)->next)

const char *json_string_value(const json_t *value);
#define json_string_length(string) strlen(json_string_value(string))
json_int_t json_integer_value(const json_t *value);
double json_real_value(const json_t *value);
double json_number_value(const json_t *value);

enum { JSON_ENCODE_ANY };
#define JSON_REAL_PRECISION(n_digits) (n_digits)

/* On one line. The caller frees it. */
char *json_dumps(const json_t *value, int n_significant_digits);

enum { JSON_DECODE_ANY };

/* Reads only a string, with its quotes, as io/formats/json_text.c reads the rest. */
json_t *json_loadb(const char *token, size_t n_bytes, int flags, void *error);
