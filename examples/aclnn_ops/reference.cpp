#include <cmath>

template <class T>
void add_rms_norm(T* out, T* sum, const T* x, const T* residual, const T* weight, float eps, long rows, long n) {
  for (long start = 0; start < rows * n; start += n) {
    float squares = 0;
    for (long i = start; i < start + n; ++i) {
      sum[i] = x[i] + residual[i];
      squares += sum[i] * sum[i];
    }
    for (long i = 0; i < n; ++i) out[start + i] = sum[start + i] / std::sqrt(squares / n + eps) * weight[i];
  }
}

template <class T>
void swiglu(T* out, const T* x, long rows, long d) {
  for (long i = 0; i < rows * d; ++i) {
    const T* gate = x + i / d * d + i;
    out[i] = gate[0] / (1 + std::exp(-static_cast<float>(gate[0]))) * gate[d];
  }
}
