#pragma once

#include "manifest/model.h"

namespace opl {

// The values that a caller passed: no more than the op takes.
struct Arguments {
  const OplValue* values;
  size_t count;

  const OplValue& operator[](size_t position) const {
    static constexpr OplValue kOmitted{};
    return position < count ? values[position] : kOmitted;
  }
};

// A flag of an output that the call itself allocated. Its sizes follow from the others, and give none.
constexpr uint32_t kNewOutput = 1U << 15;

// What an allocator gives at the least, unless its caller says more.
constexpr int64_t kAllocatedAlignment = 16;

inline char* address_of(const OplTensor& tensor) { return static_cast<char*>(tensor.data) + tensor.byte_offset; }

inline bool is_well_formed(const OplTensor* tensor) {
  return tensor && static_cast<uint32_t>(tensor->ndim) <= OPL_MAX_RANK && (tensor->shape || tensor->ndim == 0);
}

// Another thread may resize a tensor while its call waits for code. What is planned from a copy agrees with itself.
class CopiedArguments {
 public:
  explicit CopiedArguments(Arguments arguments);
  CopiedArguments(const CopiedArguments&) = delete;
  Arguments operator*() const { return {values_, count_}; }

 private:
  size_t count_;
  OplValue values_[OPL_MAX_ARGUMENTS];
  OplTensor tensors_[OPL_MAX_ARGUMENTS];
  int64_t shapes_[OPL_MAX_ARGUMENTS][OPL_MAX_RANK];
  int64_t strides_[OPL_MAX_ARGUMENTS][OPL_MAX_RANK];
};

// The largest power of two up to `most` that divides the number.
inline int64_t alignment_of(uint64_t number, int64_t most) {
  const uint64_t bits = number | static_cast<uint64_t>(most);
  return static_cast<int64_t>(bits & (0 - bits));
}

// The number that text stands for in a choice or a dtype argument, or -1.
int64_t word_value(const Argument& argument, const char* text);

// The device of the tensors, which must all share it; the CPU if there are none. Also refuses malformed values.
OplDevice common_device(const Op& op, Arguments arguments);

// The value of a scalar, a choice or a dtype argument, checked against its declaration.
int64_t integer_value(const Argument& argument, const OplValue& value);
void check_real(const Argument& argument, const OplValue& value);

[[noreturn]] void wrong_kind(const Argument& argument, const OplValue& value);

}  // namespace opl
