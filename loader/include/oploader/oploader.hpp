// A thin C++ wrapper of the C API: ownership, exceptions, and calls in one line.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "oploader/oploader.h"

namespace oploader {

class Error : public std::runtime_error {
 public:
  explicit Error(OplStatus status) : std::runtime_error(opl_last_error()), status_(status) {}
  OplStatus status() const { return status_; }

 private:
  OplStatus status_;
};

inline void check(OplStatus status) {
  if (status != OPL_OK) throw Error(status);
}

inline void configure(const std::string& name, const std::string& value) {
  check(opl_configure(name.c_str(), value.c_str()));
}
inline void freeze() { check(opl_freeze()); }

// A tensor, a number, a bool, a choice's word or a dtype's name; nullptr for an absent tensor.
template <class T>
OplValue value(const T& given) {
  OplValue result{};
  if constexpr (std::is_same_v<T, OplValue>) {
    result = given;
  } else if constexpr (std::is_same_v<T, OplTensor>) {
    result.kind = OPL_VALUE_TENSOR;
    result.as.tensor = &given;
  } else if constexpr (std::is_null_pointer_v<T>) {
    result.kind = OPL_VALUE_NONE;
  } else if constexpr (std::is_integral_v<T>) {
    result.kind = OPL_VALUE_INT;
    result.as.integer = given;
  } else if constexpr (std::is_floating_point_v<T>) {
    result.kind = OPL_VALUE_FLOAT;
    result.as.real = given;
  } else {
    result.kind = OPL_VALUE_TEXT;
    result.as.text = given;
  }
  return result;
}

// Valid for as long as its op set.
class Op {
 public:
  explicit Op(const OplOp* op, const OplCaller* caller = nullptr) : op_(op), caller_(caller) {}

  // The same op, with a stream or an allocator.
  Op with(const OplCaller& caller) const { return Op(op_, &caller); }
  const OplOp* get() const { return op_; }

  template <class... Arguments>
  void operator()(const Arguments&... arguments) const {
    const OplValue values[] = {value(arguments)..., {}};
    check(opl_call(op_, values, sizeof...(Arguments), caller_));
  }

  // Builds and loads what that call needs, and launches nothing.
  template <class... Arguments>
  void prepare(const Arguments&... arguments) const {
    const OplValue values[] = {value(arguments)..., {}};
    check(opl_prepare(op_, values, sizeof...(Arguments), caller_));
  }

 private:
  const OplOp* op_;
  const OplCaller* caller_;
};

class OpSet {
 public:
  // No op set: for tasks that need none.
  OpSet() = default;
  explicit OpSet(const std::string& source) {
    OplOpSet* set = nullptr;
    check(opl_load(source.c_str(), &set));
    set_.reset(set, opl_close);
  }
  static OpSet from_text(const std::string& manifest, const std::string& folder) {
    OplOpSet* set = nullptr;
    check(opl_load_text(manifest.c_str(), folder.c_str(), &set));
    OpSet result;
    result.set_.reset(set, opl_close);
    return result;
  }

  OplOpSet* get() const { return set_.get(); }

  Op operator[](const std::string& name) const {
    const OplOp* op = nullptr;
    check(opl_find_op(get(), name.c_str(), &op));
    return Op(op);
  }

  // Takes and returns JSON.
  std::string run_task(const std::string& task, const std::string& options = "{}",
                       const OplCaller* caller = nullptr) const {
    char* report = nullptr;
    check(opl_run_task(task.c_str(), get(), options.c_str(), caller, &report));
    return std::unique_ptr<char, void (*)(char*)>(report, opl_free).get();
  }

 private:
  std::shared_ptr<OplOpSet> set_;
};

}  // namespace oploader
