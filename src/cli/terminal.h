/* Messages and progress on stderr. Any thread may call these. */
#pragma once

#include <stdbool.h>

/* Prints "qcrx: LINE", above the progress line if there is one. */
void print_message(const char *line);

bool progress_is_shown(void); /* Only on a terminal. */

/* Replaces the progress line, cut to the terminal's width. Call it a few times a second. */
void show_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));
void clear_progress(void); /* Before printing results; main does so last. */
