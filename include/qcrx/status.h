/* How qcrx reports failure. The library never exits and never prints. */
#ifndef QCRX_STATUS_H
#define QCRX_STATUS_H

#define QCRX_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add values: treat any that you do not know as a failure. */
typedef enum {
    QCRX_OK = 0,
    QCRX_ERR_ARGUMENT = 1, /* A value that the caller gave is not allowed. */
    QCRX_ERR_INPUT = 2,    /* A file or stream is missing, malformed or past a limit. */
    QCRX_ERR_MEMORY = 3,
    QCRX_ERR_DEVICE = 4, /* There is no usable GPU, or it failed. */
    QCRX_ERR_SYSTEM = 5, /* A read, a write or another system call failed. */
    /* These two come only from the calls that name them. They do not set qcrx_last_error. */
    QCRX_AGAIN = 6, /* Not now: try again. */
    QCRX_END = 7,   /* Nothing more is to come. */
} qcrx_status;

/* One line that names the cause of this thread's latest failure. Valid until its next call into qcrx. */
QCRX_API const char *qcrx_last_error(void);

/* "MAJOR.MINOR.PATCH" of the library that is running. */
QCRX_API const char *qcrx_version(void);

#ifdef __cplusplus
}
#endif
#endif
