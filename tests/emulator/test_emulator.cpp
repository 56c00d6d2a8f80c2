/* The emulator must give CUDA's answers, and must expose the mistakes that it is there to expose. */
#include <csignal>
#include <cufft.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

#include <csetjmp>
#include <cstdarg>
extern "C" {
#include <cmocka.h>
}

namespace
{

constexpr unsigned ALL = ~0U;
cudaStream_t stream;

template <typename T> T *on_gpu(size_t count)
{
    void *memory;
    assert_int_equal(cudaMalloc(&memory, count * sizeof(T)), cudaSuccess);
    return static_cast<T *>(memory);
}

cudaError_t launch(void (*kernel)(int *), dim3 grid, dim3 block, size_t shared_bytes, int *out)
{
    void *parameters[] = {&out};
    return cudaLaunchKernel(kernel, grid, block, parameters, shared_bytes, stream);
}

/* What each thread of two blocks stored. */
std::vector<int> run(void (*kernel)(int *), unsigned threads, size_t shared_bytes = 0)
{
    std::vector<int> got(size_t(2) * threads);
    int *out = on_gpu<int>(got.size());
    assert_int_equal(launch(kernel, 2, threads, shared_bytes, out), cudaSuccess);
    cudaMemcpyAsync(got.data(), out, got.size() * sizeof(int), cudaMemcpyDefault, stream);
    cudaFree(out);
    return got;
}

int &mine(int *out)
{
    return out[blockIdx.x * blockDim.x + threadIdx.x];
}

bool dies(void (*action)())
{
    int status = 0;
    const pid_t child = fork();
    if (child == 0) {
        const rlimit no_core = {0, 0};
        setrlimit(RLIMIT_CORE, &no_core);
        signal(SIGSEGV, SIG_DFL);
        close(STDERR_FILENO);
        action();
        _exit(0);
    }
    waitpid(child, &status, 0);
    return WIFSIGNALED(status);
}

template <bool with_barrier> void read_next_thread(int *out)
{
    __shared__ int values[65];
    values[threadIdx.x] = values[64] = 7;
    if (with_barrier)
        __syncthreads();
    mine(out) = values[threadIdx.x + 1];
}

void a_missing_barrier_shows(void **)
{
    assert_true(run(read_next_thread<true>, 64) == std::vector<int>(128, 7));
    const std::vector<int> racy = run(read_next_thread<false>, 64);
    assert_int_equal(min(racy[5], racy[64 + 5]), -1);
    assert_int_equal(max(racy[5], racy[64 + 5]), 7);
}

void dynamic_shared_memory_is_poisoned(void **)
{
    const auto kernel = [](int *out) {
        USW_DYNAMIC_SHARED(int, values);
        mine(out) = atomicExch(&values[threadIdx.x], 0);
    };
    assert_true(run(kernel, 8, 32) == std::vector<int>(16, -1));
}

void warps_exchange_as_cuda_documents(void **)
{
    const auto down = run([](int *out) { mine(out) = __shfl_down_sync(ALL, int(threadIdx.x), 3, 8); }, 64);
    const auto up = run([](int *out) { mine(out) = __shfl_up_sync(ALL, int(threadIdx.x), 3, 8); }, 64);
    const auto across =
        run([](int *out) { mine(out) = int(__shfl_xor_sync(ALL, threadIdx.x + 0.5, 5)); }, 64);
    const auto halves = run(
        [](int *out) {
            const unsigned half = threadIdx.x < 16 ? 0xffff : 0xffff0000;
            if (threadIdx.x < 16)
                __syncwarp(half);
            mine(out) = __popc(__ballot_sync(half, threadIdx.x % 3 == 0)) + 100 * __all_sync(ALL, 1);
        },
        24);
    for (int i = 0; i < 64; i++) {
        assert_int_equal(down[i], i % 8 < 5 ? i + 3 : i);
        assert_int_equal(up[i], i % 8 >= 3 ? i - 3 : i);
        assert_int_equal(across[64 + i], i ^ 5);
    }
    assert_int_equal(halves[0], 106);
    assert_int_equal(halves[23], 102);
}

void barriers_count_the_threads_that_remain(void **)
{
    const auto kernel = [](int *out) {
        if (threadIdx.x < 1000)
            mine(out) = __syncthreads_count(threadIdx.x % 10 == 0);
    };
    assert_int_equal(run(kernel, 1024)[999], 100);
}

void hangs_and_stray_pointers_are_fatal(void **)
{
    assert_false(dies([] { run([](int *) { __syncwarp(); }, 32); }));
    assert_true(dies([] { run([](int *) { threadIdx.x ? __syncwarp() : __syncthreads(); }, 32); }));
    assert_true(dies([] { run([](int *) { __syncthreads(int(threadIdx.x % 2)); }, 32); }));
    assert_true(dies([] { *static_cast<volatile int *>(on_gpu<int>(1)) = 0; }));
}

void launches_keep_to_the_limits(void **)
{
    void (*kernel)(int *) = [](int *) {};
    const cudaFuncAttribute shared = cudaFuncAttributeMaxDynamicSharedMemorySize;
    assert_int_equal(launch(kernel, 1, dim3(33, 32), 0, nullptr), cudaErrorInvalidConfiguration);
    assert_int_equal(launch(kernel, dim3(1, 65536), 1, 0, nullptr), cudaErrorInvalidConfiguration);
    assert_int_equal(launch(kernel, 1, 1, 50000, nullptr), cudaErrorInvalidValue);
    assert_int_equal(cudaFuncSetAttribute(kernel, shared, 228 << 10), cudaErrorInvalidValue);
    assert_int_equal(cudaFuncSetAttribute(kernel, shared, 50000), cudaSuccess);
    assert_int_equal(launch(kernel, 1, 1, 50000, nullptr), cudaSuccess);
}

void streams_are_ordered_only_by_events(void **)
{
    cudaStream_t other;
    cudaEvent_t cleared;
    int got, *value = on_gpu<int>(1);
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&cleared, cudaEventDisableTiming);
    cudaMemsetAsync(value, 0, sizeof got, stream);
    cudaEventRecord(cleared, stream);
    cudaMemcpyAsync(&got, value, sizeof got, cudaMemcpyDefault, other);
    assert_int_equal(got, -1);
    cudaStreamWaitEvent(other, cleared, 0);
    cudaMemcpyAsync(&got, value, sizeof got, cudaMemcpyDefault, other);
    assert_int_equal(got, 0);
    cudaEventDestroy(cleared);
    cudaStreamDestroy(other);
    cudaFree(value);
}

