// Stands in for CANN's libopapi.so or, if VENDOR_PACKAGE is defined, for a vendor's libcust_opapi.so. Each op goes
// through its workspace when its stream runs, so that must still be allocated then.
#include <dlfcn.h>

#include <cmath>
#include <functional>
#include <numeric>

#include "../../loader/support/small_float.h"
#include "aclnn_objects.h"
#include "double.h"

using namespace stand_in;

extern "C" int stand_in_queue(void* stream, const std::function<void()>* work);
extern "C" bool stand_in_holds(const void* address, size_t bytes);

namespace {

enum { kNull = 161001, kBadParam = 161002, kRuntime = 361001, kNoKernel = 561003 };
constexpr uint64_t kWorkspace = 4096;

using Work = std::function<void()>;
using Tensor = const AclTensor*;
using Numbers = const std::vector<double>*;

int64_t size_of(const AclTensor& tensor) {
  return std::accumulate(tensor.shape.begin(), tensor.shape.end(), int64_t{1}, std::multiplies<>());
}

template <class Visit>
void visit(const AclTensor& tensor, int64_t index, Visit action) {
  int64_t at = 0;
  for (size_t k = tensor.shape.size(); k-- > 0; index /= tensor.shape[k])
    at += index % tensor.shape[k] * tensor.strides[k];
  if (at >= tensor.storage) throw "an-op-reads-past-a-storage";
  if (tensor.dtype == kF32) action(reinterpret_cast<float*>(tensor.data)[at]);
  if (tensor.dtype == kF16) action(reinterpret_cast<opl::Half*>(tensor.data)[at]);
  if (tensor.dtype == kBF16) action(reinterpret_cast<opl::BFloat16*>(tensor.data)[at]);
}

float get(const AclTensor& tensor, int64_t index) {
  float value = NAN;
  visit(tensor, index, [&](auto& element) { value = element; });
  return value;
}

void set(const AclTensor& tensor, int64_t index, float value) {
  visit(tensor, index, [&](auto& element) { element = value; });
}

int plan(std::initializer_list<Tensor> tensors, uint64_t* bytes, Work** executor, const std::function<Work()>& make) {
  for (const Tensor tensor : tensors) {
    if (!tensor) return kNull;
    if (tensor->dtype == kBF16 && devices()[0].starts_with("Ascend310P")) return kNoKernel;
  }
  return *bytes = kWorkspace, *executor = new Work(make()), 0;
}

int run(const char* name, char* workspace, uint64_t bytes, Work* executor, void* stream) {
  if (bytes != kWorkspace || !stand_in_holds(workspace, bytes)) return kBadParam;
  Dl_info library{};
  dladdr(name, &library);
  note("aclnn", name, "stream", reinterpret_cast<uintptr_t>(stream), "from", library.dli_fname);
  const Work work = [=, planned = *executor] {
    if (!stand_in_holds(workspace, bytes)) throw "a-workspace-was-freed-early";
    std::memset(workspace, 0xAB, bytes);
    planned();
  };
  delete executor;
  return stand_in_queue(stream, &work) == 0 ? 0 : kRuntime;
}

Work add(const AclTensor& x, const AclTensor& y, double alpha, const AclTensor& out) {
  return [=] {
    for (int64_t i = 0; i < size_of(x); ++i) set(out, i, get(x, i) + static_cast<float>(alpha) * get(y, i));
  };
}

[[maybe_unused]] Work rms_norm(const AclTensor& x, const AclTensor& weight, double eps, const AclTensor& out,
                               const AclTensor& rstd) {
  return [=, n = x.shape.back()] {
    for (int64_t row = 0; row < size_of(x) / n; ++row) {
      double sum = 0;
      for (int64_t i = 0; i < n; ++i) sum += get(x, row * n + i) * get(x, row * n + i);
      set(rstd, row, static_cast<float>(1 / std::sqrt(sum / static_cast<double>(n) + eps)));
      for (int64_t i = 0; i < n; ++i) set(out, row * n + i, get(x, row * n + i) * get(rstd, row) * get(weight, i));
    }
  };
}

template <class Items>
std::string text(const Items& items) {
  std::ostringstream line;
  for (const auto& item : items) line << item << ',';
  return line.str();
}

}  // namespace

#define SECOND_CALL(name)                                                   \
  int name(char* workspace, uint64_t bytes, Work* executor, void* stream) { \
    return run(#name, workspace, bytes, executor, stream);                  \
  }

extern "C" {

SECOND_CALL(aclnnAdd)
int aclnnAddGetWorkspaceSize(Tensor x, Tensor y, const AclScalar* alpha, Tensor out, uint64_t* bytes, Work** executor) {
  return plan({x, y, out}, bytes, executor, [&] { return add(*x, *y, alpha->value, *out); });
}

#ifdef VENDOR_PACKAGE
// Notes what it is given. It has more integers and more floats than there are registers for.
SECOND_CALL(aclnnEcho)
int aclnnEchoGetWorkspaceSize(Tensor x, Tensor absent, const std::vector<Tensor>* list, Numbers sizes, Numbers weights,
                              Numbers flags, const AclScalar* boxed, const char* layout, const char* mode, int dtype,
                              bool flag, int8_t small, int64_t large, float f0, double f1, double f2, double f3,
                              double f4, double f5, double f6, double f7, float f8, double f9, uint64_t* bytes,
                              Work** executor) {
  note("echo", "shape", text(x->shape), "strides", text(x->strides), "format", x->format, "storage", x->storage,
       "absent", absent == nullptr, "list", list->size(), "sizes", text(*sizes), "weights", text(*weights), "flags",
       text(*flags), "boxed", boxed->value, "layout", layout, "mode", mode, "dtype", dtype, "integers",
       text(std::vector<int64_t>{flag, small, large}), "floats",
       text(std::vector<double>{f0, f1, f2, f3, f4, f5, f6, f7, f8, f9}));
  return plan({x}, bytes, executor, [] { return [] {}; });
}
#else
SECOND_CALL(aclnnRmsNorm)
int aclnnRmsNormGetWorkspaceSize(Tensor x, Tensor weight, double eps, Tensor out, Tensor rstd, uint64_t* bytes,
                                 Work** executor) {
  if (rstd && (rstd->dtype != kF32 || rstd->shape.size() != x->shape.size())) return kBadParam;
  return plan({x, weight, out, rstd}, bytes, executor, [&] { return rms_norm(*x, *weight, eps, *out, *rstd); });
}

SECOND_CALL(aclnnAddRmsNorm)
int aclnnAddRmsNormGetWorkspaceSize(Tensor x, Tensor y, Tensor weight, double eps, Tensor out, Tensor rstd, Tensor sum,
                                    uint64_t* bytes, Work** executor) {
  return plan({x, y, weight, out, rstd, sum}, bytes, executor, [&] {
    return [first = add(*x, *y, 1, *sum), second = rms_norm(*sum, *weight, eps, *out, *rstd)] { first(), second(); };
  });
}

SECOND_CALL(aclnnSwiGlu)
int aclnnSwiGluGetWorkspaceSize(Tensor x, int64_t dimension, Tensor out, uint64_t* bytes, Work** executor) {
  if (dimension != -1) return kBadParam;
  return plan({x, out}, bytes, executor, [&] {
    return [x = *x, out = *out, d = out->shape.back()] {
      for (int64_t i = 0; i < size_of(out); ++i) {
        const float gate = get(x, i / d * d + i);
        set(out, i, gate / (1 + std::exp(-gate)) * get(x, i / d * d + i + d));
      }
    };
  });
}
#endif
}
