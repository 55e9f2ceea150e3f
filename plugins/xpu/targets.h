#pragma once

#include <cstdint>
#include <string_view>

namespace opl::plugin::xpu {

// A generation of chips. Code runs only on the one that it was built for.
struct Generation {
  std::string_view name;
  int number;
  uint64_t last_model;
  int64_t cores;              // in a cluster
  std::string_view products;  // each between spaces
};

// Fails with OPL_NOT_AVAILABLE for an unknown model.
const Generation& generation_of_model(uint64_t model);

// From its name or a product's, in lower case. Null for other text.
const Generation* find_generation(std::string_view text);

// Fails with the names that there are.
const Generation& generation_named(std::string_view text);

}  // namespace opl::plugin::xpu
