#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char latest[USW_MESSAGE_SIZE];

const char *usw_error_message(void)
{
    return latest;
}

void usw_set_error(const char *format, ...)
{
    char text[USW_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(latest, text, strlen(text) + 1);
}

void usw_failure_keep(usw_failure *failure, usw_status status)
{
    if (status == USW_OK || failure->status != USW_OK)
        return;
    failure->status = status;
    memcpy(failure->message, latest, strlen(latest) + 1);
}

usw_status usw_failure_raise(const usw_failure *failure)
{
    return failure->status == USW_OK ? USW_OK : usw_fail(failure->status, "%s", failure->message);
}

void usw_tell(usw_message_fn message, void *user, const char *format, ...)
{
    if (!message)
        return;
    char text[USW_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    message(user, text);
}
