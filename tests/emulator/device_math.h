/* CUDA's arithmetic and bit intrinsics. */
#ifndef USW_EMULATOR_DEVICE_MATH_H
#define USW_EMULATOR_DEVICE_MATH_H

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <math.h>
#include <type_traits>

namespace emulator
{

template <typename To, typename From> To bits_as(From from)
{
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

/* A GPU's conversions saturate. */
template <typename To> To saturate(double whole)
{
    using limits = std::numeric_limits<To>;
    if (isnan(whole))
        return 0;
    return whole <= double(limits::min())   ? limits::min()
           : whole >= double(limits::max()) ? limits::max()
                                            : To(whole);
}

template <typename T> void sincos_half_turns(double half_turns, T *sine, T *cosine)
{
    const double angle = M_PI * (half_turns - 2 * rint(half_turns / 2));
    *sine = T(sin(angle));
    *cosine = T(cos(angle));
}

template <typename T> T sin_half_turns(double half_turns)
{
    return T(sin(M_PI * (half_turns - 2 * rint(half_turns / 2))));
}

/* The fast forms scale their angle in single precision, so they lose accuracy as it grows. */
inline float coarse_half_turns(float angle)
{
    return angle * float(M_1_PI);
}

} // namespace emulator

/* Macros, since the C library declares some of these names itself. */
#define sincospi(x, sine, cosine) emulator::sincos_half_turns<double>(x, sine, cosine)
#define sincospif(x, sine, cosine) emulator::sincos_half_turns<float>(float(x), sine, cosine)
#define sinpi(x) emulator::sin_half_turns<double>(x)
#define cospi(x) emulator::sin_half_turns<double>(double(x) + 0.5)
#define sinpif(x) emulator::sin_half_turns<float>(float(x))
#define cospif(x) emulator::sin_half_turns<float>(double(float(x)) + 0.5)
#define __sincosf(x, sine, cosine) sincospif(emulator::coarse_half_turns(x), sine, cosine)
#define __sinf(x) sinpif(emulator::coarse_half_turns(x))
#define __cosf(x) cospif(emulator::coarse_half_turns(x))
#define __expf(x) expf(x)
#define __exp10f(x) exp10f(x)
#define __logf(x) logf(x)
#define __log2f(x) log2f(x)
#define __log10f(x) log10f(x)
#define __powf(x, y) powf(x, y)
#define rsqrtf(x) (1 / sqrtf(x))
#define rsqrt(x) (1 / sqrt(x))

// clang-format off
inline float __fdividef(float a, float b) { return a / b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline float __frsqrt_rn(float x) { return 1 / sqrtf(x); }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

inline unsigned __float_as_uint(float x) { return emulator::bits_as<unsigned>(x); }
inline int __float_as_int(float x) { return emulator::bits_as<int>(x); }
inline float __uint_as_float(unsigned x) { return emulator::bits_as<float>(x); }
inline float __int_as_float(int x) { return emulator::bits_as<float>(x); }
inline long long __double_as_longlong(double x) { return emulator::bits_as<long long>(x); }
inline double __longlong_as_double(long long x) { return emulator::bits_as<double>(x); }
inline float __int2float_rn(int x) { return float(x); }
inline float __uint2float_rn(unsigned x) { return float(x); }
inline float __ll2float_rn(long long x) { return float(x); }
inline float __double2float_rn(double x) { return float(x); }

#define EMULATOR_ROUNDINGS(name, From, To) \
    inline To name##_rn(From x) { return emulator::saturate<To>(rint(x)); } \
    inline To name##_rd(From x) { return emulator::saturate<To>(floor(x)); } \
    inline To name##_ru(From x) { return emulator::saturate<To>(ceil(x)); } \
    inline To name##_rz(From x) { return emulator::saturate<To>(trunc(x)); }
EMULATOR_ROUNDINGS(__float2int, float, int)
EMULATOR_ROUNDINGS(__float2uint, float, unsigned)
EMULATOR_ROUNDINGS(__float2ll, float, long long)
EMULATOR_ROUNDINGS(__double2int, double, int)
EMULATOR_ROUNDINGS(__double2uint, double, unsigned)
EMULATOR_ROUNDINGS(__double2ll, double, long long)
EMULATOR_ROUNDINGS(__double2ull, double, unsigned long long)
#undef EMULATOR_ROUNDINGS

inline unsigned __umulhi(unsigned a, unsigned b) { return unsigned(uint64_t(a) * b >> 32); }
inline int __mulhi(int a, int b) { return int(int64_t(a) * b >> 32); }
inline unsigned long long __umul64hi(uint64_t a, uint64_t b) { return uint64_t(__uint128_t(a) * b >> 64); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift)
{ return unsigned((uint64_t(high) << 32 | low) >> (shift & 31)); }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift)
{ return unsigned((uint64_t(high) << 32 | low) << (shift & 31) >> 32); }

template <typename T> T __ldg(const T *from) { return *from; }
template <typename T> T __ldcs(const T *from) { return *from; }
template <typename T> T __ldcg(const T *from) { return *from; }
template <typename T> void __stcs(T *to, std::common_type_t<T> value) { *to = value; }
template <typename T> void __stcg(T *to, std::common_type_t<T> value) { *to = value; }
// clang-format on

inline unsigned __brev(unsigned x)
{
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; bit++)
        reversed |= (x >> bit & 1) << (31 - bit);
    return reversed;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors)
{
    const uint64_t bytes = uint64_t(high) << 32 | low;
    unsigned chosen = 0;
    for (int i = 0; i < 4; i++)
        chosen |= unsigned(bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
    return chosen;
}

template <typename T> T __dp4a(T a, T b, T sum)
{
    using byte = std::conditional_t<std::is_signed_v<T>, int8_t, uint8_t>;
    for (int shift = 0; shift < 32; shift += 8)
        sum += byte(a >> shift) * byte(b >> shift);
    return sum;
}

template <typename A, typename B, typename T = decltype(A() + B())> T min(A a, B b)
{
    if constexpr (std::is_floating_point_v<T>)
        return fmin(T(a), T(b));
    else
        return T(a) < T(b) ? T(a) : T(b);
}

template <typename A, typename B, typename T = decltype(A() + B())> T max(A a, B b)
{
    if constexpr (std::is_floating_point_v<T>)
        return fmax(T(a), T(b));
    else
        return T(a) > T(b) ? T(a) : T(b);
}

#endif
