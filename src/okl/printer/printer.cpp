#include "okl/printer/printer.hpp"

#include <algorithm>

#include "okl/tree/builder.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

std::string quoted(std::string_view file) {
  std::string text = "\"";
  for (const char c : file) {
    if (c == '"' || c == '\\') text += '\\';
    text += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  }
  return text + '"';
}

}  // namespace

std::string print(Program& program, const std::vector<Function*>& functions, const Dialect& dialect,
                  const TranslateOptions& options) {
  return Printer(program, dialect, options).print(functions);
}

std::string entry_name(const Function& function) {
  std::string name = function.role == FunctionRole::kernel ? "kiln_entry_" : "";
  for (const char c : function.name) {
    const auto byte = static_cast<unsigned char>(c);
    name += byte < 128 ? std::string(1, c) : fmt::format("x{:x}", byte);
  }
  return name;
}

std::string Printer::print(const std::vector<Function*>& functions) {
  // Names at file scope come first, so that no local name hides one.
  for (const Function* each : functions) {
    for_each_expression(each->body, [&](const Expr& expr) {
      if (expr.is(ExprKind::external) || expr.is(ExprKind::external_call)) {
        visible_.emplace(expr.text);
      }
    });
  }
  for (const Record& record : program_.nodes.records) {
    name_at_file_scope(&record, record.name.empty() ? "record" : record.name);
  }
  for (const Variable* variable : program_.globals) name_at_file_scope(variable, variable->name);
  for (const Function* each : functions) {
    if (each->role == FunctionRole::helper) name_at_file_scope(each, each->name);
  }

  for (const Function* each : functions) function(*each);
  const std::string tables = globals();
  const std::string structs = records();
  std::string file(dialect_.preamble);
  if (!vector_definitions_.empty()) file += dialect_.vector_support;
  for (const std::string& definition : vector_definitions_) file += definition;
  for (const std::string_view definition : support_) file += definition;
  return file + structs + tables + text_;
}

void Printer::function(const Function& function) {
  function_ = &function;
  const bool is_entry = function.role == FunctionRole::kernel && !dialect_.is_okl;
  const bool is_device = function.role == FunctionRole::device;
  const bool has_launcher = is_device && !dialect_.launcher.empty();
  int position = 0;
  std::string parameters;
  for (const Variable* parameter : function.parameters) {
    if (is_entry) break;
    if (!parameters.empty()) parameters += ", ";
    parameters += declarator(parameter->type, declare_name(*parameter));
    if (is_device) parameters += fill(dialect_.parameter_attribute, {std::to_string(position++)});
  }
  if (is_device && !dialect_.last_parameters.empty()) {
    parameters.append(parameters.empty() ? "" : ", ").append(dialect_.last_parameters);
  }
  if (is_entry) parameters = "void* const* kiln_arguments, int kiln_threads";
  const std::string name = function.role == FunctionRole::helper ? names_.at(&function)
                           : dialect_.is_okl                     ? std::string(function.name)
                                                                 : entry_name(function);
  line("");
  line(fmt::format(
           "{}{} {{", function_prefix(function),
           declarator(function.result,
                      fmt::format("{}{}({})", name, has_launcher ? "_body" : "", parameters))),
       function.place);
  ++indent_;
  if (is_entry) unpack_arguments(function);
  if (function.dynamic_shared_bytes > 0 && !dialect_.is_okl) {
    line(fill(dialect_.dynamic_shared, {std::to_string(function.dynamic_shared_bytes)}));
  }
  --indent_;
  block(function.body);
  line("}");
  if (has_launcher) launcher(function);
  close_scope(0);
}

std::string Printer::sub_group_attribute(const Function& device) {
  const int lanes = device.hints.sub_group_size;
  return lanes == 0 ? "" : fill(dialect_.sub_group_size, {std::to_string(lanes)});
}

void Printer::launcher(const Function& device) {
  Builder build(program_, device.place);
  std::string parameters;
  Texts names;
  for (const Variable* parameter : device.parameters) {
    const Type* type = build.value_type(parameter->type);
    std::string& name = names.emplace_back(fmt::format("kiln_{}", names.size()));
    if (dialect_.opaque_value.empty()) {
      if (!type->is_pointer()) type = build.reference_to(build.with_const(type));
      parameters += ", " + declarator(type, name);
      continue;
    }
    if (!parameters.empty()) parameters += ", ";
    const std::string spelling = declarator(type, "");
    if (type->is_pointer()) {
      parameters += "void* " + name;
      name = fmt::format("({}){}", spelling, name);
    } else if (type->is_scalar() && size_of(type) > 1) {
      parameters += declarator(type, name);
    } else {
      parameters += fmt::format("{} {}", fill(dialect_.opaque_value, {spelling}), name);
      name = fmt::format("__builtin_bit_cast({}, {})", spelling, name);
    }
  }
  line(fill(dialect_.launcher,
            {entry_name(device), parameters, fill("$*", names), sub_group_attribute(device)}));
}

