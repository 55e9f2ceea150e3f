// Each thread gets the rows from `begin` up to `end`. x may be cut from a wider tensor, since its stride is passed.
template <class T>
void leaky_relu(T* out, const T* x, long x_stride, float slope, long n, long begin, long end) {
  for (long row = begin; row < end; ++row) {
    for (long i = 0; i < n; ++i) {
      const float value = x[row * x_stride + i];
      out[row * n + i] = T(value < 0 ? slope * value : value);
    }
  }
}
