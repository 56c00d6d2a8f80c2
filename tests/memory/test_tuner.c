/* The tuner, its cache, and planning again when memory is taken away. The job is a stand-in of known speeds.
 */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/pool.h"
#include "memory/cache.h"
#include "stream/job.h"
#include "support/check.h"

/* A plan takes nforward x 8 MiB. The heuristic's is 4, and 6 is the quickest. */
enum { HEURISTIC = 4, QUICKEST = 6, UNIT = 8 << 20 };

static struct {
    const usw_device_ops *real;
    size_t capacity, held; /* of a pretended card */
    int allocations, shrink_at;
    size_t shrink_to; /* its capacity from that allocation on, as if another process had come */
    int trials;
    size_t most_idle;
} world;

static usw_status card_memory(usw_device *device, size_t *free_bytes, size_t *total_bytes)
{
    (void)device;
    *total_bytes = world.capacity;
    *free_bytes = world.capacity - world.held;
    return USW_OK;
}

static usw_status card_allocate(usw_device *device, size_t bytes, void **memory)
{
    if (++world.allocations == world.shrink_at)
        world.capacity = world.shrink_to;
    if (world.held + bytes > world.capacity)
        return usw_fail(USW_ERROR_MEMORY, "the card is full");
    world.held += bytes;
    return world.real->allocate(device, bytes, memory);
}

static void card_release(usw_device *device, void *memory)
{
    world.held = memory ? 0 : world.held;
    world.real->release(device, memory);
}

static usw_status declare(void *context, const usw_choice *choice, usw_footprint *footprint)
{
    *(int64_t *)context = choice->nforward;
    usw_footprint_buffer(footprint, "data", choice->nforward, UNIT);
    return USW_OK;
}

static bool shrink(void *context, usw_choice *choice, size_t budget)
{
    (void)budget;
    (void)context;
    return usw_reduce(&choice->nforward, 1);
}

static size_t variants(void *context, const usw_choice *choice, usw_choice list[USW_MAX_VARIANTS])
{
    (void)context;
    const int64_t sizes[] = {3, QUICKEST, 5};
    for (size_t i = 0; i < USW_COUNT(sizes); i++) {
        list[i] = *choice;
        list[i].nforward = sizes[i];
    }
    return USW_COUNT(sizes);
}

static usw_status trial(void *context, usw_workspace *workspace, double *seconds)
{
    world.trials++;
    world.most_idle =
        (size_t)usw_max((int64_t)world.most_idle, (int64_t)(world.held - workspace->footprint.arena_bytes));
    *seconds = 1 + fabs((double)(*(int64_t *)context - QUICKEST));
    return USW_OK;
}

typedef struct {
    double seconds;
    const char *shape;
    size_t limit, capacity, shrink_to;
    int shrink_at;
    bool no_tune;
} circumstances;

/* The nforward with which the job would run. */
static int64_t prepare(circumstances given)
{
    usw_run_options options;
    usw_run_options_init(&options);
    options.device = USW_DEVICE_CPU;
    options.tune = !given.no_tune;
    options.memory_limit = given.limit;
    usw_job job;
    assert_ok(usw_job_open(&job, &options));
    usw_backend backend = *job.device->ops;
    usw_device_ops card = *backend.device;
    world = (__typeof__(world)){backend.device, given.capacity ? given.capacity : (size_t)100 * UNIT,
                                .shrink_at = given.shrink_at, .shrink_to = given.shrink_to};
    card.memory = card_memory;
    card.allocate = card_allocate;
    card.release = card_release;
    backend.device = &card;
    job.device->ops = &backend;

    int64_t declared;
    usw_choice choice = {.nforward = HEURISTIC};
    usw_planner planner = {
        &declared, declare, shrink, variants, trial, "", given.seconds > 0 ? given.seconds : 1e4};
    snprintf(planner.shape, sizeof planner.shape, "%s", given.shape ? given.shape : "usual");
    assert_ok(usw_job_prepare(&job, &planner, &choice));
    assert_int_equal(declared, choice.nforward);
    assert_int_equal(job.report.planned_bytes, declared * UNIT);
    usw_job_close(&job);
    return declared;
}

static int fresh_cache(void **state)
{
    static int count;
    char name[32];
    snprintf(name, sizeof name, "cache%d", count++);
    (void)state;
    return setenv("XDG_CACHE_HOME", scratch_path(name), 1) | unsetenv("UNSWEEP_ALWAYS_TUNE");
}

