/* The direct sum over channels: a phase ramp for every channel and DM. */
#include "backend/cuda/dedisperse.cuh"

namespace
{
using namespace usw;

constexpr int THREADS = 128;

/* A thread takes one bin of one segment, for TRIALS DMs. */
template <int TRIALS> __global__ void __launch_bounds__(THREADS) sum_channels(usw_sum_args args)
{
    const unsigned groups = unsigned(usw_ceil_div(args.ndm, TRIALS));
    const int64_t first = int64_t(blockIdx.x % groups) * TRIALS, segment = blockIdx.y;
    const int64_t bin = int64_t(blockIdx.x / groups) * THREADS + threadIdx.x;
    if (bin >= args.pitch)
        return;
    uint64_t turns[TRIALS];
    float2 sums[TRIALS];
#pragma unroll
    for (int i = 0; i < TRIALS; i++) {
        turns[i] =
            usw_lag_turns(args.dms[usw_min(first + i, args.ndm - 1)] * args.lag_per_dm, bin, args.nbin);
        sums[i] = make_float2(0, 0);
    }
    const uint64_t sample_turns = usw_sample_turns(bin, args.nbin);
    const float2 *in =
        reinterpret_cast<const float2 *>(args.spectra) + segment * args.delays.nchans * args.pitch + bin;
#pragma unroll(TRIALS == 1 ? 8 : 2)
    for (int64_t chan = 0; chan < args.delays.nchans; chan++) {
        const float2 value = in[chan * args.pitch];
        const uint32_t made = usw_cut_turns(sample_turns, usw_whole_delay(&args.delays, chan));
#pragma unroll
        for (int i = 0; i < TRIALS; i++) {
            const float2 ramp =
                quick_phasor(uint32_t(usw_share_of(turns[i], args.delays.shares[chan])) - made);
            sums[i].x = fmaf(value.x, ramp.x, fmaf(-value.y, ramp.y, sums[i].x));
            sums[i].y = fmaf(value.x, ramp.y, fmaf(value.y, ramp.x, sums[i].y));
        }
    }
    const float gain = usw_roll_off(bin, args.nbin);
#pragma unroll
    for (int i = 0; i < TRIALS; i++)
        if (first + i < args.ndm)
            store_sum(args, first + i, segment, bin, sums[i], gain);
}

} // namespace

usw_status usw::dedisperse_sum(usw_device *device, const usw_sum_args *args)
{
    const int trials = args->ndm < 4 ? 1 : 8;
    const dim3 grid(blocks_for(args->pitch, THREADS) * blocks_for(args->ndm, trials),
                    unsigned(args->segments));
    return launch(device, "summing channels", trials == 1 ? sum_channels<1> : sum_channels<8>, grid, THREADS,
                  0, *args);
}
