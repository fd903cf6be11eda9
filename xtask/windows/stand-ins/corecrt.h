// Stands in for all of MSVC's C and C++ headers, as far as cuda_runtime.h needs them. Every other
// header of the stand-in only includes this one.
#pragma once

#define _CRTIMP
#define _ACRTIMP
#define __CRTDECL __cdecl
#define NULL 0
#define CHAR_BIT 8
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 0xffffffffu

typedef unsigned long long size_t, uintptr_t, uint64_t;
typedef long long ptrdiff_t, intptr_t, int64_t, time_t;
typedef unsigned uint32_t;
typedef int int32_t;
typedef unsigned short uint16_t;
typedef short int16_t;
typedef unsigned char uint8_t;
typedef signed char int8_t;
typedef long clock_t;
typedef struct _iobuf FILE;

#ifdef __cplusplus
namespace std {
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool holds, class T = void> using enable_if_t = typename enable_if<holds, T>::type;
template <class> constexpr bool is_arithmetic_v = false;
template <class, class> using _Common_float_type_t = double;
}
#endif

// As in MSVC, an assert passes wide strings.
#define _CRT_WIDE_(text) L##text
#define _CRT_WIDE(text) _CRT_WIDE_(text)
#define assert(condition) \
    ((void)(!!(condition) || (_wassert(_CRT_WIDE(#condition), _CRT_WIDE(__FILE__), (unsigned)(__LINE__)), 0)))
