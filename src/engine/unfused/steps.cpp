#include "engine/unfused/steps.hpp"

#include "embedded/engine.hpp"
#include "support/fail.hpp"

namespace kiln::engine {
namespace {

constexpr std::array<std::string_view, step_count> step_names{
    "gather_indexed", "scatter_indexed", "move_local",      "orient",           "contract",
    "repeat",         "tabulate",        "evaluate_points", "integrate_points", "place_entries"};

}  // namespace

void Steps::run(Step step, std::size_t count, std::initializer_list<StepArgument> arguments) {
  if (count == 0) return;
  Kernel& kernel = kernels_[static_cast<int>(step)];
  if (!kernel) {
    kernel = device_.build(Source("kiln/steps.okl", embedded::steps_okl),
                           step_names[static_cast<int>(step)],
                           {.defines = {{"real", to_string(type_of(precision_))},
                                        {"held", to_string(type_of(held_))}}});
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
