/* The single-pulse stage on the CPU: a thread for each task. */
#include "clean/kernels/running_sample.h"
#include "device/cpu/cpu.h"
#include "pulses/kernels/examine.h"
#include "pulses/kernels/scan.h"

USW_VECTORISED static void clean_channel(const usw_running_args *args, int64_t channel)
{
    float *restrict samples = args->round.data + channel * args->round.pitch;
    const float *sums = args->sums;
    const uint8_t *spiked = args->spiked;
    const running_shares_of_sum shares = running_shares_for(args, channel);
    const int cell = (int)(args->length / USW_ROUND_CELLS), count = (int)args->round.count;
    for (int c = 0; c < USW_ROUND_CELLS; c++) {
        const running_ramp ramp = running_ramp_of(args, channel, c);
        const int end = (int)usw_min((int64_t)(c + 1) * cell, count);
#pragma omp simd
        for (int t = c * cell; t < end; t++)
            samples[t] = running_cleaned(running_sample(ramp, t, samples[t]), shares, sums[t], spiked[t]);
    }
    memset(samples + count, 0, (size_t)(args->length - count) * sizeof *samples);
}

USW_VECTORISED static void halve_channel(const usw_halve_args *args, int64_t channel)
{
    clean_channel(&args->clean, channel);
    const float *below = NULL; /* where the last level's round begins, or the pair that it ends */
    for (int index = 0; index < args->nlevels; index++) {
        const int length = args->levels[index].length, start = args->levels[index].start;
        const int fresh = args->levels[index].fresh;
        float *ring = (float *)args->levels[index].ring + channel * usw_pulse_pitch(length);
        for (int64_t i = 0; below && i < fresh; i++)
            ring[start + i] = (below[2 * i] + below[2 * i + 1]) * (float)M_SQRT1_2;
        for (int i = start; i < usw_min(start + fresh, USW_PULSE_PIECE); i++)
            ring[length + i] = ring[i];
        below = ring + start - start % 2;
    }
}

static usw_status halve(usw_device *device, const usw_halve_args *args)
{
#pragma omp parallel for num_threads(device->threads) schedule(static)
    for (int64_t channel = 0; channel < args->clean.round.rows; channel++)
        halve_channel(args, channel);
    return USW_OK;
}

/* With a constant number of terms, each sum is made in a register. */
TEAM_INLINE void add_some(const float *const *terms, int nterms, bool onto, int count, float *restrict out)
{
    const float *in[8];
    for (int k = 0; k < nterms; k++)
        in[k] = terms[k];
#pragma omp simd
    for (int i = 0; i < count; i++) {
        float sum = onto ? out[i] + in[0][i] : in[0][i];
#pragma GCC unroll 8
        for (int k = 1; k < nterms; k++)
            sum += in[k][i];
        out[i] = sum;
    }
}

/* Adds as many as it can at once, and returns how many that was. */
TEAM_INLINE int add_most(const float *const *terms, int nterms, bool onto, int count, float *restrict out)
{
    const int taken = nterms >= 8 ? 8 : nterms >= 4 ? 4 : nterms >= 2 ? 2 : 1;
    if (taken == 8)
        add_some(terms, 8, onto, count, out);
    else if (taken == 4)
        add_some(terms, 4, onto, count, out);
    else if (taken == 2)
        add_some(terms, 2, onto, count, out);
    else
        add_some(terms, 1, onto, count, out);
    return taken;
}

USW_VECTORISED static void add_terms(const float *const *terms, int nterms, int count, float *restrict out)
{
    for (int done = add_most(terms, nterms, false, count, out); done < nterms;)
        done += add_most(terms + done, nterms - done, true, count, out);
}

static void sum_task(const usw_boxcar_args *args, usw_pulse_task task)
{
    const usw_pulse_row *rows = args->rows + task.row;
    const usw_pulse_level *level = &args->levels[rows->level];
    const float *terms[USW_MOST_TERMS] = {args->scratch};
    for (const usw_pulse_row *row = rows; row < rows + task.rows; row++) {
        const int first =
            usw_pulse_turn(args, level, task.piece, args->of_channels ? args->terms[row->term] : 0);
        const int position = usw_pulse_position(args, level, rows->level, first - args->margin);
        for (int k = 0; k < row->terms; k++) {
            const int32_t term = args->terms[row->term + k];
            terms[k] = args->of_channels ? (float *)level->ring + (row->channel + k) * level->pitch +
                                               (position - term + (position < term ? level->length : 0))
                                         : args->scratch + term + first;
        }
        add_terms(terms, row->terms, USW_PULSE_PIECE, args->scratch + row->place + first);
    }
}

static usw_status sum(usw_device *device, const usw_boxcar_args *args)
{
#pragma omp parallel for num_threads(device->threads) schedule(dynamic, 8)
    for (int32_t i = 0; i < args->ntasks; i++)
        sum_task(args, args->tasks[i]);
    return USW_OK;
}

