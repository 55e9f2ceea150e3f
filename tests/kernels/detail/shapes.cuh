#pragma once

#include "mode.cuh"

template <class T>
constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}
