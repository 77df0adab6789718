#include "okl/translate.hpp"

#include <algorithm>

#include "okl/launch_plan.hpp"
#include "okl/parser/parser.hpp"
#include "okl/passes/passes.hpp"
#include "okl/printer/printer.hpp"
#include "okl/tree/walk.hpp"
#include "support/fail.hpp"

namespace kiln::okl {
namespace {

/// `cpu` takes in `one_thread`: the device functions that `map_to_one_thread` made.
enum class Target : std::uint8_t { any, cpu, gpu, one_thread };
enum class Scope : std::uint8_t { every_function, kernels, device_functions };

struct Pass {
  std::string_view name;
  void (*run)(const PassContext&, Function&);
  Scope scope;
  Target target = Target::any;
  bool is_optional = false;  ///< Whether it only makes the code faster.
};

using enum Scope;

/// These run on every kernel of the file, so that each is checked.
constexpr std::array checking_passes{
    Pass{"check-function", check_function, every_function},
    Pass{"mark-immutable", mark_immutable, every_function},
    Pass{"expand-collapse", expand_collapse, every_function},
    Pass{"expand-tiles", expand_tiles, every_function},
    Pass{"inline-parallel-helpers", inline_parallel_helpers, every_function},
    Pass{"mark-immutable", mark_immutable, kernels},
    Pass{"check-kernel", check_kernel, kernels},
};

constexpr std::array lowering_passes{
    Pass{"normalize-loops", normalize_loops, kernels},
    Pass{"assign-axes", assign_axes, kernels},
    Pass{"localize-variables", localize_variables, kernels},
    Pass{"lower-atomics", lower_atomics, every_function},
    Pass{"lower-hints", lower_hints, every_function},
    Pass{"isolate-collectives", isolate_collectives, kernels},
    Pass{"lower-copies", lower_copies, kernels},
    Pass{"split-at-barriers", split_at_barriers, kernels},
    Pass{"emulate-collectives", emulate_collectives, kernels},
    Pass{"isolate-writes", isolate_writes, kernels, Target::gpu},
    Pass{"insert-barriers", insert_barriers, kernels, Target::gpu},
    Pass{"split-at-barriers", split_at_barriers, kernels, Target::gpu},
    Pass{"extract-launches", extract_launches, kernels},
    Pass{"place-shared", place_shared, device_functions, Target::gpu},
    Pass{"relax-restrict", relax_restrict, device_functions, Target::gpu},
    Pass{"propagate-exclusives", propagate_exclusives, device_functions, Target::cpu, true},
    Pass{"fuse-inner-loops", fuse_inner_loops, device_functions, Target::cpu, true},
    Pass{"transpose-reads", transpose_reads, device_functions, Target::cpu, true},
    Pass{"expand-exclusives", expand_exclusives, device_functions, Target::cpu},
    Pass{"hoist-invariants", hoist_invariants, device_functions, Target::cpu, true},
    Pass{"drop-guards", drop_guards, device_functions, Target::cpu, true},
    Pass{"interchange-loops", interchange_loops, device_functions, Target::cpu, true},
    Pass{"drop-guards", drop_guards, device_functions, Target::cpu, true},
    Pass{"vectorize-lanes", vectorize_lanes, device_functions, Target::cpu, true},
    Pass{"place-on-stack", place_on_stack, device_functions, Target::one_thread},
};

/// Optimisations that are choices within a pass that must run.
constexpr std::array<std::string_view, 3> optional_parts{"spread-outer-loops", "lane-arrays",
                                                         "unroll-hints"};

bool is_wanted(const Pass& pass, const PassContext& context, const Function& function) {
  const FunctionRole role = pass.scope == kernels ? FunctionRole::kernel : FunctionRole::device;
  if (pass.scope != every_function && function.role != role) return false;
  if (pass.is_optional && !context.is_enabled(pass.name)) return false;
  if (pass.target == Target::any || function.has_one_thread) return true;
  if (pass.run == isolate_writes && context.dialect.has_separate_memory) return true;
  return pass.target == (context.dialect.is_gpu ? Target::gpu : Target::cpu);
}

void check_pass_names(const std::vector<std::string>& names) {
  const std::vector<std::string_view> known = optional_passes();
  for (const std::string& name : names) {
    if (name == "all" || std::find(known.begin(), known.end(), name) != known.end()) continue;
    std::string list = "all";
    for (const std::string_view each : known) list.append(", ").append(each);
    fail(ErrorKind::invalid_argument, "no pass called '{}' can be left out; these can: {}", name,
         list);
  }
}

void dump(const PassContext& context, std::string_view stage, const std::vector<Function*>& roots) {
  if (!context.options.dump) return;
  context.options.dump(stage, print(context.program, call_order(context.program, roots),
                                    okl_dialect(), context.options));
}

void run_passes(const PassContext& context, std::span<const Pass> passes,
                const std::vector<Function*>& roots) {
  std::vector<Function*> functions = call_order(context.program, roots);
  for (const Pass& pass : passes) {
    const std::size_t known = context.program.functions.size();
    bool has_run = false;
    for (Function* function : functions) {
      if (!is_wanted(pass, context, *function)) continue;
      pass.run(context, *function);
      has_run = true;
    }
    if (context.program.functions.size() != known) functions = call_order(context.program, roots);
    if (has_run && !pass.name.starts_with("check") && !pass.name.starts_with("mark")) {
      dump(context, pass.name, roots);
    }
  }
}

std::vector<Function*> find_kernels(const Program& program, const Preprocessed& input) {
  std::vector<Function*> found;
  std::unordered_set<std::string_view> names;
  for (Function* function : program.functions) {
    if (function->role != FunctionRole::kernel || !function->is_defined) continue;
    if (!names.insert(function->name).second) {
      program.fail(function->place, "there is already a kernel called '{}'", function->name);
    }
    for (Variable* parameter : function->parameters) {
      if (!parameter->type->is(TypeKind::reference)) continue;
      if (!parameter->type->element->is_const || !is_complete(parameter->type->element)) {
        program.fail(parameter->place, "a kernel cannot write through a reference; pass a pointer");
      }
      parameter->type = parameter->type->element;
    }
    found.push_back(function);
  }
  if (found.empty()) program.fail(input.tokens.back().place, "the source has no @kernel");
  return found;
}

Parameter describe(const Program& program, const Variable& variable) {
  const bool is_pointer = variable.type->is_pointer();
  const Type* element = is_pointer ? innermost(variable.type->element) : variable.type;
  return {.name = std::string(variable.name),
          .type = to_string(variable.type),
          .place = program.sources->name(variable.place),
          .is_pointer = is_pointer,
          .is_const = element->is_const,
          .scalar = element->scalar,
          .lanes = element->stored_lanes(),
          .size = size_of(element),
          .alignment = alignment_of(element)};
}

KernelInfo describe(const std::shared_ptr<Program>& program, Function& kernel, const Dialect* gpu) {
  KernelInfo info{.name = std::string(kernel.name), .place = program->sources->name(kernel.place)};
  for (const Variable* parameter : kernel.parameters) {
    info.parameters.push_back(describe(*program, *parameter));
  }
  if (gpu == nullptr) {
    info.entries.push_back({.name = entry_name(kernel)});
    return info;
  }
  std::vector<Function*> devices;
  for_each_statement(kernel.body, [&](const Stmt& statement) {
    if (statement.site == nullptr) return;
    const Function& device = *devices.emplace_back(statement.site->function);
    const auto [x, y, z] = device.hints.max_size;
    Entry& entry =
        info.entries.emplace_back(Entry{.name = entry_name(device),
                                        .shared_bytes = device.shared_bytes,
                                        .dynamic_shared_bytes = device.dynamic_shared_bytes,
                                        .max_group_size = std::size_t{1} * x * y * z,
                                        .sub_group_size = device.hints.sub_group_size,
                                        .has_one_thread = device.has_one_thread});
    if (device.room_for_threads != 0) entry.max_group_size = device.room_for_threads;
    for (std::size_t i = kernel.parameters.size(); i < device.parameters.size(); ++i) {
      entry.extra.push_back(describe(*program, *device.parameters[i]));
    }
  });
  info.plan = make_launch_plan(*program, kernel, devices, gpu->max_axis_threads);
  return info;
}

/// Stops where a GPU's parallel loops would become launches.
Translation lower_for_interpreter(const PassContext& context,
                                  const std::shared_ptr<Program>& program,
                                  const std::vector<Function*>& roots) {
  const auto* stop = std::ranges::find(lowering_passes, "extract-launches", &Pass::name);
  run_passes(context, {lowering_passes.data(), stop}, roots);
  Translation result;
  for (Function* kernel : roots) {
    mark_sizing_loops(context, *kernel);
    KernelInfo& info = result.kernels.emplace_back(describe(program, *kernel, nullptr));
    info.function = kernel;
    info.tree = program;
  }
  return result;
}

}  // namespace

bool PassContext::is_enabled(std::string_view pass) const {
  // An offloaded nest is collapsed as it was written, not scheduled for the host's processor.
  if (dialect.has_separate_memory && pass != "lane-arrays") return false;
  return std::none_of(options.disabled_passes.begin(), options.disabled_passes.end(),
                      [&](const std::string& name) { return name == pass || name == "all"; });
}

std::vector<std::string_view> optional_passes() {
  std::vector<std::string_view> names(optional_parts.begin(), optional_parts.end());
  for (const Pass& pass : lowering_passes) {
    if (pass.is_optional && std::find(names.begin(), names.end(), pass.name) == names.end()) {
      names.push_back(pass.name);
    }
  }
  return names;
}

Translation translate(const Preprocessed& input, const Dialect& dialect,
                      const TranslateOptions& options) {
  const auto program = std::make_shared<Program>();
  const PassContext context{*program, dialect, options};
  check_pass_names(options.disabled_passes);
  parse(input, *program);
  std::vector<Function*> roots = find_kernels(*program, input);
  dump(context, "parse", roots);
  run_passes(context, checking_passes, roots);

  if (!options.only_kernel.empty()) {
    std::string names;
    for (const Function* kernel : roots)
      names.append(names.empty() ? "" : ", ").append(kernel->name);
    std::erase_if(roots, [&](const Function* each) { return each->name != options.only_kernel; });
    require(!roots.empty(), "there is no kernel '{}'; the source has: {}", options.only_kernel,
            names);
  }
  if (dialect.is_interpreted) return lower_for_interpreter(context, program, roots);
  run_passes(context, lowering_passes, roots);

  Translation result;
  std::vector<Function*> printed;
  for (Function* kernel : roots) {
    result.kernels.push_back(describe(program, *kernel, dialect.is_gpu ? &dialect : nullptr));
    if (!dialect.is_gpu) printed.push_back(kernel);
    for_each_statement(kernel->body, [&](const Stmt& statement) {
      if (dialect.is_gpu && statement.site != nullptr) printed.push_back(statement.site->function);
    });
  }
  printed = call_order(*program, printed);
  if (dialect.finish != nullptr) dialect.finish(*program, printed);
  result.source = print(*program, printed, dialect, options);
  result.explanations = std::move(program->explanations);
  return result;
}

}  // namespace kiln::okl
