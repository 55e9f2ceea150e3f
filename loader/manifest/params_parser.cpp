#include "manifest/params_parser.h"

#include "manifest/declaration.h"
#include "manifest/expression_parser.h"
#include "oploader/plugin.h"
#include "support/error.h"
#include "support/json.h"

namespace opl {
namespace {

using Form = Param::Form;

// The form of a param that is one name and not an integer.
std::optional<Form> named_form(const std::string& name, const Step& step, const Scope& scope) {
  if (name == "null") return Form::Null;
  if (name == "stream") return Form::Stream;
  if (name == "allocator") return Form::Allocator;
  const int argument = scope.find_argument(name);
  if (name == "begin" || name == "end") {
    const bool declared = argument >= 0 || scope.find_slot(name) >= 0;
    if (step.split && declared) fail(OPL_MANIFEST_ERROR, "with split, '", name, "' is reserved; rename the op's own");
    if (!step.split && !declared) fail(OPL_MANIFEST_ERROR, "'", name, "' needs a split");
    if (step.split) return name == "begin" ? Form::Begin : Form::End;
  }
  if (argument < 0) return std::nullopt;
  if (scope.op().arguments[argument].is_tensor()) return Form::Tensor;
  if (scope.op().arguments[argument].form == Argument::Form::Real) return Form::Real;
  return std::nullopt;
}

Param parse_param(const Json& value, const Step& step, Scope& scope);

// {"boxed": number}, {"dtype": type}, {"text": "literal"} or {"word": choice}.
Param parse_library_param(const Json& value, const Step& step, Scope& scope) {
  const JsonObject object(value, {"boxed", "dtype", "text", "word"}, OPL_MANIFEST_ERROR);
  if (value.size() != 1) fail(OPL_MANIFEST_ERROR, json_text(value), " must have one key: boxed, dtype, text or word");
  Param param;
  if (const Json* number = object.find("boxed")) {
    param = parse_param(expression_text(*number), step, scope);
    param.wrapping = OPL_TYPE_BOXED;
    if (param.form != Form::Real && param.form != Form::Number) fail(OPL_MANIFEST_ERROR, "only a number can be boxed");
  } else if (object.find("dtype")) {
    param.form = Form::DType;
    param.expression = parse_expression(object.text("dtype"), scope);
  } else if (object.find("text")) {
    param.form = Form::Text;
    param.words = {object.text("text")};
  } else {
    const int choice = scope.find_argument(object.text("word"));
    if (choice < 0 || scope.op().arguments[choice].form != Argument::Form::Choice)
      fail(OPL_MANIFEST_ERROR, "word: '", object.text("word"), "' is not a choice argument");
    param.form = Form::Text;
    param.words = scope.op().arguments[choice].choices;
    param.expression = parse_expression(object.text("word"), scope);
  }
  param.text = json_text(value);
  return param;
}

Param parse_param(const Json& value, const Step& step, Scope& scope) {
  if (value.is_object()) return parse_library_param(value, step, scope);
  Param param;
  param.text = value.is_null() ? "null" : expression_text(value);
  Tokens tokens(param.text);
  Tokens ahead = tokens;
  const std::string first(ahead.take());
  const bool alone = ahead.peek().empty() || ahead.peek() == ":";
  if (first == "cast" && ahead.accept("(")) {
    param.form = Form::Tensor;
    param.cast = true;
    param.argument = scope.tensor(ahead.name());
    ahead.expect(")");
    tokens = ahead;
  } else if (const std::optional<Form> form = alone ? named_form(first, step, scope) : std::nullopt) {
    param.form = *form;
    param.argument = scope.find_argument(first);
    tokens = ahead;
  } else {
    param.expression = parse_expression(tokens, scope, ExpressionUse::Param);
  }
  if (tokens.accept(":")) param.stated = parse_dtype(tokens.name());
  tokens.expect_end();
  return param;
}

void parse_list(const Json& items, Step& step, Scope& scope) {
  if (items.empty()) fail(OPL_MANIFEST_ERROR, "a list cannot be empty; pass null");
  const size_t first = step.params.size();
  for (const Json& item : items) {
    Param& param = step.params.emplace_back(parse_param(expression_text(item), step, scope));
    const bool allowed = param.form == Form::Tensor || param.form == Form::Number || param.form == Form::Real;
    if (!allowed || param.form != step.params[first].form || param.stated != step.params[first].stated)
      fail(OPL_MANIFEST_ERROR, "the list ", json_text(items), " must hold only tensors, or numbers of one type");
    param.wrapping = OPL_TYPE_LIST_ITEM;
  }
  step.params.back().wrapping |= OPL_TYPE_LIST_END;
}

void check_split(const Step& step) {
  const auto count = [&](Form form) {
    return std::count_if(step.params.begin(), step.params.end(),
                         [&](const Param& param) { return param.form == form; });
  };
  if (count(Form::Begin) != 1 || count(Form::End) != 1) {
    fail(OPL_MANIFEST_ERROR, "with split, they must have 'begin' and 'end' once each");
  }
  if (count(Form::Allocator) != 0)
    fail(OPL_MANIFEST_ERROR, "a split's threads cannot use 'allocator'; declare scratch");
}

void find_same_strides(Step& step, const Op& op) {
  SlotSet read;
  for (const Param& param : step.params) read |= slots_read(param.expression, op.slots);
  for (int i = 0; i < std::ssize(op.slots); ++i) {
    if (read[i] && op.slots[i].kind == Slot::Kind::Same) step.same_strides.push_back(i);
  }
}

// The slots on which a call's plan depends: all that is read, but by params that are only numbers.
SlotSet planned_slots(const Op& op) {
  SlotSet planned;
  const auto add = [&](const Expression& expression) { planned |= slots_read(expression, op.slots); };
  const auto add_all = [&](const std::vector<Expression>& list) { std::for_each(list.begin(), list.end(), add); };
  SlotSet strides;
  for (size_t i = 0; i < op.slots.size(); ++i) {
    strides[i] = op.slots[i].is_stride();
    if (op.slots[i].kind == Slot::Kind::Constant) add(op.slots[i].definition);
  }
  add_all(op.require);
  for (const Argument& argument : op.arguments) {
    add_all(argument.dimensions);
    add(argument.least);
    add(argument.most);
  }
  for (const Impl& impl : op.impls) {
    add(impl.when);
    for (const Step& step : impl.steps) {
      for (const Expression* expression : {&step.when, &step.shared, &step.split}) add(*expression);
      add_all(step.grid);
      add_all(step.block);
      for (const LaunchKey& key : step.launch) add_all(key.values);
      // Whether a param tells the kernel a stride may depend on the rest of it.
      for (const Param& param : step.params) {
        if (param.form != Form::Number || (slots_read(param.expression, op.slots) & strides).any())
          add(param.expression);
      }
    }
  }
  return planned;
}

}  // namespace

void parse_params(const Json& list, Step& step, Scope& scope) {
  if (!list.is_array()) fail(OPL_MANIFEST_ERROR, "expected a list, not ", list.type_name());
  for (const Json& value : list) {
    if (value.is_array()) {
      parse_list(value, step, scope);
    } else {
      step.params.push_back(parse_param(value, step, scope));
    }
    if (step.params.size() > kMostParams) fail(OPL_MANIFEST_ERROR, "more than the limit of ", kMostParams);
  }
  if (step.split) check_split(step);
  find_same_strides(step, scope.op());
}

void mark_integers_in_params(Op& op) {
  const SlotSet planned = planned_slots(op);
  SlotSet varying;
  for (int i = 0; i < op.passed_count; ++i) {
    Argument& argument = op.arguments[i];
    if (argument.form != Argument::Form::Integer || planned[argument.slot]) continue;
    argument.only_in_params = true;
    op.integers_in_params.push_back(i);
    varying.set(argument.slot);
  }
  for (Impl& impl : op.impls) {
    for (Step& step : impl.steps) {
      for (Param& param : step.params) {
        const SlotSet read = slots_read(param.expression, op.slots);
        param.varies = (read & varying).any();
        for (int i = 0; param.varies && i < std::ssize(op.slots); ++i) {
          if (read[i] && !varying[i] && op.slots[i].kind != Slot::Kind::Let) param.fixed_slots.push_back(i);
        }
      }
    }
  }
}

}  // namespace opl
