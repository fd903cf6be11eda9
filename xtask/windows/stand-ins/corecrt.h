// Stands in for all of MSVC's C and C++ headers, as far as CUDA and the launch hooks need them.
// Every other header of the stand-in only includes this one.
#pragma once

#define _CRTIMP
#define _ACRTIMP
#define __CRTDECL __cdecl
#define NULL 0
#define CHAR_BIT 8
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 0xffffffffu

typedef unsigned long long size_t;
typedef unsigned long long uintptr_t, uint64_t;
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
template <class T> constexpr T&& forward(T& value) { return static_cast<T&&>(value); }
struct exception { virtual const char* what() const; };
inline bool current_exception() { return true; }
}
template <class T> bool isinf(T);
template <class T> bool isnan(T);
template <class T> bool isfinite(T);
extern "C" {
unsigned short _byteswap_ushort(unsigned short);
unsigned long _byteswap_ulong(unsigned long);
uint64_t _byteswap_uint64(uint64_t);
void* malloc(size_t);
void* memcpy(void*, const void*, size_t);
char* strncpy(char*, const char*, size_t);
int strcmp(const char*, const char*);
int atexit(void (*)());
double _j0(double), _j1(double), _jn(int, double), _y0(double), _y1(double), _yn(int, double);
__declspec(noreturn) void exit(int);
}
#endif

// As in MSVC, an assert passes wide strings.
#define _CRT_WIDE_(text) L##text
#define _CRT_WIDE(text) _CRT_WIDE_(text)
#define assert(condition) \
    ((void)(!!(condition) || (_wassert(_CRT_WIDE(#condition), _CRT_WIDE(__FILE__), (unsigned)(__LINE__)), 0)))
