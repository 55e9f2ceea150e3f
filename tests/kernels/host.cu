struct Affine {
  float scale;
  float shift;
};

template <class In, class Out>
__global__ void apply(Out* out, const In* x, Affine affine, long n) {
  const long i = blockIdx.x * long(blockDim.x) + threadIdx.x;
  if (i < n) out[i] = Out(float(x[i]) * affine.scale + affine.shift);
}

// Computes 2 * x + 1 in two launches, through a workspace.
template <class T, class Stream>
int twice(T* out, const T* x, long n, int threads, Stream stream, void* (*allocate)(size_t)) {
  if (threads <= 0) return -2;
  auto* doubled = static_cast<float*>(allocate(n * sizeof(float)));
  if (!doubled) return 1;
  const unsigned blocks = (n + threads - 1) / threads;
  apply<<<blocks, threads, 0, stream>>>(doubled, x, Affine{2, 0}, n);
  apply<<<blocks, threads, 0, stream>>>(out, doubled, Affine{1, 1}, n);
  return 0;
}
