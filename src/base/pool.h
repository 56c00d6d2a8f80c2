/* Threads for reading and writing. Unlike OpenMP's they sleep when idle, leaving the cores to the stages. */
#ifndef USW_BASE_POOL_H
#define USW_BASE_POOL_H

#include <pthread.h>

#include "base/error.h"

typedef struct usw_pool usw_pool;
typedef usw_status (*usw_task_fn)(void *context, int64_t index);

/* `threads` counts the caller of usw_pool_run. */
usw_status usw_pool_create(int threads, usw_pool **pool);
void usw_pool_destroy(usw_pool *pool);

/* Runs task(context, 0 .. count-1) and waits; the first failure stops the rest and becomes this thread's.
 * One caller at a time. A NULL pool runs the tasks in order on the calling thread. */
usw_status usw_pool_run(usw_pool *pool, int64_t count, usw_task_fn task, void *context);

usw_status usw_thread_start(pthread_t *thread, void *(*body)(void *), void *context);

#endif
