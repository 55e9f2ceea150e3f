#pragma once

#include <map>
#include <optional>
#include <string>

#include "manifest/model.h"

namespace opl {

// The names that an op's expressions can use. An impl or a step adds its own to a copy.
class Scope {
 public:
  explicit Scope(Op& op) : op_(&op) {}

  Op& op() const { return *op_; }
  int declare(Slot slot);
  // Also declares its slot, if it has one.
  int declare(Argument argument);
  // A slot without a name of its own, such as x.stride(0), shared by all who ask.
  int property(const Slot& slot);

  // Each gives -1 if there is none.
  int find_slot(const std::string& name) const;
  int find_argument(const std::string& name) const;
  int find_type(const std::string& name) const;
  int tensor(const std::string& name) const;
  // true, false, a dtype or a choice's word.
  std::optional<int64_t> find_literal(const std::string& name) const;
  Strings names() const;
  // Whether declaring it would neither fail nor hide a literal.
  bool is_free(const std::string& name) const;

 private:
  void claim(const std::string& name) const;
  int add_slot(Slot slot);

  Op* op_;
  std::map<std::string, int> slots_;
  std::map<std::string, int> arguments_;
};

}  // namespace opl
