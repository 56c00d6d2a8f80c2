/* The single-pulse stage on a GPU. A thread block takes a task, and each warp its rows in turn. Neighbouring
 * rows read much the same samples, which the multiprocessor's cache then serves. */
#include "device/cuda/cuda.cuh"

#include "pulses/kernels/examine.h"
#include "pulses/kernels/halve.cuh"
#include "pulses/kernels/scan.h"

namespace
{

constexpr int WARPS = TEAM_SIZE / 32, SCAN_WARPS = 16;
constexpr int EACH = 16, STRETCH = 32 * EACH; /* boxcars that a thread, and a warp, scans at once */

__device__ __forceinline__ __half2 both(float value)
{
    return __floats2half2_rn(value, value);
}

/* A warp's sum of pieces of channels, with two neighbouring samples in each word. Pieces that begin in the
 * middle of a word are summed apart, so that they need to be moved by a sample only once. */
class piece_sum
{
  public:
    static constexpr int WORDS = USW_PULSE_PIECE / 64;

    __device__ __forceinline__ void add(const uint16_t *channel, int position)
    {
        const __half2 *in = reinterpret_cast<const __half2 *>(channel) + position / 2u;
        const __half2 is_odd = position & 1 ? both(1) : both(0), is_even = position & 1 ? both(0) : both(1);
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            const __half2 word = __ldg(in + threadIdx.x % 32 + 32 * i);
            even[i] = __hfma2(word, is_even, even[i]);
            odd[i] = __hfma2(word, is_odd, odd[i]);
        }
        odd[WORDS] = __hfma2(__ldg(in + 32 * WORDS), is_odd, odd[WORDS]);
    }

    __device__ __forceinline__ uint32_t word(int i) const
    {
        const int lane = threadIdx.x % 32;
        const uint32_t here = word_bits(odd[i]), after = word_bits(odd[i + 1]);
        const uint32_t next = __shfl_sync(usw::FULL_WARP, lane == 0 ? after : here, (lane + 1) % 32);
        return word_bits(__hadd2(even[i], word_of(__byte_perm(here, next, 0x5432))));
    }

  private:
    __half2 even[WORDS] = {}, odd[WORDS + 1] = {};
};

__device__ __forceinline__ int earlier(const usw_pulse_level &level, int position, int samples)
{
    return position - samples + (position < samples ? level.length : 0);
}

__global__ void __launch_bounds__(TEAM_SIZE, 4) sum_channels(const __grid_constant__ usw_boxcar_args args)
{
    const usw_pulse_task task = args.tasks[blockIdx.x];
    const int index = args.rows[task.row].level;
    const usw_pulse_level level = args.levels[index];
    const int start = usw_pulse_position(&args, &level, index, -args.margin);
    for (int r = threadIdx.x / 32; r < task.rows; r += WARPS) {
        const usw_pulse_row row = args.rows[task.row + r];
        const int first = usw_pulse_turn(&args, &level, task.piece, __ldg(args.terms + row.term));
        const int position = start + first - (start + first >= level.length ? level.length : 0);
        const uint16_t *channel = static_cast<const uint16_t *>(level.ring) + row.channel * level.pitch;
        piece_sum own, twin;
#pragma unroll 3
        for (int k = 0; k < row.terms; k++, channel += level.pitch) {
            const int at = earlier(level, position, __ldg(args.terms + row.term + k));
            own.add(channel, at);
            twin.add(channel, earlier(level, at, level.twin));
        }
        uint2 *out = reinterpret_cast<uint2 *>(args.scratch + row.place + first) + threadIdx.x % 32;
#pragma unroll
        for (int i = 0; i < piece_sum::WORDS; i++) {
            const uint32_t later = own.word(i), sooner = twin.word(i);
            out[32 * i] = {__byte_perm(later, sooner, 0x5410), __byte_perm(later, sooner, 0x7632)};
        }
    }
}

