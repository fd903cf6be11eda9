#include <assert.h>
#include <stdio.h>
#include "step.h"

// The stand-ins for Visual Studio define this macro. A build on Linux has none.
#ifndef VISUAL_STUDIO
#define VISUAL_STUDIO 0
#endif
#ifndef GREETING
#define GREETING "hello"
#endif
constexpr int EDITION = VISUAL_STUDIO;

static_assert(u"ë"[0] == 0xeb, "the source is read as UTF-8");

enum class Sign : int { Plus = 1, Minus = -1 };
// `long` has 4 bytes with MSVC, and 8 with gcc.
struct Term { long factor; Sign sign; };

__global__ void add(Term term, int at, int* out) {
    assert(at >= 0);
    out[at] = term.factor * (int)term.sign + STEP;
    printf("%s, %lld\n", GREETING, (long long)sizeof(long));
}
