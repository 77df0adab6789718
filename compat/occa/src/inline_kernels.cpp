#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "occa/for_loop.hpp"
#include "state.hpp"

namespace occa {

using namespace detail;

namespace {

constexpr int map_tile_size = 256;

std::string join(const strVector& parts) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : ", ") + part;
  return text;
}

/// `leading`, and then the variables of the scope as parameters or as arguments.
std::string parameter_list(strVector leading, const scope& variables) {
  for (const scopeKernelArg& variable : variables.args)
    leading.push_back(variable.getDeclaration());
  return join(leading);
}

std::string argument_list(strVector leading, const scope& variables) {
  for (const scopeKernelArg& variable : variables.args) leading.push_back(variable.name);
  return join(leading);
}

/// Launches the kernel that has `body` and takes the scope's variables.
void run_inline(const std::string& name, const std::string& helpers, const std::string& body,
                const scope& variables) {
  const device target = variables.getDevice();
  auto& state = state_of<DeviceState>(target);
  const std::string text = fmt::format("{}@kernel void {}({}) {{\n{}\n}}\n", helpers, name,
                                       parameter_list({}, variables), body);
  std::vector<kiln::Argument> arguments;
  for (const scopeKernelArg& variable : variables.args)
    arguments.push_back(Access::argument(variable.value, true));
  adapted([&] {
    std::unique_lock lock(state.mutex);
    kiln::Kernel& known = state.inline_kernels[text + variables.props.dump(0)];
    if (!known)
      known =
          build(state, {"<inline kernel>", text}, name, target.kernelProperties(variables.props));
    lock.unlock();
    known.launch(arguments);
  });
}

/// The definition of `occa_function`, which takes the scope's variables after its own parameters.
std::string helper_text(const baseFunction& function, const scope& variables) {
  return fmt::format("inline {} occa_function({}) {}\n", function.returnType.name(),
                     parameter_list(function.parameters, variables), function.body);
}

int checked_int(dim_t value) {
  if (value < INT_MIN || value > INT_MAX)
    throw exception(fmt::format("the loop index {} does not fit in an int", value));
  return static_cast<int>(value);
}

/// The heads of a nest of loops, and the declaration of the index that they make up.
struct Nest {
  std::string heads;
  std::string index;
};

Nest make_nest(const std::string& name, const std::vector<iteration>& loops,
               const strVector& attributes, scope& variables) {
  if (loops.size() > 3) throw exception("a forLoop has at most three levels of each kind");
  Nest nest{.index = fmt::format("int{} {};\n",
                                 loops.size() > 1 ? std::to_string(loops.size()) : "", name)};
  for (std::size_t level = 0; level < loops.size(); ++level) {
    const iteration& loop = loops[level];
    const std::string counter = fmt::format("{}_{}", name, level);
    checked_int(loop.indices.end);
    variables.add(counter + "_count", checked_int(static_cast<dim_t>(loop.indices.length())));
    variables.add(counter + "_start", checked_int(loop.indices.start));
    std::string value =
        fmt::format("{0}_start + {0} * ({1})", counter, checked_int(loop.indices.step));
    if (loop.lookup.isInitialized()) {
      variables.add(counter + "_lookup", loop.lookup);
      value = fmt::format("{}_lookup[{}]", counter, value);
    }
    nest.heads +=
        fmt::format("for (int {0} = 0; {0} < {0}_count; ++{0}; {1})\n", counter, attributes[level]);
    nest.index += fmt::format("{}{} = {};\n", name,
                              loops.size() > 1 ? std::string{'.', "xyz"[level]} : "", value);
  }
  return nest;
}

std::string tile_attribute(int size) { return fmt::format("@tile({}, @outer, @inner)", size); }

/// A loop of `occa_index` over the entries of `values`, without its body.
std::string loop_over(const memory& values, scope& variables) {
  variables.add("occa_values", values);
  variables.add("occa_count", checked_int(static_cast<dim_t>(values.length())));
  return fmt::format("for (int occa_index = 0; occa_index < occa_count; ++occa_index; {})\n",
                     tile_attribute(map_tile_size));
}

/// The index of the first of `wanted`, from `at` on, that is in no bracket or quotes.
std::size_t find_outside_brackets(const std::string& text, std::size_t at,
                                  std::string_view wanted) {
  for (int depth = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (depth == 0 && wanted.find(c) != std::string_view::npos) return at;
    if (c == '(' || c == '[' || c == '{') ++depth;
    if (c == ')' || c == ']' || c == '}') --depth;
    if (c != '"' && c != '\'') continue;
    for (++at; at < text.size() && text[at] != c; ++at) at += text[at] == '\\' ? 1 : 0;
  }
  return std::string::npos;
}

}  // namespace

std::string scopeKernelArg::getDeclaration() const {
  std::string type = dtype == dtype::byte ? "unsigned char" : dtype.name();
  if (isPointer && dtype == dtype::none) type = "void";
  if (type.empty() || type == "none")
    throw exception(fmt::format("the scope's variable '{}' has a type with no name", name));
  return fmt::format("{}{}{} {}", isConst ? "const " : "", type, isPointer ? "*" : "", name);
}