__global__ void __launch_bounds__(TEAM_SIZE, 4) sum_rows(const __grid_constant__ usw_boxcar_args args)
{
    constexpr int COUNT = USW_PULSE_PIECE / 32;
    const usw_pulse_task task = args.tasks[blockIdx.x];
    __half2 *base =
        reinterpret_cast<__half2 *>(args.scratch) + task.piece * USW_PULSE_PIECE + threadIdx.x % 32;
    for (int r = threadIdx.x / 32; r < task.rows; r += WARPS) {
        const usw_pulse_row row = args.rows[task.row + r];
        __half2 sums[COUNT] = {};
#pragma unroll 4
        for (int k = 0; k < row.terms; k++) {
            const __half2 *in = base + __ldg(args.terms + row.term + k);
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                sums[i] = __hadd2(sums[i], __ldg(in + 32 * i));
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            base[row.place + 32 * i] = sums[i];
    }
}

/* Four words of padding after every 32 keep the threads' runs of 16 on different memory banks. */
__device__ __forceinline__ int padded(int index)
{
    return index + index / 32 * 4;
}

struct alignas(16) four_words {
    __half2 words[4];
};

__device__ __forceinline__ __half2 larger(__half2 one, __half2 other)
{
#if __CUDA_ARCH__ >= 800
    return __hmax2(one, other);
#else
    return __floats2half2_rn(fmaxf(__low2float(one), __low2float(other)),
                             fmaxf(__high2float(one), __high2float(other)));
#endif
}

/* Of the block that holds a thread's samples, from the sums of their pairs. */
__device__ __forceinline__ __half2 baseline_of(const __half2 *twos, float2 sigmas)
{
    __half2 mean = {};
#pragma unroll
    for (int i = 0; i < EACH; i += 2)
        mean = __hfma2(twos[i], both(1.0F / EACH), mean);
    for (int distance = 1; distance < SCAN_BLOCK / EACH; distance *= 2)
        mean = __hmul2(__hadd2(mean, __shfl_xor_sync(usw::FULL_WARP, mean, distance)), both(0.5F));
    return __floats2half2_rn(scan_baseline(__low2float(mean), sigmas.x),
                             scan_baseline(__high2float(mean), sigmas.y));
}

/* The best of this thread's boxcars, over the root of its width. Those before `from` do not count. */
template <bool NARROW, bool WHOLE>
__device__ __forceinline__ __half2 best_boxcar(const four_words *stretch, int from, float2 sigmas)
{
    const int first = threadIdx.x % 32 * EACH;
    __half2 x[EACH + 8];
#pragma unroll
    for (int i = 0; i < EACH + 8; i += 4) {
        const four_words four = stretch[padded(first + i) / 4];
        x[i] = four.words[0], x[i + 1] = four.words[1], x[i + 2] = four.words[2], x[i + 3] = four.words[3];
    }
    __half2 twos[EACH + 4], best[USW_BOXCAR_WIDTHS];
#pragma unroll
    for (int i = 0; i < EACH + 4; i++)
        twos[i] = __hadd2(x[i], x[i + 1]);
    const __half2 baseline = baseline_of(twos, sigmas);
    for (__half2 &one : best)
        one = both(-INFINITY);
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        if (!WHOLE && first + i < from)
            continue;
        const __half2 four = __hadd2(twos[i], twos[i + 2]);
        if (NARROW) {
            best[0] = larger(best[0], x[i]);
            best[1] = larger(best[1], twos[i]);
            best[2] = larger(best[2], __hadd2(twos[i], x[i + 2]));
        }
        best[3] = larger(best[3], four);
        best[4] = larger(best[4], __hadd2(four, twos[i + 4]));
    }
    __half2 most = {};
#pragma unroll
    for (int i = NARROW ? 0 : USW_BOXCAR_WIDE; i < USW_BOXCAR_WIDTHS; i++) {
        const float width = float(usw_boxcar_width(i));
        most = larger(most, __hmul2(__hfma2(baseline, both(-width), best[i]), both(1 / sqrtf(width))));
    }
    return most;
}

/* The sums are made with the lanes side by side, and change hands so that each lane has a run of them. */
__device__ __forceinline__ __half2 scan_stretch(const usw_boxcar_args &args, const usw_pulse_row &row,
                                                int first, int from, float2 sigmas, four_words *stretch)
{
    const int lane = threadIdx.x % 32;
    const __half2 *base = reinterpret_cast<const __half2 *>(args.scratch) + first + lane;
    __half2 sums[EACH + 1] = {};
#pragma unroll 2
    for (int k = 0; k < row.terms; k++) {
        const __half2 *in = base + __ldg(args.terms + row.term + k);
#pragma unroll
        for (int i = 0; i <= EACH; i++)
            sums[i] = __hadd2(sums[i], __ldg(in + 32 * i));
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i <= EACH; i++)
        stretch[padded(32 * i + lane) / 4].words[lane % 4] = sums[i];
    __syncwarp();
    if (from > 0)
        return row.narrowest ? best_boxcar<false, false>(stretch, from, sigmas)
                             : best_boxcar<true, false>(stretch, from, sigmas);
    return row.narrowest ? best_boxcar<false, true>(stretch, 0, sigmas)
                         : best_boxcar<true, true>(stretch, 0, sigmas);
}

