#include "base/pool.h"

#include "base/alloc.h"

struct usw_pool {
    pthread_mutex_t lock;
    pthread_cond_t work, idle;
    usw_task_fn task;
    void *context;
    int64_t next, count, running;
    bool closing;
    usw_failure failure;
    pthread_t *workers;
    int nworkers;
};

usw_status usw_thread_start(pthread_t *thread, void *(*body)(void *), void *context)
{
    if (usw_fault_strikes() || pthread_create(thread, NULL, body, context) != 0)
        return usw_fail(USW_ERROR_MEMORY,
                        "could not start a thread: out of memory or over the process limit");
    return USW_OK;
}

/* Called and left with the lock held. */
static void run_tasks(usw_pool *pool)
{
    while (pool->next < pool->count) {
        const int64_t index = pool->next++;
        pool->running++;
        pthread_mutex_unlock(&pool->lock);
        const usw_status status = pool->task(pool->context, index);
        pthread_mutex_lock(&pool->lock);
        usw_failure_keep(&pool->failure, status);
        if (status != USW_OK)
            pool->next = pool->count;
        if (--pool->running == 0)
            pthread_cond_signal(&pool->idle);
    }
}

static void *worker(void *context)
{
    usw_pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    for (run_tasks(pool); !pool->closing; run_tasks(pool))
        pthread_cond_wait(&pool->work, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

usw_status usw_pool_create(int threads, usw_pool **created)
{
    usw_pool *pool;
    *created = NULL;
    USW_TRY(USW_NEW(pool, 1));
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work, NULL);
    pthread_cond_init(&pool->idle, NULL);
    usw_status status = USW_NEW(pool->workers, threads);
    while (status == USW_OK && pool->nworkers < threads - 1) {
        status = usw_thread_start(&pool->workers[pool->nworkers], worker, pool);
        pool->nworkers += status == USW_OK;
    }
    if (status == USW_OK)
        *created = pool;
    else
        usw_pool_destroy(pool);
    return status;
}

void usw_pool_destroy(usw_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->work);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->nworkers; i++)
        pthread_join(pool->workers[i], NULL);
    free(pool->workers);
    free(pool);
}

usw_status usw_pool_run(usw_pool *pool, int64_t count, usw_task_fn task, void *context)
{
    if (!pool || count <= 1) {
        for (int64_t index = 0; index < count; index++)
            USW_TRY(task(context, index));
        return USW_OK;
    }
    pthread_mutex_lock(&pool->lock);
    pool->task = task;
    pool->context = context;
    pool->next = 0;
    pool->count = count;
    pool->failure.status = USW_OK;
    pthread_cond_broadcast(&pool->work);
    run_tasks(pool);
    while (pool->running > 0)
        pthread_cond_wait(&pool->idle, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    return usw_failure_raise(&pool->failure);
}
