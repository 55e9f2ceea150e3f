// An op as the manifest describes it. Nothing here changes once the op is parsed.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "manifest/dtype.h"
#include "manifest/expression.h"
#include "oploader/oploader.h"
#include "support/files.h"

namespace opl {

constexpr int kMostParams = 128;
constexpr int kMostSteps = 256;
constexpr size_t kMostChoices = 256;

struct TypeVariable {
  std::string name;
  std::vector<DType> dtypes;
  int slot;
};

// How `verify` fills an argument.
struct ExampleValues {
  std::vector<double> literal;
  std::optional<std::pair<double, double>> bounds;
  bool distinct = false;
};

struct Argument {
  enum class Form : uint8_t { Tensor, Integer, Real, Choice, Type };
  enum class Role : uint8_t { Input, Mutable, Output, Scratch };

  std::string name;
  std::string declaration;
  Form form = Form::Tensor;
  Role role = Role::Input;
  int type_variable = -1;  // of a Tensor or a Type; otherwise `dtype` holds
  DType dtype;
  int slot = -1;  // of an Integer, a Choice or a Type

  // For a Choice or a Type the default is its position or id, as an integer.
  OplValue default_value{};
  Strings choices;

  std::vector<Expression> dimensions;
  bool starred = false;  // dimension 0 stands for any number of leading ones
  bool optional = false;
  bool zeroed = false;
  std::vector<int> properties;  // the slots of its strides and the like
  std::vector<int> inplace;     // inputs that this output may be
  Expression least;             // `ranges`
  Expression most;
  ExampleValues example;

  bool only_in_params = false;  // an Integer on which no plan depends

  bool is_tensor() const { return form == Form::Tensor; }
  bool written() const { return role != Role::Input; }
};

struct Param {
  enum class Form : uint8_t { Tensor, Real, Number, Null, Stream, Allocator, Begin, End, Text, DType };

  std::string text;
  Form form = Form::Number;
  int argument = -1;             // of a Tensor or a Real
  Expression expression;         // of a Number or a DType; for a Text, which of `words`
  bool varies = false;           // a Number that reads an argument which is `only_in_params`
  std::vector<int> fixed_slots;  // the others that it then reads, lets aside
  Strings words;
  uint8_t wrapping = 0;  // OPL_TYPE_BOXED and the flags of lists
  bool cast = false;
  std::optional<DType> stated;  // "n: i32"
};

struct LaunchKey {
  std::string name;
  std::string word;  // the plugin tells which of the two it wants
  std::vector<Expression> values;
};

struct Prebuild {
  int slot;
  std::vector<std::pair<int64_t, int64_t>> ranges;  // inclusive
};

// A file, or inline text.
struct SourceName {
  fs::path file;
  std::optional<std::string> code;

  auto operator<=>(const SourceName&) const = default;  // NOLINT(modernize-use-nullptr)
};

// One function and how to launch it.
struct Step {
  int number = 0;  // among all the steps of the op
  std::string kind;
  SourceName source;
  std::map<std::string, fs::path> binaries;
  std::string entry;
  Expression when;
  std::vector<int> constants;  // slots
  std::vector<Prebuild> prebuild;
  std::map<std::string, std::string> defines;
  Strings flags;
  std::map<int, std::map<int64_t, std::string>> spellings;  // by slot, then value

  std::vector<Param> params;
  std::vector<int> same_strides;  // slots
  std::vector<Expression> grid;
  std::vector<Expression> block;
  Expression shared;
  Expression split;
  std::vector<LaunchKey> launch;

  bool has_source() const { return !source.file.empty() || source.code; }
};

struct Impl {
  Strings backends;
  Strings targets;
  Expression when;
  bool optional = false;
  std::vector<int> scratch;  // arguments
  std::vector<Step> steps;
};

// A place that a type or a size can come from. Of those for one slot, the first that applies to a call counts.
struct ValueSource {
  enum class Kind : uint8_t {
    GivenType,    // the dtype of the argument, if it is passed
    DefaultType,  // a dtype argument's default
    FirstType,    // the first that the type variable lists
    Dimension,    // what makes that dimension fit, if the tensor is passed and `needs` are known
    Absence,      // 0, if the optional tensor is left out
  };

  Kind kind;
  int slot;
  int argument;
  int dimension = 0;
  std::vector<int> needs{};  // the other sizes that the dimension reads
};

struct Op {
  std::string name;
  std::string doc;
  std::vector<TypeVariable> types;
  std::vector<Argument> arguments;  // args, outputs, then the scratch of every impl
  int passed_count = 0;             // args and outputs
  std::vector<Slot> slots;
  std::vector<ValueSource> type_sources;
  std::vector<ValueSource> size_sources;
  std::vector<int> integers_in_params;  // the arguments that are `only_in_params`
  std::vector<Expression> require;
  std::vector<Impl> impls;
  int step_count = 0;
  int64_t alignment = 8;  // addresses that are multiples of this are all alike to the op

  std::map<int, std::vector<int64_t>> example_sizes;  // by slot
  std::optional<double> tolerance;
};

}  // namespace opl
