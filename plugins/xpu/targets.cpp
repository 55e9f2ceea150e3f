#include "xpu/targets.h"

#include "support/error.h"

namespace opl::plugin::xpu {
namespace {

constexpr Generation kGenerations[] = {
    {"xpu1", 1, 1, 16, " kl1 k100 k200 "},
    {"xpu2", 2, 299, 64, " kl2 r100 r200 r200-8f r200-8fs r300 r420 rg800 rg800-pro rm80 "},
    {"xpu3", 3, 599, 64, " kl3 p800 "},
};

}  // namespace

const Generation& generation_of_model(uint64_t model) {
  for (const Generation& generation : kGenerations) {
    if (model <= generation.last_model) return generation;
  }
  fail(OPL_NOT_AVAILABLE, "XRE gives the chip's model as ", model, ", and oploader knows only those up to ",
       std::rbegin(kGenerations)->last_model,
       " (xpu3); upgrade oploader, or send us the output of `oploader verify --plugin xpu`");
}

const Generation* find_generation(std::string_view text) {
  for (const Generation& generation : kGenerations) {
    const bool is_product = text.find(' ') == text.npos && generation.products.find(cat(' ', text, ' ')) != text.npos;
    if (text == generation.name || is_product) return &generation;
  }
  return nullptr;
}

const Generation& generation_named(std::string_view text) {
  if (const Generation* generation = find_generation(text)) return *generation;
  fail(OPL_ARGUMENT_ERROR, "'", text,
       "' is not a Kunlunxin target; XTDK's are xpu1, xpu2 (R200, R300) and xpu3 (P800)");
}

}  // namespace opl::plugin::xpu
