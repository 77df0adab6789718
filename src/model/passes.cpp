#include "model/passes.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "embedded/model.hpp"

namespace kiln::model {

Passes::Passes(const fe::FunctionSpace& space)
    : device_(space.device()),
      comm_(space.mesh().comm()),
      size_(space.vector_size()),
      kernels_(device_, Precision::fp64, "passes.okl", embedded::passes_okl) {}

template <class... Arguments>
void Passes::run(std::string_view kernel, std::size_t count, const Arguments&... arguments) const {
  kernels_[kernel](count, la::group_count(device_, static_cast<std::int64_t>(count)), arguments...);
}

Passes::Vector Passes::constant(double value) const {
  Vector x = device_.allocate<double>(size_);
  x.zero();
  if (value != 0) add(0, {}, x, value);
  return x;
}

void Passes::add(double factor, const Vector& x, const Vector& y, double shift) const {
  run("add", y.size(), factor, x, shift, y);
}

Passes::Vector Passes::joined(const Vector& inner, const Vector& film) const {
  if (film.empty()) return inner;
  Vector sum = device_.allocate<double>(size_);
  run("join_parts", size_, 2 * DBL_EPSILON, inner, film, sum);
  return sum;
}

std::vector<double> Passes::pick(const Vector& x, const Buffer<std::int32_t>& nodes) const {
  const Vector values = device_.allocate<double>(nodes.size());
  run("pick", nodes.size(), nodes, x, values);
  return values.download();
}

void Passes::put(std::span<const double> values, const Buffer<std::int32_t>& nodes,
                 const Vector& x) const {
  run("put", nodes.size(), nodes, device_.upload(values), x);
}

Passes::Sums Passes::sums(const Vector& x, const Buffer<unsigned char>& roles) const {
  const std::size_t groups = la::group_count(device_, static_cast<std::int64_t>(size_));
  const Vector parts = device_.allocate<double>(2 * groups);
  run("sums", size_, roles, x, parts);
  const auto total = [&](std::size_t first) {
    const std::vector<double> own = parts.slice(first, groups).download();
    return comm_.sum(std::accumulate(own.begin(), own.end(), 0.0));
  };
  return {total(0), total(groups)};
}

std::pair<double, double> Passes::extremes(const Vector& x) const {
  const Vector parts =
      device_.allocate<double>(la::group_count(device_, static_cast<std::int64_t>(size_)));
  const auto greatest = [&](double sign) {
    run("greatest", size_, sign, -HUGE_VAL, x, parts);
    return comm_.max(std::ranges::max(parts.download()));
  };
  return {-greatest(-1), greatest(1)};
}

}  // namespace kiln::model
