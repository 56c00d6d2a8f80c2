/* Cleaning from running statistics, on the CPU. */
#include "clean/kernels/running_band.h"
#include "clean/kernels/running_channel.h"
#include "clean/kernels/running_sample.h"
#include "device/cpu/cpu.h"

USW_VECTORISED static void measure_channel(const usw_running_args *args, int64_t channel)
{
    running_memory memory;
    running_measure(args, channel);
    running_follow(args, channel, &memory);
}

static usw_status measure(usw_device *device, const usw_running_args *args)
{
#pragma omp parallel for num_threads(device->threads) schedule(static)
    for (int64_t channel = 0; channel < args->round.rows; channel++)
        measure_channel(args, channel);
    return USW_OK;
}

USW_VECTORISED static void sum_part(const usw_running_args *args, int64_t part)
{
    float *restrict sums = args->parts + part * args->length;
    const int cell = (int)(args->length / USW_ROUND_CELLS);
    memset(sums, 0, (size_t)args->length * sizeof *sums);
    for (int64_t row = running_part_edge(args, part); row < running_part_edge(args, part + 1); row++)
        for (int c = 0; c < USW_ROUND_CELLS; c++) {
            const running_ramp ramp = running_ramp_of(args, row, c);
            const float *restrict samples = args->round.data + row * args->round.pitch;
            const int end = (int)usw_min((int64_t)(c + 1) * cell, args->round.count);
            for (int t = c * cell; t < end; t++)
                sums[t] += running_sample(ramp, t, samples[t]);
        }
}

static usw_status decide(usw_device *device, const usw_running_args *args)
{
#pragma omp parallel num_threads(device->threads)
    {
#pragma omp for schedule(static)
        for (int64_t channel = 0; channel < args->round.rows; channel++)
            running_judge(args, channel);
#pragma omp for schedule(static)
        for (int64_t part = 0; part < (args->masking ? USW_BAND_PARTS : 0); part++)
            sum_part(args, part);
    }
    if (!args->masking)
        return USW_OK;
    for (int t = 0; t < args->length; t++)
        running_add_parts(args, t);
    running_count_channels(args);
    for (int lump = 0; lump < USW_ROUND_LUMPS; lump++)
        running_find_spikes(args, lump);
    float lumps[USW_ROUND_LUMPS];
    running_find_common(args, lumps);
    return USW_OK;
}

const struct usw_running_ops usw_cpu_running = {measure, decide};
