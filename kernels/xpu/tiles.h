// A core works on copies in its own memory, which is only a few KiB.
#pragma once

#include <xpu/kernel/xtdk.h>
#include <xpu/kernel/xtdk_math.h>

#include "../common/rows.h"

// On the device, long and size_t have 32 bits.
using Index = long long;

constexpr int kTile = 128;
constexpr int kMostCores = 64;

__device__ inline int tile_length(Index left) { return left < kTile ? static_cast<int>(left) : kTile; }
