/* Stands in for cuFFT: one-dimensional, single-precision transforms in the basic layout. */
#ifndef USW_EMULATOR_CUFFT_H
#define USW_EMULATOR_CUFFT_H

#include "cuda_runtime.h"

#define CUFFT_VER_MAJOR 12
#define CUFFT_VERSION 12000
#define CUFFT_FORWARD (-1)
#define CUFFT_INVERSE 1

using cufftHandle = int;
using cufftReal = float;
using cufftComplex = float2;

enum cufftType { CUFFT_C2C = 0x29, CUFFT_R2C = 0x2a, CUFFT_C2R = 0x2c };
enum cufftResult {
    CUFFT_SUCCESS = 0,
    CUFFT_INVALID_PLAN = 1,
    CUFFT_ALLOC_FAILED = 2,
    CUFFT_INVALID_VALUE = 4,
    CUFFT_INVALID_SIZE = 8,
    CUFFT_NO_WORKSPACE = 13
};

cufftResult cufftGetVersion(int *version);
cufftResult cufftCreate(cufftHandle *handle);
cufftResult cufftDestroy(cufftHandle handle);
cufftResult cufftSetAutoAllocation(cufftHandle handle, int automatic);
cufftResult cufftGetSizeMany64(cufftHandle handle, int rank, long long *length, long long *in_embed,
                               long long in_stride, long long in_distance, long long *out_embed,
                               long long out_stride, long long out_distance, cufftType type, long long batch,
                               size_t *work_bytes);
decltype(cufftGetSizeMany64) cufftMakePlanMany64;
cufftResult cufftSetWorkArea(cufftHandle handle, void *work_area);
cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream);
cufftResult cufftExecC2C(cufftHandle handle, cufftComplex *in, cufftComplex *out, int direction);
cufftResult cufftExecR2C(cufftHandle handle, cufftReal *in, cufftComplex *out);
cufftResult cufftExecC2R(cufftHandle handle, cufftComplex *in, cufftReal *out);

#endif
