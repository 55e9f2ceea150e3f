// Calls op(out: i64[1], k) of an op set and prints the result: a process that starts quickly, for tests that need
// thousands or that trace each system call.
//
// Usage: caller OPSET K [CALLS]. With CALLS it goes on calling, failing and changing shape, and prints its resident
// pages and open descriptors after the first tenth and at the end.
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "oploader/oploader.hpp"

namespace {

void print_usage_of_resources() {
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> resident >> resident;
  const std::filesystem::directory_iterator descriptors("/proc/self/fd");
  std::printf("%ld %ld\n", resident, std::distance(begin(descriptors), end(descriptors)));
}

}  // namespace

int main(int argc, char** argv) try {
  const oploader::OpSet ops(argv[1]);
  const int k = std::stoi(argv[2]);
  int64_t result = 0;
  int64_t size = 1;
  int64_t stride = 1;
  const OplTensor out{&result, {OPL_DEVICE_CPU, 0}, 1, {OPL_INT, 64, 1}, &size, &stride, 0};
  const oploader::Op op = ops["op"];
  op(out, k);
  std::printf("%ld\n", result);

  const int64_t calls = argc > 3 ? std::stol(argv[3]) : 0;
  for (int64_t i = 1; i <= calls; ++i) {
    const bool bad_shape = i % 50 == 0;
    const bool bad_code = i % 50 == 25;
    size = bad_shape ? 2 : 1;
    stride = i % 7 == 0 ? i : 1;
    const OplValue values[] = {oploader::value(out), oploader::value(bad_code ? -1 : k)};
    if (opl_call(op.get(), values, 2, nullptr) != (bad_shape  ? OPL_ARGUMENT_ERROR
                                                   : bad_code ? OPL_COMPILE_ERROR
                                                              : OPL_OK))
      return 2;
    if (i == calls / 10 || i == calls) print_usage_of_resources();
  }
  return 0;
} catch (const oploader::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