/* Takes the baseline out of a tile's blocks, from the one at `first`. */
USW_VECTORISED static void level_blocks(float *tile, int first, float sigma)
{
    float baseline = 0;
    for (float *block = tile + first; block < tile + USW_PULSE_TILE; block += SCAN_BLOCK) {
        float sums[SCAN_BLOCK / 2];
        for (int i = 0; i < SCAN_BLOCK / 2; i++) /* by halves, which needs no chain of additions */
            sums[i] = block[i] + block[i + SCAN_BLOCK / 2];
#pragma GCC unroll 6
        for (int half = SCAN_BLOCK / 4; half > 0; half /= 2)
            for (int i = 0; i < half; i++)
                sums[i] += sums[i + half];
        baseline = scan_baseline(sums[0] / SCAN_BLOCK, sigma);
        for (int i = 0; i < SCAN_BLOCK; i++)
            block[i] -= baseline;
    }
    for (int i = 0; i < SCAN_OVERHANG; i++)
        tile[USW_PULSE_TILE + i] -= baseline;
}

/* The best boxcar that begins among `count` samples, over the root of its width. */
USW_VECTORISED static float best_boxcar(const float *samples, int count, bool narrow)
{
    float best = 0;
    const float fine = narrow ? 1 : 0;
#pragma omp simd reduction(max : best)
    for (int i = 0; i < count; i++) {
        const float *x = samples + i, two = x[0] + x[1], three = two + x[2], four = three + x[3];
        const float narrower = team_max(team_max(x[0], two * 0.7071068F), three * 0.5773503F);
        best = team_max(team_max(team_max(four * 0.5F, (four + x[4] + x[5]) * 0.4082483F), fine * narrower),
                        best);
    }
    return best;
}

USW_VECTORISED static void examine(const usw_boxcar_args *args, int32_t row, int tile)
{
    examine_memory memory;
    pulses_examine(args, row, tile, &memory);
}

static void search_task(const usw_boxcar_args *args, usw_pulse_task task)
{
    const int level = (int)args->rows[task.row].level;
    const usw_pulse_tile tile = usw_pulse_tile_of(args, &args->levels[level], level, task.piece);
    const int stale = (int)usw_max(-tile.number, 0), first = stale / SCAN_BLOCK * SCAN_BLOCK;
    _Alignas(64) float samples[USW_PULSE_TILE + 16] = {0};
    for (int32_t index = task.row; stale < USW_PULSE_TILE && index < task.row + task.rows; index++) {
        const usw_pulse_row *row = &args->rows[index];
        const float *terms[USW_PULSE_LEAVES] = {args->scratch}, sigma = args->sigmas[tile.round][row->band];
        for (int k = 0; k < row->terms; k++)
            terms[k] = args->scratch + args->terms[row->term + k] + tile.first + first;
        add_terms(terms, row->terms, (int)USW_COUNT(samples) - first, samples + first);
        level_blocks(samples, first, sigma);
        if (best_boxcar(samples + stale, USW_PULSE_TILE - stale, row->narrowest == 0) >=
            scan_limit(args, sigma))
            examine(args, index, task.piece);
    }
}

static usw_status search(usw_device *device, const usw_boxcar_args *args)
{
#pragma omp parallel for num_threads(device->threads) schedule(dynamic, 2)
    for (int32_t i = 0; i < args->ntasks; i++)
        search_task(args, args->tasks[i]);
    return USW_OK;
}

static usw_status collect(usw_device *device, const usw_boxcar_args *args)
{
    (void)device;
    for (usw_boxcar_hit *hit = args->hits; hit < args->hits + *args->nhits; hit++) {
        hit->key = args->slots[hit->slot];
        args->slots[hit->slot] = 0;
    }
    return USW_OK;
}

static void cut_row(const usw_cutout_args *args, int64_t row)
{
    float *columns = args->values + row * args->columns;
    const int64_t length = args->level.length, factor = args->factor;
    memset(columns, 0, (size_t)args->columns * sizeof *columns);
    for (int64_t c = usw_cutout_edge(args, row, 0); c < usw_cutout_edge(args, row, 1); c++) {
        const int64_t first = args->first + usw_cutout_lag(args, row, args->delays[c]);
        const int64_t end = usw_min(first + args->columns * factor, args->end);
        for (int64_t at = usw_max(first, args->begin), count; at < end; at += count) {
            const float *samples = (float *)args->level.ring + c * args->level.pitch + at % length;
            count = usw_min(end - at, length - at % length);
            if (factor == 1)
                for (int64_t i = 0; i < count; i++)
                    columns[at - first + i] += samples[i];
            else
                for (int64_t i = 0; i < count; i++)
                    columns[(at - first + i) / factor] += samples[i];
        }
    }
}

static usw_status cut(usw_device *device, const usw_cutout_args *args)
{
#pragma omp parallel for num_threads(device->threads) schedule(static)
    for (int64_t row = 0; row < args->rows; row++)
        cut_row(args, row);
    return USW_OK;
}

const usw_pulses_ops usw_cpu_pulses = {halve, sum, search, collect, cut};
