/* Runs a kernel's threads one at a time, in an order that is legal but unkind: each warp, and each lane in
 * it, goes as far as it can before the next starts, and every other block runs backwards. */
#include <link.h>
#include <vector>

#include "emulator.h"
#include "fibre.h"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace emulator
{

void *dynamic_shared;
int lane;

namespace
{

constexpr int MOST_THREADS = 1024;

struct thread {
    fibre *stack; /* only between its start and its return */
    uint3 index;
    unsigned mask;
    uint64_t offer;
};

/* A bit for each lane. A live lane is ready, exchanging, or else at the barrier. */
struct warp {
    unsigned live, ready, exchanging;
    offers shown;
    thread threads[warpSize];
};

warp warps[MOST_THREADS / warpSize], *current;
fibre *idle[MOST_THREADS];
int nidle, barrier_line;
votes cast, counted;
const std::function<void()> *kernel;

void run_threads()
{
    for (;;) {
        (*kernel)();
        current->live &= ~(1U << lane);
        idle[nidle++] = current->threads[lane].stack;
        current->threads[lane].stack = nullptr;
        suspend();
    }
}

/* Readies each group of lanes whose members have all arrived with the same mask. */
void complete_exchanges(warp &group)
{
    unsigned &present = group.shown.present, &nonzero = group.shown.nonzero;
    present = nonzero = 0;
    for (unsigned left = group.exchanging; left;) {
        const unsigned mask = group.threads[__builtin_ctz(left)].mask;
        unsigned arrived = 0;
        for (unsigned rest = left; rest; rest &= rest - 1) {
            const int member = __builtin_ctz(rest);
            arrived |= unsigned(group.threads[member].mask == mask) << member;
            nonzero |= unsigned(group.threads[member].offer != 0) << member;
            group.shown.values[member] = group.threads[member].offer;
        }
        if (arrived == (mask & group.live))
            present |= arrived;
        left &= ~arrived;
    }
    nonzero &= present;
    group.exchanging &= ~present;
    group.ready = present;
}

void run_to_barrier(warp &group, bool backwards)
{
    current = &group;
    for (group.ready = group.live; group.ready; complete_exchanges(group))
        while (group.ready) {
            lane = backwards ? warpSize - 1 - __builtin_clz(group.ready) : __builtin_ctz(group.ready);
            group.ready &= ~(1U << lane);
            thread &next = group.threads[lane];
            if (!next.stack)
                next.stack = nidle > 0 ? idle[--nidle] : make_fibre(run_threads);
            threadIdx = next.index;
            resume(next.stack);
        }
    if (group.exchanging)
        fault("a lane named in a warp's mask never came to the shuffle, vote or __syncwarp");
}

void run_block(int nthreads, bool backwards)
{
    const int nwarps = (nthreads + warpSize - 1) / warpSize;
    for (int i = 0; i < nwarps; i++)
        warps[i].live = ~0U >> max(0, (i + 1) * warpSize - nthreads);
    do {
        cast = {0, 0};
        for (int i = 0; i < nwarps; i++)
            run_to_barrier(warps[backwards ? nwarps - 1 - i : i], backwards);
        counted = cast;
    } while (cast.yes + cast.no > 0);
}

/* The thread-local storage of the module that holds this code, and with it every __shared__ variable. */
struct static_shared {
    char *start = nullptr;
    size_t bytes = 0;
};

int find_static_shared(dl_phdr_info *module, size_t, void *found)
{
    static thread_local char marker;
    char *start = static_cast<char *>(module->dlpi_tls_data);
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_TLS &&
            uintptr_t(&marker) - uintptr_t(start) < module->dlpi_phdr[i].p_memsz) {
            *static_cast<static_shared *>(found) = {start, module->dlpi_phdr[i].p_memsz};
            return 1;
        }
    return 0;
}

} // namespace

votes barrier(bool vote, int line)
{
    if (cast.yes + cast.no > 0 && line != barrier_line)
        fault("the threads of a block wait at different calls of __syncthreads");
    barrier_line = line;
    (vote ? cast.yes : cast.no)++;
    suspend();
    return counted;
}

const offers &exchange(unsigned mask, uint64_t value)
{
    if (!(mask >> lane & 1))
        fault("a lane is missing from its own mask");
    current->threads[lane].mask = mask;
    current->threads[lane].offer = value;
    current->exchanging |= 1U << lane;
    suspend();
    return current->shown;
}

void run_grid(dim3 grid, dim3 block, size_t shared_bytes, const std::function<void()> &thread)
{
    static bool backwards;
    const unsigned nthreads = block.x * block.y * block.z;
    for (unsigned i = 0; i < nthreads; i++)
        warps[i / warpSize].threads[i % warpSize].index = {i % block.x, i / block.x % block.y,
                                                           i / (block.x * block.y)};
    gridDim = grid;
    blockDim = block;
    kernel = &thread;
    static_shared statics;
    dl_iterate_phdr(find_static_shared, &statics);
    /* The host's own thread-local variables lie in the same range. */
    const std::vector<char> host_variables(statics.start, statics.start + statics.bytes);
    if (!statics.start || posix_memalign(&dynamic_shared, 16, shared_bytes) != 0)
        fault("no shared memory");
    /* Last block first, since nothing may rely on their order. */
    for (uint64_t i = uint64_t(grid.x) * grid.y * grid.z; i-- > 0; backwards = !backwards) {
        blockIdx = {unsigned(i % grid.x), unsigned(i / grid.x % grid.y), unsigned(i / grid.x / grid.y)};
        memset(statics.start, 0xff, statics.bytes);
        memset(dynamic_shared, 0xff, shared_bytes);
        run_block(int(nthreads), backwards);
    }
    free(dynamic_shared);
    memcpy(statics.start, host_variables.data(), statics.bytes);
}

} // namespace emulator
