#pragma once
#include <cstdint>

struct Affine {
    float scale;
    int offset;
};
struct Tag {};
enum class Mode : uint8_t { Keep, Negate };
enum Colour { Red, Green };
