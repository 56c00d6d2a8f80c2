#include "base/alloc.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };

static atomic_long countdown = -1;
static atomic_bool struck;

bool usw_fault_arm(long skip)
{
    countdown = skip;
    return atomic_exchange(&struck, false);
}

bool usw_fault_strikes(void)
{
    if (countdown < 0 || atomic_fetch_sub(&countdown, 1) != 0)
        return false;
    struck = true;
    return true;
}

static void *checked(void *memory, double bytes)
{
    if (!memory)
        usw_set_error("out of host memory: could not allocate %.0f bytes", bytes);
    return memory;
}

void *usw_calloc(size_t count, size_t size)
{
    return checked(usw_fault_strikes() ? NULL : calloc(count ? count : 1, size),
                   (double)count * (double)size);
}

void *usw_alloc_pages(size_t bytes)
{
    void *memory = NULL;
    const bool huge = bytes >= HUGE_PAGE;
    if (usw_fault_strikes() || posix_memalign(&memory, huge ? HUGE_PAGE : PAGE, bytes ? bytes : 1) != 0)
        return checked(NULL, (double)bytes);
    if (huge) /* only advice: huge pages are quicker to touch and to pin */
        (void)madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

usw_status usw_reserve(void *address, size_t *capacity, size_t count, size_t size)
{
    if (count <= *capacity)
        return USW_OK;
    const size_t wanted = count > 2 * *capacity ? count : 2 * *capacity;
    void *array;
    memcpy(&array, address, sizeof array);
    array = usw_fault_strikes() ? NULL : reallocarray(array, wanted, size);
    if (!checked(array, (double)wanted * (double)size))
        return USW_ERROR_MEMORY;
    memcpy(address, &array, sizeof array);
    *capacity = wanted;
    return USW_OK;
}

char *usw_strdup(const char *text)
{
    return usw_format("%s", text);
}

char *usw_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = usw_calloc(size, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}
