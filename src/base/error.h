/* Raising and passing on errors inside the library. */
#ifndef USW_BASE_ERROR_H
#define USW_BASE_ERROR_H

#include "unsweep/observation.h"
#include "unsweep/status.h"

#define USW_MESSAGE_SIZE 8192

#ifdef __cplusplus
extern "C" {
#endif

/* Sets this thread's message. The arguments may include usw_error_message(), to add context. */
void usw_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sets the message and has the value `status`. Name the setting, its value, and what would work. */
#define usw_fail(status, ...) (usw_set_error(__VA_ARGS__), (status))

#define USW_TRY(call)                                                                                        \
    do {                                                                                                     \
        usw_status usw_tried = (call);                                                                       \
        if (usw_tried != USW_OK)                                                                             \
            return usw_tried;                                                                                \
    } while (0)

/* Carries the first failure from one thread to another. Zeroed, it holds none. The caller locks. */
typedef struct {
    usw_status status;
    char message[USW_MESSAGE_SIZE];
} usw_failure;

void usw_failure_keep(usw_failure *failure, usw_status status);
usw_status usw_failure_raise(const usw_failure *failure);

/* Formats a line for the caller's message function, which may be NULL. */
void usw_tell(usw_message_fn message, void *user, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#ifdef __cplusplus
}
#endif

#endif
