/* cuFFT over FFTW, with the work areas that cuFFT 12.0 asks for on an H100. */
#include "cufft.h"

#include <fftw3.h>
#include <map>

#include "emulator.h"

using namespace emulator;

namespace
{

struct plan {
    bool automatic = true;
    cufftType type = CUFFT_C2C;
    long long length = 0, batch = 0;
    size_t work_bytes = 0;
    void *work_area = nullptr, *own_area = nullptr;
    cudaStream_t stream = nullptr;

    long long bins() const
    {
        return type == CUFFT_C2C ? length : length / 2 + 1;
    }

    size_t bytes(bool real) const
    {
        return batch * (real ? length * sizeof(cufftReal) : bins() * sizeof(cufftComplex));
    }
};

auto &plans = *new std::map<cufftHandle, plan>;

size_t work_needed(const plan &fft)
{
    long long rough = fft.length;
    for (int factor = 2; factor < 128; factor++)
        while (rough % factor == 0)
            rough /= factor;
    const size_t data = fft.bytes(fft.type != CUFFT_C2C);
    return rough > 1 ? 4 * data : fft.length <= (fft.type == CUFFT_C2C ? 32768 : 65536) ? 0 : data;
}

template <typename Action> cufftResult with_plan(cufftHandle handle, Action action)
{
    const auto held = lock();
    const auto found = plans.find(handle);
    return found == plans.end() ? CUFFT_INVALID_PLAN : action(found->second);
}

void transform(const plan &fft, void *in, void *out, int direction)
{
    /* cuFFT may do as it likes with its work area, and with the input of a transform to real. */
    if (fft.work_bytes > 0)
        memset(fft.work_area, 0xff, fft.work_bytes);
    const fftwf_iodim64 length = {fft.length, 1, 1};
    const fftwf_iodim64 batch = {fft.batch, fft.type == CUFFT_C2R ? fft.bins() : fft.length,
                                 fft.type == CUFFT_R2C ? fft.bins() : fft.length};
    auto *from = static_cast<fftwf_complex *>(in), *to = static_cast<fftwf_complex *>(out);
    fftwf_plan steps = fft.type == CUFFT_R2C
                           ? fftwf_plan_guru64_dft_r2c(1, &length, 1, &batch, *from, to, FFTW_ESTIMATE)
                       : fft.type == CUFFT_C2R
                           ? fftwf_plan_guru64_dft_c2r(1, &length, 1, &batch, from, *to, FFTW_ESTIMATE)
                           : fftwf_plan_guru64_dft(1, &length, 1, &batch, from, to, direction, FFTW_ESTIMATE);
    fftwf_execute(steps);
    fftwf_destroy_plan(steps);
    if (fft.type == CUFFT_C2R)
        memset(in, 0xff, fft.bytes(false));
}

cufftResult execute(cufftHandle handle, cufftType type, void *in, void *out, int direction)
{
    return with_plan(handle, [=](const plan &fft) {
        if (fft.length == 0 || fft.type != type)
            return CUFFT_INVALID_PLAN;
        if (fft.work_bytes > 0 && !on_device(fft.work_area, fft.work_bytes))
            return CUFFT_NO_WORKSPACE;
        /* Real data must be aligned as complex data are. */
        if ((uintptr_t(in) | uintptr_t(out)) % alignof(cufftComplex) != 0 ||
            (in == out && type != CUFFT_C2C) || !on_device(in, fft.bytes(type == CUFFT_R2C)) ||
            !on_device(out, fft.bytes(type == CUFFT_C2R)))
            return CUFFT_INVALID_VALUE;
        enqueue(fft.stream, [=] { transform(fft, in, out, direction); });
        return CUFFT_SUCCESS;
    });
}

} // namespace

cufftResult cufftGetVersion(int *version)
{
    *version = CUFFT_VERSION;
    return CUFFT_SUCCESS;
}

cufftResult cufftCreate(cufftHandle *handle)
{
    const auto held = lock();
    static cufftHandle made;
    plans[ *handle = ++made] = plan();
    return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle handle)
{
    return with_plan(handle, [=](const plan &fft) {
        cudaFree(fft.own_area);
        plans.erase(handle);
        return CUFFT_SUCCESS;
    });
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int automatic)
{
    return with_plan(handle, [=](plan &fft) { return fft.automatic = automatic, CUFFT_SUCCESS; });
}

cufftResult cufftSetWorkArea(cufftHandle handle, void *work_area)
{
    return with_plan(handle, [=](plan &fft) { return fft.work_area = work_area, CUFFT_SUCCESS; });
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream)
{
    return with_plan(handle, [=](plan &fft) { return fft.stream = stream, CUFFT_SUCCESS; });
}

cufftResult cufftGetSizeMany64(cufftHandle handle, int rank, long long *length, long long *in_embed,
                               long long, long long, long long *out_embed, long long, long long,
                               cufftType type, long long batch, size_t *work_bytes)
{
    if (rank != 1 || in_embed || out_embed)
        fault("only cuFFT's basic one-dimensional layout is emulated");
    if (*length < 1 || batch < 1)
        return CUFFT_INVALID_SIZE;
    *work_bytes = work_needed({false, type, *length, batch});
    return with_plan(handle, [](const plan &) { return CUFFT_SUCCESS; });
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long *length, long long *in_embed,
                                long long, long long, long long *out_embed, long long, long long,
                                cufftType type, long long batch, size_t *work_bytes)
{
    const cufftResult sized =
        cufftGetSizeMany64(handle, rank, length, in_embed, 1, 0, out_embed, 1, 0, type, batch, work_bytes);
    if (sized != CUFFT_SUCCESS)
        return sized;
    return with_plan(handle, [=](plan &fft) {
        if (fft.length != 0)
            return CUFFT_INVALID_PLAN;
        if (fft.automatic && cudaMalloc(&fft.own_area, *work_bytes) != cudaSuccess)
            return CUFFT_ALLOC_FAILED;
        fft = {fft.automatic, type, *length, batch, *work_bytes, fft.own_area, fft.own_area, fft.stream};
        return CUFFT_SUCCESS;
    });
}

cufftResult cufftExecC2C(cufftHandle handle, cufftComplex *in, cufftComplex *out, int direction)
{
    return execute(handle, CUFFT_C2C, in, out, direction);
}

cufftResult cufftExecR2C(cufftHandle handle, cufftReal *in, cufftComplex *out)
{
    return execute(handle, CUFFT_R2C, in, out, CUFFT_FORWARD);
}

cufftResult cufftExecC2R(cufftHandle handle, cufftComplex *in, cufftReal *out)
{
    return execute(handle, CUFFT_C2R, in, out, CUFFT_INVERSE);
}
