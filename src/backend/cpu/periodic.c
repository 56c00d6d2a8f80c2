/* One thread takes one series. Eight neighbouring sums take each harmonic from at most eight neighbouring
 * powers, so a load and a shuffle stand in for a gather. */
#include "backend/stages/periodic.h"

#include "backend/cpu/cpu.h"

enum { CELL = USW_PERIODIC_CELL, LANES = 8, PARTS = CELL / LANES };

typedef float floats __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t ints __attribute__((vector_size(LANES * sizeof(int32_t))));

/* Where each part of a cell finds the harmonic at j / 32 of its index, after 32-index cell c's own c x j. */
typedef struct {
    ints lanes[CELL + 1][PARTS];
    int starts[CELL + 1][PARTS];
} patterns;

static void make_patterns(patterns *table)
{
    for (int j = 1; j <= CELL; j++)
        for (int part = 0; part < PARTS; part++) {
            const int64_t first = (int64_t)part * LANES, start = usw_periodic_harmonic(first, 5, j);
            table->starts[j][part] = (int)start;
            for (int lane = 0; lane < LANES; lane++)
                table->lanes[j][part][lane] = (int32_t)(usw_periodic_harmonic(first + lane, 5, j) - start);
        }
}

static inline __attribute__((always_inline)) void add_harmonic(floats *sums, const float *powers,
                                                               const patterns *table, int j)
{
#pragma GCC unroll 4
    for (int part = 0; part < PARTS; part++) {
        floats near;
        memcpy(&near, powers + table->starts[j][part], sizeof near);
#ifdef __clang__
        for (int lane = 0; lane < LANES; lane++)
            sums[part][lane] += near[table->lanes[j][part][lane]];
#else
        sums[part] += __builtin_shuffle(near, table->lanes[j][part]);
#endif
    }
}

/* The rare slow path, for a cell in which some sum is above its threshold. */
static void compete(const usw_periodic_job *job, int64_t row, int64_t cell)
{
    const float *powers = job->powers + row * job->pitch;
    uint64_t *best = &job->cells[row * job->ncells + cell];
    float sums[CELL] = {0};
    for (int stage = 0; stage < job->stages; stage++)
        for (int i = 0; i < CELL; i++) {
            const int64_t index = cell * CELL + i;
            for (int harmonic = 1; harmonic <= 1 << stage; harmonic += 2)
                sums[i] += powers[usw_periodic_harmonic(index, stage, harmonic)];
            if (sums[i] > job->thresholds[stage] && index >= job->low[stage] && index < job->high[stage]) {
                const uint64_t key = usw_periodic_key(powers, index, stage, job->trial);
                *best = key > *best ? key : *best;
            }
        }
}

USW_VECTORISED static void sum_row(const usw_periodic_job *job, const patterns *table, int64_t row)
{
    const float *powers = job->powers + row * job->pitch;
    for (int64_t cell = 0; cell < job->ncells; cell++) {
        floats sums[PARTS] = {0};
        ints above = {0};
#pragma GCC unroll 6
        for (int stage = 0; stage < USW_PERIODIC_STAGES; stage++) {
            if (stage == job->stages)
                break;
#pragma GCC unroll 16
            for (int j = CELL >> stage; j <= CELL; j += 2 * CELL >> stage)
                add_harmonic(sums, powers + cell * j, table, j);
#pragma GCC unroll 4
            for (int part = 0; part < PARTS; part++)
                above |= sums[part] > job->thresholds[stage];
        }
        uint64_t words[sizeof above / sizeof(uint64_t)];
        memcpy(words, &above, sizeof words);
        if (words[0] | words[1] | words[2] | words[3])
            compete(job, row, cell);
    }
}

static usw_status sum(usw_device *device, const usw_periodic_job *job)
{
    patterns table;
    make_patterns(&table);
#pragma omp parallel for num_threads(device->threads) if (job->rows > 1)
    for (int64_t row = 0; row < job->rows; row++)
        sum_row(job, &table, row);
    return USW_OK;
}

USW_VECTORISED static uint32_t count_wins(const usw_periodic_job *job, int64_t row, uint32_t cut)
{
    uint32_t count = 0;
    for (int64_t cell = 0; cell < job->ncells; cell++)
        count += usw_periodic_wins(job->cells[row * job->ncells + cell], job->trial, cut);
    return count;
}

static usw_status collect(usw_device *device, const usw_periodic_job *job)
{
    (void)device;
    for (int64_t row = 0; row < job->rows; row++) {
        const uint32_t all = count_wins(job, row, 0), before = *job->npeaks;
        uint32_t cut = 0;
        if (all > USW_PERIODIC_PEAKS) {
            for (uint32_t bit = 1U << 30; bit; bit /= 2)
                cut |= count_wins(job, row, cut | bit) > USW_PERIODIC_PEAKS ? bit : 0;
            cut++;
        }
        for (int64_t cell = 0; all > 0 && cell < job->ncells; cell++)
            if (usw_periodic_wins(job->cells[row * job->ncells + cell], job->trial, cut))
                usw_periodic_describe(job, row, cell, &job->peaks[(*job->npeaks)++]);
        job->dropped[row] += all - (*job->npeaks - before);
    }
    return USW_OK;
}

const struct usw_periodic_ops usw_cpu_periodic = {sum, collect};