void scope::add(const scopeKernelArg& variable) {
  const auto same = std::find_if(args.begin(), args.end(),
                                 [&](const auto& other) { return other.name == variable.name; });
  if (same == args.end()) {
    args.push_back(variable);
  } else {
    *same = variable;
  }
}

scope& scope::operator+=(const scope& other) {
  props += other.props;
  if (!device.isInitialized()) device = other.device;
  for (const scopeKernelArg& variable : other.args) add(variable);
  return *this;
}

device scope::getDevice() const {
  for (const scopeKernelArg& variable : args) {
    if (variable.device.isInitialized()) return variable.device;
  }
  return device.isInitialized() ? device : occa::getDevice();
}

void kernelBuilder::run(const scope& variables) const {
  const bool in_brackets = source_.starts_with('(') && source_.ends_with(')');
  run_inline(name_, "", in_brackets ? source_.substr(1, source_.size() - 2) : source_, variables);
}

baseFunction::baseFunction(occa::scope variables, const std::string& lambda_text, dtype_t result)
    : scope(std::move(variables)), returnType(std::move(result)) {
  std::string text = lambda_text;
  if (!text.starts_with('[')) text.erase(0, find_outside_brackets(text, 0, ",") + 1);  // The scope.
  for (std::size_t at = 0; (at = text.find("occa::", at)) != std::string::npos;) text.erase(at, 6);
  std::size_t at = find_outside_brackets(text, 0, "({");
  const std::size_t open = find_outside_brackets(text, 0, "{");
  if (open == std::string::npos)
    throw exception("OCCA_FUNCTION needs a lambda written in place, but got: " + lambda_text);
  while (at < open && text[at] != ')') {
    const std::size_t end = find_outside_brackets(text, at + 1, ",)");
    if (text.find_first_not_of(' ', at + 1) < end)
      parameters.push_back(text.substr(at + 1, end - at - 1));
    at = end;
  }
  body = text.substr(open);
}

baseFunction::operator json() const {
  if (!scope.args.empty())
    throw exception("a function given as a build property cannot have variables in its scope");
  return {{"returns", returnType.name()},
          {"definition", fmt::format("({}) {}", join(parameters), body)}};
}

void detail::map(const baseFunction& function, const memory& input, const memory& output) {
  if (input.length() == 0) return;
  strVector arguments{"occa_values[occa_index]", "occa_index", "occa_values"};
  arguments.resize(std::min(arguments.size(), function.parameters.size()));
  scope variables = function.scope;
  std::string body = loop_over(input, variables);
  if (output.isInitialized()) {
    variables.add("occa_results", output);
    body += "occa_results[occa_index] = ";
  }
  body += fmt::format("occa_function({});", argument_list(arguments, function.scope));
  run_inline("occa_map", helper_text(function, function.scope), body, variables);
}

void detail::fill(const memory& target, const scopeKernelArg& value) {
  if (target.length() == 0) return;
  scope variables{value};
  const std::string body =
      loop_over(target, variables) + "occa_values[occa_index] = " + value.name + ';';
  run_inline("occa_fill", "", body, variables);
}

udim_t range::length() const {
  if (step == 0) throw exception("a range cannot have the step 0");
  const dim_t distance = step > 0 ? end - start : start - end;
  return distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0;
}

array<int> range::toArray() const {
  std::vector<int> values(length());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = checked_int(start + static_cast<dim_t>(i) * step);
  array<int> result(static_cast<dim_t>(values.size()));
  result.copyFrom(values.data());
  return result;
}

forLoop forLoop::tiled(const std::vector<tileIteration>& loops) const {
  forLoop nest(device);
  for (const tileIteration& level : loops) {
    nest.outer_.push_back(level.loop);
    nest.tile_sizes_.push_back(level.size);
  }
  return nest;
}

void forLoop::run(const scope& variables, const baseFunction& body) const {
  const std::size_t indices = inner_.empty() ? 1 : 2;
  if (outer_.empty()) throw exception("a forLoop needs outer() or tile() before run()");
  if (body.parameters.size() != indices) {
    throw exception(fmt::format("the forLoop's function must take {} indices, but takes {}",
                                indices, body.parameters.size()));
  }
  const scope captured = scope(device) + variables + body.scope;
  scope all = captured;
  strVector attributes(outer_.size(), "@outer");
  std::transform(tile_sizes_.begin(), tile_sizes_.end(), attributes.begin(), tile_attribute);
  const Nest outer = make_nest("occa_outer", outer_, attributes, all);
  if (inner_.empty() &&
      tile_sizes_.empty()) {  // The body holds @inner loops, so it cannot be a call.
    const std::string text = fmt::format("{}{{\n{}{} = occa_outer;\n{}\n}}", outer.heads,
                                         outer.index, body.parameters[0], body.body);
    return run_inline("occa_loop", "", text, all);
  }
  const Nest inner = inner_.empty()
                         ? Nest()
                         : make_nest("occa_inner", inner_, strVector(inner_.size(), "@inner"), all);
  strVector arguments{"occa_outer", "occa_inner"};
  arguments.resize(indices);
  const std::string text =
      fmt::format("{}{}{{\n{}{}occa_function({});\n}}", outer.heads, inner.heads, outer.index,
                  inner.index, argument_list(arguments, captured));
  run_inline("occa_loop", helper_text(body, captured), text, all);
}

}  // namespace occa