void a_long_transform_needs_its_work_area(void **)
{
    long long length = 65536;
    auto *data = on_gpu<cufftComplex>(4 * length);
    for (const bool automatic : {false, true}) {
        size_t before, after, total, work_bytes;
        cufftHandle plan;
        cudaMemGetInfo(&before, &total);
        cufftCreate(&plan);
        cufftSetAutoAllocation(plan, automatic);
        cufftMakePlanMany64(plan, 1, &length, nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2C, 4, &work_bytes);
        cufftSetStream(plan, stream);
        cudaMemGetInfo(&after, &total);
        assert_int_equal(work_bytes, 2 << 20);
        assert_int_equal(before - after, automatic ? work_bytes : 0);
        assert_int_equal(cufftExecC2C(plan, data, data, CUFFT_FORWARD),
                         automatic ? CUFFT_SUCCESS : CUFFT_NO_WORKSPACE);
        cufftDestroy(plan);
    }
    cudaFree(data);
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_barrier_shows),
        cmocka_unit_test(dynamic_shared_memory_is_poisoned),
        cmocka_unit_test(warps_exchange_as_cuda_documents),
        cmocka_unit_test(barriers_count_the_threads_that_remain),
        cmocka_unit_test(hangs_and_stray_pointers_are_fatal),
        cmocka_unit_test(launches_keep_to_the_limits),
        cmocka_unit_test(streams_are_ordered_only_by_events),
        cmocka_unit_test(a_long_transform_needs_its_work_area),
    };
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