/* Replaces every entry's content, unless that is NULL, and counts the entries. */
static size_t entries(const char *content)
{
    char pattern[4200];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/unsweep/plans-v1/*", getenv("XDG_CACHE_HOME"));
    const size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    for (size_t i = 0; content && i < count; i++) {
        FILE *file = fopen(found.gl_pathv[i], "w");
        assert_true(file && fputs(content, file) >= 0 && fclose(file) == 0);
    }
    globfree(&found);
    return count;
}

static void the_winner_is_kept_for_its_shape_and_budget(void **state)
{
    (void)state;
    assert_int_equal(prepare((circumstances){0}), QUICKEST);
    assert_int_equal(world.trials, 4);
    assert_int_equal(prepare((circumstances){0}), QUICKEST);
    assert_int_equal(world.trials, 0);
    assert_int_equal(prepare((circumstances){.shape = "other"}), QUICKEST);
    assert_int_equal(world.trials, 4);
    assert_int_equal(prepare((circumstances){.limit = (size_t)5 * UNIT}), 5);
    assert_int_equal(world.trials, 3);
    assert_int_equal(entries(NULL), 3);
}

static void short_jobs_and_no_tune_do_not_wait(void **state)
{
    (void)state;
    assert_int_equal(prepare((circumstances){.seconds = 2}), HEURISTIC);
    assert_int_equal(world.trials + (int)entries(NULL), 0);
    assert_int_equal(prepare((circumstances){0}), QUICKEST);
    assert_int_equal(prepare((circumstances){.no_tune = true}), HEURISTIC);
    assert_int_equal(world.trials, 0);
}

/* The card holds the quickest plan only if nothing else of ours is on it. */
static void nothing_is_held_idle_while_it_measures(void **state)
{
    (void)state;
    assert_int_equal(prepare((circumstances){.capacity = (size_t)7 * UNIT}), QUICKEST);
    assert_int_equal(world.most_idle, 0);
}

static void running_out_while_measuring_is_not_cached(void **state)
{
    (void)state;
    assert_int_equal(prepare((circumstances){.shrink_at = 3, .shrink_to = (size_t)5 * UNIT}), HEURISTIC);
    assert_int_equal(entries(NULL), 0);
    assert_int_equal(prepare((circumstances){0}), QUICKEST);
    assert_int_equal(world.trials, 4);
}

static void a_failed_arena_is_planned_again_for_what_is_free(void **state)
{
    (void)state;
    assert_int_equal(prepare((circumstances){.no_tune = true, .shrink_at = 1, .shrink_to = (size_t)3 * UNIT}),
                     2);
    assert_int_equal(world.allocations, 2);
}

static void a_damaged_cache_is_harmless(void **state)
{
    (void)state;
    const char *const damage[] = {"", "{\"version\": 1, \"ke", "[1]", "{\"version\": 2}", "\xff\xfe"};
    prepare((circumstances){0});
    for (size_t i = 0; i < USW_COUNT(damage); i++) {
        assert_int_equal(entries(damage[i]), 1);
        assert_int_equal(prepare((circumstances){0}), QUICKEST);
        assert_int_equal(world.trials, 4);
    }
}

/* Beneath a plain file nobody can write, not even root. */
static void an_unwritable_cache_is_harmless(void **state)
{
    (void)state;
    FILE *obstacle =
        fopen(getenv("XDG_CACHE_HOME"), "w"); /* NOLINT(clang-analyzer-core.NonNullParamChecker) */
    assert_true(obstacle && fclose(obstacle) == 0);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(prepare((circumstances){0}), QUICKEST);
        assert_int_equal(world.trials, 4);
    }
}

static usw_status store_and_load(void *context, int64_t index)
{
    (void)context;
    usw_choice got;
    usw_cache_store("key", &(usw_choice){.nbin = index, .nforward = index * 1000003});
    const bool whole = usw_cache_load("key", &got) && got.nforward == got.nbin * 1000003;
    return whole ? USW_OK : usw_fail(USW_ERROR_INPUT, "a reader saw half an entry");
}

static void simultaneous_writers_leave_whole_entries(void **state)
{
    (void)state;
    usw_pool *pool;
    assert_ok(usw_pool_create(8, &pool));
    assert_ok(usw_pool_run(pool, 200, store_and_load, NULL));
    usw_pool_destroy(pool);
    assert_int_equal(entries(NULL), 1);
}

#define WITH_CACHE(test) cmocka_unit_test_setup(test, fresh_cache)

int main(void)
{
    const struct CMUnitTest tests[] = {WITH_CACHE(the_winner_is_kept_for_its_shape_and_budget),
                                       WITH_CACHE(short_jobs_and_no_tune_do_not_wait),
                                       WITH_CACHE(nothing_is_held_idle_while_it_measures),
                                       WITH_CACHE(running_out_while_measuring_is_not_cached),
                                       WITH_CACHE(a_failed_arena_is_planned_again_for_what_is_free),
                                       WITH_CACHE(a_damaged_cache_is_harmless),
                                       WITH_CACHE(an_unwritable_cache_is_harmless),
                                       WITH_CACHE(simultaneous_writers_leave_whole_entries)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
