/* The few functions that libqcrx exports for libqcrx-receiver alone. Their link names hold the release, so
 * they cannot clash with a program's own names, and libraries of two releases refuse to load together. */
#pragma once

#define PRIVATE_LINK_NAME(name) "qcrx_private_" QCRX_VERSION_TEXT "_" name

/* Follows a function's declaration. */
#define PRIVATE_API(name) __asm__(PRIVATE_LINK_NAME(name)) __attribute__((visibility("default")))