/* All rows have their turn at one stretch before the next, so that what they share stays in the cache. */
__global__ void __launch_bounds__(32 * SCAN_WARPS, 2)
    scan_kernel(const __grid_constant__ usw_boxcar_args args)
{
    static_assert(USW_SEARCHED_ROWS <= 16 * SCAN_WARPS, "each lane notes one tile of one row");
    __shared__ four_words shared[SCAN_WARPS][(EACH + 1) * 9];
    const usw_pulse_task task = args.tasks[blockIdx.x];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, index = args.rows[task.row].level;
    const usw_pulse_level level = args.levels[index];
    const usw_pulse_tile tile = usw_pulse_tile_of(&args, &level, index, task.piece);
    const int stale = max(-tile.number, 0);
    bool promising = false;
    for (int first = stale / STRETCH * STRETCH; first < USW_PULSE_TILE; first += STRETCH)
        for (int r = warp; r < task.rows; r += SCAN_WARPS) {
            const usw_pulse_row row = args.rows[task.row + r];
            const float2 sigmas = {args.sigmas[tile.round][row.band] * WORD_UNIT,
                                   level.twin ? args.sigmas[tile.round - level.rounds][row.band] * WORD_UNIT
                                              : 0};
            const __half2 best =
                scan_stretch(args, row, tile.first + first, stale - first, sigmas, shared[warp]);
            const bool own = __any_sync(usw::FULL_WARP, __low2float(best) >= scan_limit(&args, sigmas.x));
            const bool twin = __any_sync(usw::FULL_WARP, __high2float(best) >= scan_limit(&args, sigmas.y));
            promising |= lane / 2 == r / SCAN_WARPS && (lane % 2 ? twin : own);
        }
    if (promising)
        args.promising[atomicAdd(args.npromising, 1)] = {
            task.row + warp + lane / 2 * SCAN_WARPS, 1,
            int16_t(task.piece + lane % 2 * level.rounds * usw_pulse_tiles(args.round, index))};
}

__global__ void __launch_bounds__(TEAM_SIZE, 4) examine_kernel(const __grid_constant__ usw_boxcar_args args)
{
    __shared__ examine_memory memory;
    for (int i = blockIdx.x; i < *args.npromising; i += gridDim.x) {
        pulses_examine(&args, args.promising[i].row, args.promising[i].piece, &memory);
        __syncthreads();
    }
}

__global__ void __launch_bounds__(TEAM_SIZE) collect_kernel(usw_boxcar_args args)
{
    for (int i = blockIdx.x * TEAM_SIZE + threadIdx.x; i < *args.nhits; i += gridDim.x * TEAM_SIZE) {
        args.hits[i].key = args.slots[args.hits[i].slot];
        args.slots[args.hits[i].slot] = 0;
    }
}

/* A thread for each column of each row, so the sums need no atomics and come out the same every time. */
__global__ void __launch_bounds__(TEAM_SIZE) cut_kernel(usw_cutout_args args)
{
    const int64_t row = blockIdx.y, column = int64_t{blockIdx.x} * TEAM_SIZE + threadIdx.x;
    if (column >= args.columns)
        return;
    float sum = 0;
    for (int64_t c = usw_cutout_edge(&args, row, 0); c < usw_cutout_edge(&args, row, 1); c++) {
        const int64_t first = args.first + column * args.factor + usw_cutout_lag(&args, row, args.delays[c]);
        for (int64_t i = usw_max(first, args.begin); i < usw_min(first + args.factor, args.end); i++)
            sum += ring_sample(static_cast<const uint16_t *>(args.level.ring) + c * args.level.pitch +
                               i % args.level.length);
    }
    args.values[row * args.columns + column] = sum;
}

usw_status halve(usw_device *device, const usw_halve_args *args)
{
    return usw::launch(device, "halving channels", halve_kernel, unsigned(args->clean.round.rows), TEAM_SIZE,
                       0, *args);
}

usw_status sum(usw_device *device, const usw_boxcar_args *args)
{
    return usw::launch(device, "summing for pulses", args->of_channels ? sum_channels : sum_rows,
                       unsigned(args->ntasks), TEAM_SIZE, 0, *args);
}

usw_status search(usw_device *device, const usw_boxcar_args *args)
{
    USW_TRY(usw::launch(device, "searching for pulses", scan_kernel, unsigned(args->ntasks), 32 * SCAN_WARPS,
                        0, *args));
    const int64_t blocks =
        usw_min(4 * int64_t{device->processors}, int64_t{args->ntasks} * USW_SEARCHED_ROWS);
    USW_TRY(usw_device_stage(device, "examine pulses", 0, 0));
    return usw::launch(device, "examining pulses", examine_kernel, unsigned(blocks), TEAM_SIZE, 0, *args);
}

usw_status collect(usw_device *device, const usw_boxcar_args *args)
{
    return usw::launch(device, "collecting pulses", collect_kernel, unsigned(device->processors), TEAM_SIZE,
                       0, *args);
}

usw_status cut(usw_device *device, const usw_cutout_args *args)
{
    const dim3 grid(usw::blocks_for(args->columns, TEAM_SIZE), unsigned(args->rows));
    return usw::launch(device, "cutting out a pulse", cut_kernel, grid, TEAM_SIZE, 0, *args,
                       USW_QUEUE_DOWNLOAD);
}

} // namespace

const usw_pulses_ops usw_cuda_pulses = {halve, sum, search, collect, cut};
