#pragma once

#include <optional>

#include "manifest/model.h"
#include "verify/host_tensor.h"

namespace opl {

// A made-up call. Both lists have an item for each arg and output.
struct Example {
  std::string label;
  std::vector<std::optional<HostTensor>> tensors;
  std::vector<OplValue> scalars;
  Strings words;  // the text of choices and dtypes, which `scalars` does not point to yet

  // The call's values, given a description for each tensor.
  std::vector<OplValue> values(const std::vector<OplTensor>& described) const;
};

// From the op's `example` and `ranges`: a call for each combination of dtypes, choices, bools and optional tensors
// that `require` allows. The same each time.
std::vector<Example> make_examples(const Op& op);

}  // namespace opl
