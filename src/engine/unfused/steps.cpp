#include "engine/unfused/steps.hpp"

#include <algorithm>
#include <utility>

#include "embedded/engine.hpp"
#include "support/fail.hpp"

namespace kiln::engine {
namespace {

namespace native {
using real = double;
using held = double;
#define STEP void
#define FOR_EACH(i) for (long i = 0; i < count; ++i)  // NOLINT(bugprone-macro-parentheses)
#include "engine/kernels/steps.okl"
#undef STEP
#undef FOR_EACH
}  // namespace native

template <class Parameter>
Parameter converted(const StepArgument& argument) {
  if constexpr (std::is_pointer_v<Parameter>) {
    return static_cast<Parameter>(argument.memory.address());
  } else {
    return argument.number;
  }
}

template <class... Parameters>
void call(void (*step)(long, Parameters...), long count, const StepArgument* arguments) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    step(count, converted<Parameters>(arguments[I])...);
  }
  (std::index_sequence_for<Parameters...>{});
}

struct Entry {
  std::string_view name;
  void (*run_natively)(long count, const StepArgument* arguments);
};

#define KILN_STEP(name)                                                                \
  Entry {                                                                              \
#name, [](long count, const StepArgument* all) { call(native::name, count, all); } \
  }
constexpr std::array<Entry, step_count> entries{
    KILN_STEP(gather_indexed), KILN_STEP(scatter_indexed), KILN_STEP(move_local),
    KILN_STEP(orient),         KILN_STEP(contract),        KILN_STEP(repeat),
    KILN_STEP(tabulate),       KILN_STEP(evaluate_points), KILN_STEP(integrate_points),
    KILN_STEP(place_entries)};
#undef KILN_STEP

}  // namespace

Kernel Steps::build(const Source& source, std::string_view name, Defines defines) {
  if (!has_compiler_) return {};
  defines.insert({{"real", to_string(type_of(precision_))}, {"held", to_string(type_of(held_))}});
  try {
    return device_.build(source, name, {.defines = std::move(defines)});
  } catch (const Error& error) {
    const bool is_double = precision_ == Precision::fp64 && held_ == Precision::fp64;
    if (error.kind() != ErrorKind::unavailable || device_.info().has_separate_memory ||
        !is_double) {
      throw;
    }
  }
  has_compiler_ = false;
  return {};
}

void Steps::contract(const Contraction& sizes, std::size_t count, const Memory& matrix, bool add,
                     const Memory& from, const Memory& to) {
  constexpr std::size_t least_products = std::size_t{1} << 19;
  constexpr std::size_t most_entries = 1024;
  const std::size_t size = std::size_t{1} * sizes.inputs * sizes.outputs;
  auto& [kernel, products] = contractions_[sizes];
  products += count * size;
  if (size <= most_entries && (count * size >= least_products || products >= 8 * least_products)) {
    if (!kernel) {
      kernel = build(Source("kiln/contract.okl", embedded::contract_okl), "contract",
                     {{"INPUTS", sizes.inputs},
                      {"OUTPUTS", sizes.outputs},
                      {"INNER", static_cast<int>(sizes.inner)},
                      {"OUTPUT_STRIDE", sizes.output_stride},
                      {"INPUT_STRIDE", sizes.input_stride}});
    }
    if (kernel) return kernel(count, matrix, add ? 1 : 0, from, to);
  }
  run(Step::contract, count,
      {sizes.inputs, sizes.outputs, sizes.inner, matrix, sizes.output_stride, sizes.input_stride,
       add, from, to});
}

void Steps::run(Step step, std::size_t count, std::initializer_list<StepArgument> arguments) {
  if (count == 0) return;
  const Entry& entry = entries[static_cast<int>(step)];
  Kernel& kernel = kernels_[static_cast<int>(step)];
  if (!kernel) kernel = build(Source("kiln/steps.okl", embedded::steps_okl), entry.name, {});
  if (!kernel) {
    device_.finish();
    return entry.run_natively(static_cast<long>(count), arguments.begin());
  }
  std::vector<Argument> list{Argument(count)};
  for (const StepArgument& argument : arguments) {
    list.push_back(argument.is_memory ? Argument(argument.memory) : Argument(argument.number));
  }
  kernel.launch(list);
}

Memory Steps::upload(const std::vector<double>& values) const {
  return upload_reals(device_, values, precision_);
}

Memory Steps::slice(const Memory& values, std::size_t first, std::size_t count) const {
  return slice_reals(values, first, count, precision_);
}

Memory Steps::reserve(Memory& scratch, std::size_t count) const {
  if (scratch.size_bytes() < count * bytes_of(precision_)) {
    scratch = allocate_reals(device_, count, precision_);
  }
  return slice(scratch, 0, count);
}

void Steps::set_to_one(const Memory& values) {
  if (one_.empty()) one_ = upload({1.0});
  run(Step::repeat, values.size_bytes() / bytes_of(precision_), {1, one_, 0, values});
}

Precision precision_of(std::string_view what, const Memory& vector) {
  if (vector.element_type() == ElementType::float32) return Precision::fp32;
  require(vector.empty() || vector.element_type() == ElementType::float64,
          "{} must hold double or float, but holds {}", what, to_string(vector.element_type()));
  return Precision::fp64;
}

Buffer<std::int32_t> slot_owners(const RestrictionState& lists) {
  std::vector<std::int32_t> owners;
  for (std::int32_t e = 0; e < lists.elements; ++e) owners.resize(lists.first_slot(e + 1), e);
  return lists.device.upload(owners);
}

}  // namespace kiln::engine
