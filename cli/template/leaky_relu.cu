// One block a row, for CUDA and ROCm alike.
template <class T>
__global__ void leaky_relu(T* out, const T* x, long x_stride, float slope, long n) {
  const long row = blockIdx.x;
  for (long i = threadIdx.x; i < n; i += blockDim.x) {
    const float value = x[row * x_stride + i];
    out[row * n + i] = T(value < 0 ? slope * value : value);
  }
}
