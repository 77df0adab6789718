#include "engine/unfused/blocks.hpp"

#include <algorithm>
#include <cstring>

#include "engine/diagnosis.hpp"
#include "engine/evaluation.hpp"
#include "engine/generator/point.hpp"
#include "runtime/capture.hpp"
#include "runtime/host_call.hpp"

namespace kiln::engine {
namespace {

/// A `host` function of a smaller operator is called once, on all its points in order.
constexpr std::size_t least_points_for_host = 2048;
/// Not a power of two, at which rows would fall into the same sets of the cache.
constexpr int points_in_block = 480;
/// Less work is not worth waking a thread for.
constexpr double least_seconds_in_range = 10e-6;
/// Measured with AVX2: a multiply-add of a product, and a value that is moved or computed.
constexpr double seconds_to_multiply = 0.1e-9;
constexpr double seconds_for_value = 0.8e-9;

bool same_vector(const Field& a, const Field& b) {
  return a.values && b.values ? a.values->address() == b.values->address() : !a.values == !b.values;
}

}  // namespace

bool Blocks::can_run(const Definition& all) {
  const backend::Backend& backend = *detail::Access::state(all.device)->hardware->backend;
  return backend.is_host && !backend.checks_accesses && !all.points;
}

Blocks::Blocks(std::shared_ptr<const Definition> definition, bool is_deterministic)
    : all_(std::move(definition)), is_deterministic_(is_deterministic), starts_{0} {
  const std::size_t points = all_->points_per_element;
  for (const FieldList* side : {&all_->in, &all_->out}) {
    for (const Field& field : side->fields) {
      if (field.evaluation == Evaluation::weight) {
        weights_.emplace_back(starts_.back(),
                              (field.basis ? *field.basis : all_->basis.value()).weights());
      }
      starts_.push_back(starts_.back() + points * field.size());
    }
  }
  rows_ = starts_.back();
  in_ = make_paths(all_->in, 0);
  out_ = make_paths(all_->out, all_->in.fields.size());
  seconds_ = seconds_for_value * static_cast<double>(starts_.back());
  for (Path& path : in_) add_products(path, all_->in.fields[path.field]);
  for (Path& path : out_) {
    add_products(path, all_->out.fields[path.field]);
    path.products = transposed(path.products);
  }
  seconds_ *= all_->elements;

  is_one_call_ = all_->function.host && all_->all_points < least_points_for_host;
  int wanted = std::min(all_->elements, INT32_MAX - row_multiple) + row_multiple - 1;
  if (!is_one_call_) wanted = std::min(wanted, points_in_block / all_->points_per_element);
  width_ = std::max(1, wanted / row_multiple) * row_multiple;
  const int blocks = (all_->elements + width_ - 1) / width_;
  const bool is_shared = !all_->function.host && !all_->function.writes_context;
  const int most = is_shared ? std::min(blocks, all_->device.info().compute_units) : 1;
  scratch_.resize(static_cast<std::size_t>(
      std::max(1.0, std::min<double>(seconds_ / least_seconds_in_range, most))));
}

double Blocks::seconds(bool of_diagonal) const noexcept {
  const double threads = is_deterministic_ ? 1 : static_cast<double>(scratch_.size());
  return seconds_ / threads * (of_diagonal ? all_->in.active_entries() : 1);
}

std::vector<Blocks::Path> Blocks::make_paths(const FieldList& side, std::size_t first_field) const {
  std::vector<Path> paths;
  for (std::size_t i = 0; i < side.fields.size(); ++i) {
    if (!side.uses_vector(i)) continue;
    const Field& field = side.fields[i];
    const std::size_t kind = is_derivative(field.evaluation) ? 1 : 0;
    auto path = std::ranges::find_if(paths, [&](const Path& earlier) {
      const Field& other = side.fields[earlier.field];
      return !earlier.points[kind] && needs_basis(field.evaluation) &&
             needs_basis(other.evaluation) && other.restriction == field.restriction &&
             other.basis == field.basis && same_vector(field, other);
    });
    if (path == paths.end()) path = paths.insert(path, Path{i});
    path->points[kind] = starts_[first_field + i];
  }
  return paths;
}

// All paths use the same rows, past those of the fields, for their nodes and partial products.
void Blocks::add_products(Path& path, const Field& field) {
  const std::size_t components = field.restriction.value().components();
  const std::size_t nodes = field.restriction.value().nodes_per_element();
  seconds_ += seconds_for_value * static_cast<double>(components * nodes);
  path.nodes = path.points[0].value_or(0);
  if (!needs_basis(field.evaluation)) return;

  const Basis& basis = field.basis.value();
  const std::size_t points = basis.points_per_element();
  const int axes = axes_of(basis);
  const auto spare = [&](int index) {
    return starts_.back() + components * nodes + index * longest(basis);
  };
  rows_ = std::max(rows_, spare(axes + 1));
  const bool is_collocated = basis.is_tensor() && basis.is_collocated();
  if (is_collocated && !path.points[1]) return;
  path.nodes = starts_.back();
  const auto add = [&](Evaluation evaluation, int quantity, int axis, std::size_t from,
                       std::size_t to) {
    const Product& p = path.products.emplace_back(
        along(basis, axis, factor_of(basis, evaluation, quantity, axis), from, to));
    seconds_ += seconds_to_multiply * p.inputs * p.outputs * p.outer * p.inner;
    return to;
  };
  const Evaluation derivative = derivative_in(basis.conformity());
  for (std::size_t c = 0; c < components; ++c) {
    const auto result = [&](int kind, int quantity) {
      return path.points[kind].value() + (quantity * components + c) * points;
    };
    // Each derivative branches off the values at its axis.
    std::size_t values = path.nodes + c * nodes;
    for (int axis = 0; axis < axes; ++axis) {
      const int first = basis.is_tensor() ? axis : 0;
      const int end = basis.is_tensor() ? axis + 1 : basis.quantities(derivative);
      const int last = is_collocated ? axis : axes - 1;
      for (int quantity = first; quantity < end && path.points[1]; ++quantity) {
        std::size_t from = values;
        for (int d = axis; d <= last; ++d) {
          from = add(derivative, quantity, d, from, d == last ? result(1, quantity) : spare(2 + d));
        }
      }
      if (axis < axes - 1 && !is_collocated) {
        values = add(Evaluation::value, 0, axis, values, spare(axis));
      }
    }
    for (int k = 0; k < basis.quantities(Evaluation::value) && path.points[0]; ++k) {
      add(Evaluation::value, k, axes - 1, values, result(0, k));
    }
  }
}

KernelResources Blocks::resources() {
  if (all_->function.host || all_->function.twin) return {};
  if (!kernel_) {
    kernel_ = build_operator_kernel(Device("serial"), *all_, generate_point_kernel(*all_, true));
  }
  return kernel_.resources();
}

void Blocks::connect() {
  if (!scratch_.front().empty()) return;
  (void)resources();
  for (Path& path : in_) path.map.emplace(all_->in.fields[path.field].restriction.value());
  for (Path& path : out_) {
    const Field& field = all_->out.fields[path.field];
    const Restriction& restriction = field.restriction.value();
    const RestrictionState& map = restriction.state();
    path.is_apart = map.is_local() && map.is_exact && map.is_whole() && map.factors.empty() &&
                    std::ranges::count_if(out_, [&](const Path& other) {
                      return same_vector(field, all_->out.fields[other.field]);
                    }) == 1;
    if (path.is_apart || (map.factors.empty() && scratch_.size() == 1 && !is_deterministic_)) {
      path.map.emplace(restriction);
      continue;
    }
    const bool has_type = field.values && !field.values->empty();
    path.sum.emplace(restriction, Precision::fp64,
                     has_type ? precision_of("a field", *field.values) : all_->precision);
    path.by_element = all_->device.allocate<double>(restriction.size_by_element());
    path.map.emplace(by_element_like(map));
  }
  for (Memory& rows : scratch_) {
    rows = all_->device.allocate<double>((rows_ + starts_.back()) * width_ + 1);
    std::memset(rows.address(), 0, rows.size_bytes());
  }
}

Blocks::Vectors Blocks::inputs(const Memory& x, const Memory& context) const {
  Vectors vectors{.context = context, .has_active = !x.empty()};
  for (const Path& path : in_) vectors.in.push_back(all_->in.fields[path.field].values.value_or(x));
  return vectors;
}

void Blocks::call_kernel(void* context, std::int64_t points, std::span<double*> arrays) const {
  std::vector<void*> addresses{&points, static_cast<void*>(&context)};
  for (double*& array : arrays) addresses.push_back(static_cast<void*>(&array));
  detail::call_on_host(kernel_, addresses);
}

// A block that is not full, or that must be in order, is copied to [entry][element][point].
void Blocks::call_function(const Block& block, const Memory& context) const {
  const std::size_t inputs = all_->in.fields.size();
  const std::size_t points = all_->points_per_element;
  const std::size_t count = block.count;
  const bool is_copied = count < block.width || is_one_call_;
  double* const rows = is_copied ? block.row(rows_) : block.rows;
  const auto copy = [&](std::size_t first, std::size_t end, const auto& move) {
    for (std::size_t row = first; row < end && is_copied; row += points) {
      for (std::size_t q = 0; q < points; ++q) {
        for (std::size_t lane = 0; lane < count; ++lane) {
          move(block.row(row + q)[lane], rows[row * count + lane * points + q]);
        }
      }
    }
  };
  std::vector<double*> arrays;
  arrays.reserve(starts_.size());
  for (const std::size_t start : starts_) arrays.push_back(rows + start * count);
  const PointFunction& function = all_->function;
  if (function.host) std::fill(arrays[inputs], arrays.back(), 0.0);
  copy(0, starts_[inputs], [](double own, double& ordered) { ordered = own; });
  const std::int32_t length = block.count * all_->points_per_element;
  if (kernel_) {
    call_kernel(context.address(), length, std::span(arrays).first(arrays.size() - 1));
  } else {
    (function.host ? function.host : function.twin)(context.address(), length, arrays.data(),
                                                    arrays.data() + inputs);
  }
  if (is_copied) std::fill(block.row(starts_[inputs]), block.row(starts_.back()), 0.0);
  copy(starts_[inputs], starts_.back(), [](double& own, double ordered) { own = ordered; });
}

void Blocks::run_range(int range, const Vectors& vectors, const Work& work) {
  Block block{static_cast<double*>(scratch_[range].address()), static_cast<std::size_t>(width_)};
  for (const auto& [row, weights] : weights_) {
    for (std::size_t q = 0; q < weights.size(); ++q) {
      std::fill_n(block.row(row + q), width_, weights[q]);
    }
  }
  for (std::size_t i = 0; i < all_->in.fields.size(); ++i) {
    if (all_->in.is_skipped[i] || (all_->in.fields[i].is_active() && !vectors.has_active)) {
      std::fill(block.row(starts_[i]), block.row(starts_[i + 1]), 0.0);
    }
  }
  const std::int64_t blocks = (std::int64_t{all_->elements} + width_ - 1) / width_;
  const std::int64_t ranges = std::ssize(scratch_);
  for (std::int64_t b = blocks * range / ranges; b < blocks * (range + 1) / ranges; ++b) {
    block.first = static_cast<std::int32_t>(b * width_);
    block.count = std::min(width_, all_->elements - block.first);
    for (std::size_t i = 0; i < in_.size(); ++i) {
      if (vectors.in[i].empty()) continue;
      in_[i].map.value().gather(vectors.in[i], block, in_[i].nodes);
      multiply(in_[i].products, block);
    }
    work(block, vectors);
  }
}

void Blocks::for_each_block(Vectors vectors, Work work) {
  if (all_->all_points == 0) return;
  detail::DeviceState& device = *detail::Access::state(all_->device);
  detail::submit(device, [self = shared_from_this(), vectors = std::move(vectors),
                          work = std::move(work)](backend::Queue& queue) {
    queue.share(static_cast<int>(self->scratch_.size()),
                [&](int range) { self->run_range(range, vectors, work); });
  });
}

void Blocks::run(const Memory& x, const Memory& y, const Memory& context, bool add) {
  connect();
  Vectors vectors = inputs(x, context);
  const auto vector_of = [&](const Path& path) {
    return all_->out.fields[path.field].values.value_or(y);
  };
  for (const Path& path : out_) {
    if (!add && !path.is_apart) vector_of(path).zero();
    vectors.out.push_back(path.sum ? path.by_element : vector_of(path));
  }
  for_each_block(std::move(vectors), [this, add](const Block& block, const Vectors& bound) {
    if (block.first == 0) ++applications_;
    call_function(block, bound.context);
    for (std::size_t i = 0; i < out_.size(); ++i) {
      const Path& path = out_[i];
      multiply(path.products, block);
      path.map.value().scatter(block, path.nodes, bound.out[i], path.is_apart ? add : !path.sum);
    }
  });
  for (Path& path : out_) {
    if (path.sum) path.sum->scatter_add(path.by_element, vector_of(path));
  }
}

}  // namespace kiln::engine
