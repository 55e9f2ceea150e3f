extern "C" __global__ void parameters(long long* out, int a, long long b, short c, long long d, float e) {
  const long long values[] = {a, b, c, d, static_cast<long long>(e)};
  out[threadIdx.x] = values[threadIdx.x];
}

extern "C" __global__ void narrow_parameters(long long* out, int a, short b, float c, int d, long long e) {
  const long long values[] = {a, e, b, d, static_cast<long long>(c)};
  out[threadIdx.x] = values[threadIdx.x];
}

extern "C" __global__ void count_blocks(long long* out) { out[blockIdx.x * 8] += gridDim.x + blockIdx.x; }

#ifdef WITH_HOST_FUNCTION
template <class Stream>
void launch(long long* out, int blocks, Stream stream) {
  count_blocks<<<blocks, 1, 0, stream>>>(out);
}
#endif
