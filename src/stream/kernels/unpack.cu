/* Files keep channels side by side and the stages want time, so these kernels transpose as they decode. */
#include "device/cuda/cuda.cuh"
#include "stream/kernels/unpack.h"

namespace
{
using namespace usw;

constexpr int THREADS = 256, TIMES = USW_UNPACK_TIMES, CHANS = 32;

__global__ void __launch_bounds__(THREADS) unpack_intensities(usw_intensity_args args)
{
    __shared__ float tile[CHANS][TIMES + 1];
    const int64_t first = int64_t(blockIdx.x) * TIMES, first_chan = int64_t(blockIdx.y) * CHANS;
    const int times = int(usw_min(TIMES, args.out.count - first));
    const int chans = int(usw_min(CHANS, args.out.rows - first_chan));
    unsigned bad = 0;
    if (const int chan = threadIdx.x % CHANS; chan < chans)
        for (int time = threadIdx.x / CHANS; time < times; time += THREADS / CHANS)
            tile[chan][time] = usw_unpacked_intensity(&args, first + time, first_chan + chan, &bad);
    if (bad)
        atomicAdd(args.nonfinite, 1ULL * bad);
    __syncthreads();
    if (const int time = threadIdx.x % TIMES; time < times)
        for (int chan = threadIdx.x / TIMES; chan < chans; chan += THREADS / TIMES)
            args.out.data[(first_chan + chan) * args.out.pitch + first + time] = tile[chan][time];
}

/* The tile stays packed in shared memory. To be cleaned, it lies within one cell. */
template <bool CLEAN> __global__ void __launch_bounds__(THREADS) unpack_words(usw_intensity_args args)
{
    constexpr int WORDS = 32;
    __shared__ uint32_t tile[TIMES][WORDS + 1];
    __shared__ float4 ramps[CLEAN ? WORDS * 16 : 1];
    const usw_layout &layout = args.layout;
    const int bits = layout.bits, per_word = 32 / bits;
    const int64_t first = int64_t(blockIdx.x) * TIMES, first_word = int64_t(blockIdx.y) * WORDS;
    const int times = int(usw_min(TIMES, args.out.count - first));
    const int words = int(usw_min(WORDS, args.out.rows / per_word - first_word));
    const int64_t row_words = layout.time_stride / per_word;
    const uint32_t *in = reinterpret_cast<const uint32_t *>(args.block) + first * row_words + first_word;
    if (const int word = threadIdx.x % WORDS; word < words)
#pragma unroll 8
        for (int time = threadIdx.x / WORDS; time < times; time += THREADS / WORDS)
            tile[time][word] = in[time * row_words + word];
    const int start = int(args.clean.block.first + first);
    for (int i = threadIdx.x; CLEAN && i < words * per_word; i += THREADS) {
        const usw_clean_ramp ramp = usw_clean_ramp_at(&args.clean, first_word * per_word + i, start);
        ramps[i] = make_float4(ramp.level, ramp.slope, ramp.scale, args.levels[first_word * per_word + i]);
    }
    __syncthreads();
    const int time = threadIdx.x % TIMES;
    if (time >= times)
        return;
    const bool missing = usw_block_tag(&layout, args.block, first + time) == USW_TAG_MISSING;
    const int flip = layout.high_first ? 8 - bits : 0;
    const int cell_start = CLEAN ? usw_clean_ramp_at(&args.clean, 0, start).start : 0;
    const float common = CLEAN && args.clean.common ? args.clean.common[first + time] : 0;
    for (int word = threadIdx.x / TIMES; word < words; word += THREADS / TIMES) {
        const uint32_t packed = tile[time][word];
        const int64_t chan = (first_word + word) * per_word;
        float *out = args.out.data + chan * args.out.pitch + first + time;
#pragma unroll 4
        for (int i = 0; i < per_word; i++) {
            const float value = float(packed >> (i * bits ^ flip) & ((1U << bits) - 1));
            if constexpr (CLEAN) {
                const float4 ramp = ramps[word * per_word + i];
                out[i * args.out.pitch] = usw_clean_sample({cell_start, ramp.x, ramp.y, ramp.z}, start + time,
                                                           missing ? 0 : value - ramp.w, common);
            } else {
                out[i * args.out.pitch] = missing ? 0 : value - __ldg(args.levels + chan + i);
            }
        }
    }
}

usw_status intensities(usw_device *device, const usw_intensity_args *args)
{
    const usw_layout &layout = args->layout;
    const unsigned tiles = blocks_for(args->out.count, TIMES);
    if (usw_is_in_words(&layout))
        return launch(device, "unpacking", args->clean.levels ? unpack_words<true> : unpack_words<false>,
                      dim3(tiles, blocks_for(layout.nchans * layout.bits, 1024)), THREADS, 0, *args);
    return launch(device, "unpacking", unpack_intensities, dim3(tiles, blocks_for(layout.nchans, CHANS)),
                  THREADS, 0, *args);
}

/* A thread's share of a tile, with all its loads in flight at once. `at`, `step` and `end` are (time,
 * channel). */
__device__ __forceinline__ void load_byte_pairs(const usw_voltage_args &args, int64_t first,
                                                int64_t first_chan, int2 at, int2 step, int2 end,
                                                float2 (*tile)[TIMES + 1])
{
    constexpr int EACH = CHANS * TIMES / THREADS;
    const usw_layout &layout = args.layout;
    const int8_t *in = reinterpret_cast<const int8_t *>(args.block) + (first + at.x) * layout.time_stride +
                       (first_chan + at.y) * layout.chan_stride + args.pol * layout.pol_stride;
    const int64_t stride = step.x * layout.time_stride + step.y * layout.chan_stride;
    int re[EACH] = {}, im[EACH] = {}, tags[EACH] = {};
#pragma unroll
    for (int i = 0; i < EACH; i++, in += stride)
        if (at.x + i * step.x < end.x && at.y + i * step.y < end.y) {
            re[i] = in[0];
            im[i] = in[layout.part_stride];
            tags[i] = usw_block_tag(&layout, args.block, first + at.x + i * step.x);
        }
#pragma unroll
    for (int i = 0; i < EACH; i++, at.x += step.x, at.y += step.y) {
        const float sign = tags[i] == USW_TAG_MISSING ? 0.0F : at.x & 1 ? -1.0F : 1.0F;
        if (at.x < end.x && at.y < end.y)
            tile[at.y][at.x] =
                make_float2(sign * float(re[i]), sign * float(layout.conjugate ? -im[i] : im[i]));
    }
}

template <bool BYTE_PAIRS>
__global__ void __launch_bounds__(THREADS) unpack_voltages(const __grid_constant__ usw_voltage_args args)
{
    __shared__ float2 tile[CHANS][TIMES + 1];
    const unsigned tiles = unsigned(usw_ceil_div(args.length, TIMES));
    /* Thread blocks run over the channels first, since those may share cache lines. */
    const unsigned groups = unsigned(usw_ceil_div(args.nchans, CHANS)), column = blockIdx.x / groups;
    const int64_t segment = column / tiles, first = int64_t(column % tiles) * TIMES;
    const int64_t first_chan = int64_t(blockIdx.x % groups) * CHANS;
    const int times = int(usw_min(TIMES, args.length - first)),
              chans = int(usw_min(CHANS, args.nchans - first_chan));
    /* Neighbouring threads read whichever lies closer together in the block: channels, or times. */
    const bool across = args.layout.chan_stride < args.layout.time_stride;
    const int width = across ? chans : TIMES, sweep = THREADS / width;
    const int inner = threadIdx.x % width,
              outer = int(threadIdx.x) < width * sweep ? threadIdx.x / width : TIMES;
    const int2 start = across ? int2{outer, inner} : int2{inner, outer};
    const int2 step = across ? int2{sweep, 0} : int2{0, sweep};
    unsigned bad = 0;
    if (BYTE_PAIRS)
        load_byte_pairs(args, (args.first_segment + segment) * args.stride + first,
                        args.first_chan + first_chan, start, step, {times, chans}, tile);
    else
#pragma unroll 4
        for (int time = start.x, chan = start.y; time < times && chan < chans;
             time += step.x, chan += step.y) {
            const usw_complex value =
                usw_unpacked_voltage(&args, segment, first + time, first_chan + chan, &bad);
            tile[chan][time] = make_float2(value.re, value.im);
        }
    if (bad && args.nonfinite)
        atomicAdd(args.nonfinite, 1ULL * bad);
    __syncthreads();
    float2 *out =
        reinterpret_cast<float2 *>(args.out) + (segment * args.nchans + first_chan) * args.length + first;
    if (const int time = threadIdx.x % TIMES; time < times)
        for (int chan = threadIdx.x / TIMES; chan < chans; chan += THREADS / TIMES)
            out[chan * args.length + time] = tile[chan][time];
}

usw_status voltages(usw_device *device, const usw_voltage_args *args)
{
    const unsigned grid =
        blocks_for(args->length, TIMES) * unsigned(args->segments) * blocks_for(args->nchans, CHANS);
    const bool quick = usw_is_in_byte_pairs(&args->layout) && args->pol < args->layout.npol;
    return launch(device, "unpacking", quick ? unpack_voltages<true> : unpack_voltages<false>, grid, THREADS,
                  0, *args);
}

__global__ void __launch_bounds__(THREADS) mask_cells(usw_mask_args args)
{
    const int64_t time = int64_t(blockIdx.x) * THREADS + threadIdx.x,
                  first_chan = int64_t(blockIdx.y) * CHANS;
    const uint8_t *row = time < args.planes.count ? usw_mask_row(&args, time) : nullptr;
    for (int64_t chan = first_chan; row && chan < usw_min(first_chan + CHANS, args.planes.rows); chan++)
        if (row[chan])
            args.planes.data[chan * args.planes.pitch + time] = 0;
}

usw_status mask(usw_device *device, const usw_mask_args *args)
{
    const dim3 grid(blocks_for(args->planes.count, THREADS), blocks_for(args->planes.rows, CHANS));
    return launch(device, "masking", mask_cells, grid, THREADS, 0, *args);
}

} // namespace

const usw_unpack_ops usw_cuda_unpack = {intensities, voltages, mask};
