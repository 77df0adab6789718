#include "engine/unfused/host_batches.hpp"

#include <algorithm>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::engine {
namespace {

constexpr std::size_t least_points = 2048;

/// Whether the function can read the field's own vector, as it lies in the order of `wanted`.
bool is_in_place(const Field& field, const RestrictionState& wanted) {
  if (field.evaluation != Evaluation::stored || !field.values ||
      field.values->element_type() != ElementType::float64) {
    return false;
  }
  const RestrictionState& map = field.restriction.value().state();
  return map.is_local() && map.factors.empty() && map.dimension == wanted.dimension &&
         map.layout == wanted.layout && map.element_stride == wanted.element_stride;
}

PointFunction copy_of(const std::vector<Field>& fields) {
  std::vector<std::string> inputs, outputs;
  std::string body;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    inputs.push_back(fmt::format("const real* a{}", i));
    outputs.push_back(fmt::format("real* b{}", i));
    for (int k = 0; k < fields[i].size(); ++k)
      body += fmt::format("b{0}[{1}] = a{0}[{1}];\n", i, k);
  }
  return {{"<copy>", fmt::format("inline void kiln_copy({}, {}) {{\n{}}}\n", join(inputs, ", "),
                                 join(outputs, ", "), body)},
          "kiln_copy"};
}

}  // namespace

std::unique_ptr<HostBatches> HostBatches::make(const Definition& definition) {
  const DeviceInfo& device = definition.device.info();
  if (!definition.function.host || device.is_gpu || device.has_separate_memory ||
      !definition.basis || definition.points || definition.all_points < least_points) {
    return nullptr;
  }
  try {
    auto made = std::make_unique<HostBatches>(definition);
    const std::array kernels{made->in_.kernel.get(), made->out_.kernel.get()};
    if (std::ranges::all_of(kernels, [](OperatorState* k) { return k && k->plan(); }) &&
        std::ranges::all_of(kernels,
                            [](OperatorState* k) { return !!k->program(Purpose::apply); })) {
      return made;
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the steps need no compiler.
  }
  return nullptr;
}

HostBatches::HostBatches(const Definition& definition)
    : all_(definition), in_(make_half(all_.in, false)), out_(make_half(all_.out, true)) {}

HostBatches::Half HostBatches::make_half(const FieldList& side, bool is_output) const {
  Half half;
  std::vector<Field> own, stored;
  for (std::size_t i = 0; i < side.fields.size(); ++i) {
    const Field& field = side.fields[i];
    const Restriction order =
        Restriction::at_points(all_.device, all_.basis.value(), all_.elements, field.size());
    Field& at_points = half.at_points.emplace_back(Field{Evaluation::stored, order});
    if (!is_output && !side.is_skipped[i] && is_in_place(field, order.state())) continue;
    at_points.values.emplace(all_.device.allocate<double>(order.size())).zero();
    if (side.is_skipped[i]) continue;
    half.moved.push_back(i);
    own.push_back(field);
    stored.push_back(at_points);
    if (!field.restriction && !field.basis) own.back().basis = all_.basis;
  }
  if (own.empty()) return half;
  half.kernel = std::make_unique<OperatorState>(
      define(copy_of(own), {is_output ? stored : own}, {is_output ? own : stored}, std::nullopt,
             all_.precision),
      OperatorOptions{.deterministic = all_.device.info().compute_units > 1});
  return half;
}

void HostBatches::call_function(const Memory& context) const {
  std::vector<double*> arrays;
  std::vector<int> sizes;
  for (const Half* half : {&in_, &out_}) {
    for (std::size_t i = 0; i < half->at_points.size(); ++i) {
      const Field& field = half->at_points[i];
      const std::optional<Memory>& values = field.values ? field.values : all_.in.fields[i].values;
      arrays.push_back(static_cast<double*>(values.value().address()));
      sizes.push_back(field.size());
    }
  }
  const RestrictionState& order = out_.at_points.front().restriction.value().state();
  all_.device.finish();
  for (std::int64_t first = 0; first < all_.elements; first += order.layout.lanes) {
    const auto lanes = std::min<std::int64_t>(order.layout.lanes, all_.elements - first);
    const auto points = static_cast<std::int32_t>(lanes * all_.points_per_element / order.n);
    for (int slab = 0; slab < order.n; ++slab) {
      all_.function.host(context.address(), points, arrays.data(),
                         arrays.data() + in_.at_points.size());
      for (std::size_t i = 0; i < arrays.size(); ++i) arrays[i] += std::int64_t{points} * sizes[i];
    }
  }
}

void HostBatches::run(const Memory& x, const Memory& y, const Memory& context, Update update) {
  for (const bool is_output : {false, true}) {
    const Half& half = is_output ? out_ : in_;
    for (std::size_t k = 0; k < half.moved.size(); ++k) {
      const auto& values = (is_output ? all_.out : all_.in).fields[half.moved[k]].values;
      if (values) half.kernel->bind_field(is_output, k, *values);
    }
  }
  in_.kernel->run(x, {}, Update::overwrite);
  call_function(context);
  out_.kernel->run({}, y, update);
}

}  // namespace kiln::engine
