#pragma once
#include <span>
#include <vector>

#include "kiln/fem/function_space.hpp"
#include "la/entries.hpp"

namespace kiln::model {

/// Arithmetic on a space's vectors where they lie, so that only a few numbers reach the host.
class Passes {
 public:
  using Vector = Buffer<double>;

  explicit Passes(const fe::FunctionSpace& space);

  [[nodiscard]] Vector constant(double value) const;
  /// y += factor x + shift, where x may be empty.
  void add(double factor, const Vector& x, const Vector& y, double shift = 0) const;
  /// The sum of a residual's two parts, or zero where that is their last digit.
  [[nodiscard]] Vector joined(const Vector& inner, const Vector& film) const;

  [[nodiscard]] std::vector<double> pick(const Vector& x, const Buffer<std::int32_t>& nodes) const;
  void put(std::span<const double> values, const Buffer<std::int32_t>& nodes,
           const Vector& x) const;

  struct Sums {
    double values, magnitudes;
  };
  /// Over the entries that `roles` says are owned. Collective.
  [[nodiscard]] Sums sums(const Vector& x, const Buffer<unsigned char>& roles) const;
  /// The least and the greatest. Collective.
  [[nodiscard]] std::pair<double, double> extremes(const Vector& x) const;

 private:
  template <class... Arguments>
  void run(std::string_view kernel, std::size_t count, const Arguments&... arguments) const;

  Device device_;
  Comm comm_;
  std::size_t size_;
  la::EntryKernels kernels_;
};

}  // namespace kiln::model
