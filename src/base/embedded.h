/* Text files that the build puts into the program. */
#pragma once

typedef struct {
    const char *name; /* Relative to the table's folder. NULL ends a table. */
    const char *text;
} embedded_file;

extern const embedded_file embedded_code_tables[];    /* data/codes/ */
extern const embedded_file embedded_web_files[];      /* data/web/ */
extern const embedded_file embedded_kernel_sources[]; /* The kernels' headers in src/ldpc_cuda/ */

const char *embedded_text(const embedded_file *table, const char *name); /* NULL if there is none. */