std::string Printer::function_prefix(const Function& function) {
  if (function.role == FunctionRole::helper) {
    return std::string(function.is_inline ? dialect_.inline_helper : dialect_.helper);
  }
  if (function.role == FunctionRole::kernel) return dialect_.is_okl ? "@kernel " : "extern \"C\" ";
  std::string prefix(dialect_.device_function);
  if (dialect_.launcher.empty()) prefix += sub_group_attribute(function);
  const auto [x, y, z] = function.has_one_thread ? std::array{1, 1, 1} : function.hints.max_size;
  if (x == 0) return prefix;
  const std::string threads = std::to_string(std::int64_t{x} * y * z);
  if (function.hints.min_groups > 0 && !dialect_.launch_bounds_min.empty()) {
    return prefix +
           fill(dialect_.launch_bounds_min, {threads, std::to_string(function.hints.min_groups)});
  }
  return prefix + fill(dialect_.launch_bounds,
                       {threads, std::to_string(x), std::to_string(y), std::to_string(z)});
}

void Printer::unpack_arguments(const Function& kernel) {
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Variable& parameter = *kernel.parameters[i];
    const Type* type = Builder(program_, parameter.place).value_type(parameter.type);
    const std::string name = declare_name(parameter);
    line(declarator(type, name) + ";");
    line(fmt::format("__builtin_memcpy((void*)&{0}, kiln_arguments[{1}], sizeof {0});", name, i));
  }
}

/// The file-scope variables that are used, in their own order. One may use earlier ones.
std::string Printer::globals() {
  const auto is_used = [&](const Variable* variable) {
    return std::find(globals_.begin(), globals_.end(), variable) != globals_.end();
  };
  std::string text;
  std::size_t constant_bytes = 0;
  for (auto each = program_.globals.rbegin(); each != program_.globals.rend(); ++each) {
    const Variable& variable = **each;
    if (!is_used(&variable)) continue;
    const Type* type = variable.type;
    const bool is_constant =
        innermost(type)->is_const && constant_bytes + size_of(type) <= dialect_.constant_limit;
    if (is_constant) constant_bytes += round_up(size_of(type), 16);
    // A float fits into the instruction that uses it, and is better folded.
    const Type* entry = innermost(type);
    const bool holds_floats = entry->is_scalar() && entry->scalar == ScalarKind::float32;
    if (is_constant && dialect_.constant_drops_const && !holds_floats) {
      type = Builder(program_, variable.place).with_const(type, false);
    }
    const std::string value = variable.value != nullptr ? " = " + initializer(variable.value) : "";
    // Some dialects' prefix starts with a line of its own.
    const std::string_view prefix = is_constant ? dialect_.constant : dialect_.global;
    const std::size_t own_line = prefix.rfind('\n') + 1;
    text.insert(0, fmt::format("{}{}{}{}{};\n{}", prefix.substr(0, own_line), alignment(variable),
                               prefix.substr(own_line), declarator(type, name_of(variable)), value,
                               dialect_.after_global));
  }
  return text;
}

std::string Printer::records() {
  // The list grows as members' types are printed.
  std::unordered_map<const Record*, std::string> definitions;
  std::string text;
  while (definitions.size() < records_.size()) {
    const Record& record = *records_[definitions.size()];
    const std::string_view keyword = record.is_union ? "union" : "struct";
    const std::string& name = names_.at(&record);
    text += fmt::format("typedef {0} {1} {1};\n", keyword, name);
    std::string definition = fmt::format("{} {} {{\n", keyword, name);
    for (const Field& field : record.fields) {
      const bool is_special =
          field.alignment != alignment_of(field.type) || innermost(field.type)->is_vector();
      definition += fmt::format(
          "  {}{};\n", is_special ? fill(dialect_.aligned, {std::to_string(field.alignment)}) : "",
          declarator(field.type, safe_name(field.name)));
    }
    definitions[&record] = definition + "};\n";
  }
  for (const Record* record : program_.records) {
    if (const auto found = definitions.find(record); found != definitions.end())
      text += found->second;
  }
  return text;
}

void Printer::line(std::string_view text, Place place) {
  if (place && options_.line_directives && !dialect_.is_okl) {
    const Location where = program_.sources->locate(place);
    if (where.line != 0 && (where.line != next_line_.line || where.file != next_line_.file)) {
      text_ += where.file == next_line_.file
                   ? fmt::format("#line {}\n", where.line)
                   : fmt::format("#line {} {}\n", where.line, quoted(where.file));
      next_line_ = where;
    }
  }
  if (!text.empty()) text_.append(2 * static_cast<std::size_t>(std::min(indent_, 40)), ' ');
  text_.append(text).push_back('\n');
  ++next_line_.line;
}

}  // namespace kiln::okl
