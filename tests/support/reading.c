#include "support/reading.h"

#include "base/alloc.h"
#include "base/random.h"
#include "support/check.h"

void check_block(const usw_observation *observation, const usw_block *block, int64_t first, int64_t count,
                 int64_t at, int64_t shift, expected_fn expected)
{
    const usw_layout *layout = &block->layout;
    const int64_t length = usw_observation_header(observation)->nsamples;
    for (int64_t time = first; time < first + count; time++, at++) {
        const bool missing =
            time < 0 || (length >= 0 && time >= length) || isnan(expected(time + shift, 0, 0, 0));
        if ((usw_block_tag(layout, block->data, at) == USW_TAG_MISSING) != missing)
            fail_msg("time %lld should %sbe missing", (long long)time, missing ? "" : "not ");
        for (int i = 0; !missing && i < layout->npol * layout->nparts; i++)
            for (int64_t chan = 0; chan < layout->nchans; chan++) {
                const int pol = i / layout->nparts, part = i % layout->nparts;
                const double want = expected(time + shift, chan, pol, part);
                assert_near(usw_block_value(layout, block->data, at, chan, pol, part), want,
                            1e-5 * (1 + fabs(want)));
            }
    }
}

static usw_block make_block(const usw_observation *observation, int64_t capacity, int64_t reads)
{
    usw_block block = {.layout = usw_observation_layout(observation, capacity, reads)};
    block.data = memset(scratch_memory(block.layout.bytes, 1), 0x5a, block.layout.bytes);
    return block;
}

static void check_pieces(usw_observation *observation, int64_t shift, expected_fn expected)
{
    enum { READS = 4, LONGEST = 150 };
    const uint64_t length = (uint64_t)usw_observation_header(observation)->nsamples;
    usw_block block = make_block(observation, READS * LONGEST + 1, READS);
    usw_random random = {length};
    for (int round = 0; round < 12; round++) {
        int64_t first[READS], count[READS];
        block.rows_used = 0;
        for (int i = READS - 1; i >= 0; i--) {
            first[i] = (int64_t)(usw_random_bits(&random) % (length + LONGEST + 20)) - LONGEST - 10;
            count[i] = round ? (int64_t)(usw_random_bits(&random) % (LONGEST + 1)) : LONGEST;
            assert_ok(usw_observation_read(observation, first[i], count[i], &block, i * LONGEST + 1, NULL));
        }
        for (int i = 0; i < READS; i++)
            check_block(observation, &block, first[i], count[i], i * LONGEST + 1, shift, expected);
    }
}

/* Those of a long observation are an estimate, so only short ones are held to their exact value. */
static void check_levels(usw_observation *observation, int64_t shift, expected_fn expected,
                         const usw_layout *layout)
{
    const usw_header *header = usw_observation_header(observation);
    float *levels = scratch_memory((size_t)header->nchans, sizeof *levels);
    assert_ok(usw_observation_levels(observation, levels));
    const int64_t chan = header->nchans - 1;
    double sum = 0, size = 0;
    int64_t held = 0;
    for (int64_t time = shift; time < shift + header->nsamples; time++) {
        if (isnan(expected(time, 0, 0, 0)))
            continue;
        held++;
        for (int i = 0; i < layout->npol * layout->nparts; i++) {
            const double value = expected(time, chan, i / layout->nparts, i % layout->nparts);
            const double power = header->kind == USW_VOLTAGE ? value * value : value;
            sum += power;
            size += fabs(power);
        }
    }
    assert_near(levels[chan], sum / (double)held,
                (header->nsamples <= 16384 ? 1e-5 : 0.1) * size / (double)held);
    assert_int_equal(usw_observation_missing(observation), header->nsamples - held);
}

void check_reads(usw_observation *observation, int64_t shift, expected_fn expected)
{
    check_pieces(observation, shift, expected);
    const int64_t count = usw_observation_header(observation)->nsamples + 8;
    usw_block block = make_block(observation, count, 1);
    usw_pool *pool;
    assert_ok(usw_pool_create(3, &pool));
    assert_ok(usw_observation_read(observation, -3, count, &block, 0, pool));
    usw_pool_destroy(pool);
    check_block(observation, &block, -3, count, 0, shift, expected);
    check_levels(observation, shift, expected, &block.layout);
}

void check_allocation_failures(const char *const *paths, size_t npaths, const usw_open_options *options)
{
    for (long skip = 0;; skip++) {
        usw_observation *observation;
        usw_fault_arm(skip);
        usw_status status = usw_observation_open(paths, npaths, options, &observation);
        if (status == USW_OK)
            status = usw_observation_levels(
                observation,
                scratch_memory((size_t)usw_observation_header(observation)->nchans, sizeof(float)));
        usw_observation_close(observation);
        if (!usw_fault_arm(-1)) {
            assert_ok(status);
            assert_true(skip > 0);
            return;
        }
        assert_fails(status, USW_ERROR_MEMORY, "memory");
    }
}
