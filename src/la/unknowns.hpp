#pragma once
#include <span>
#include <vector>

#include "la/entries.hpp"

namespace kiln::la {

/// Arithmetic on the free entries of an operator's vectors. A result is zero at the fixed entries
/// unless it is added to, and sums are over all processes.
class Unknowns {
 public:
  Unknowns(const LinearOperator& a, std::span<const std::int32_t> fixed);

  [[nodiscard]] static EntryKernels kernels(const Device& device, Precision precision);

  /// result = a x + b y. The result may be either of the two.
  void combine(double a, const Memory& x, double b, const Memory& y, const Memory& result) const;
  void scale(double a, const Memory& x, const Memory& result) const { combine(a, x, 0, x, result); }
  /// result = x / divisor, where a divisor of 0 counts as 1.
  void divide(const Memory& x, const Memory& divisor, const Memory& result) const;
  /// Adds `factors[k] * vectors[k]` to y for each of the factors.
  void add(std::span<const double> factors, std::span<const Memory> vectors, const Memory& y) const;

  /// Leaves x . vectors[k] in `totals[k]`, and does not wait.
  void dots(const Memory& x, std::span<const Memory> vectors, const Buffer<double>& totals);
  [[nodiscard]] std::vector<double> dots(const Memory& x, std::span<const Memory> vectors);
  [[nodiscard]] double norm(const Memory& x);

  /// Those of all ranks, as a double.
  [[nodiscard]] double count() const { return count_; }

  /// Random numbers of about 1 in size, at the owned entries.
  void draw(unsigned seed, const Memory& x) const;
  /// y = (|x| + |y|) / 2
  void average_magnitudes(const Memory& x, const Memory& y) const;

  /// The means of x, of |x| and of the weights, which are one over `sizes`.
  struct Means {
    double value, magnitude, weight;
  };
  [[nodiscard]] Means means(const Memory& x, const Memory& sizes);
  /// The means of |x - centre|, of (weight / weight_unit)^2 and of (r weight / x_unit)^2. Where the
  /// operator has several components, each has its own mean for a centre.
  struct Moments {
    double deviation, weight_square, scaled_square;
  };
  [[nodiscard]] Moments moments(const Memory& x, const Memory& r, const Memory& sizes,
                                double centre, double x_unit, double weight_unit);

 private:
  void add_parts(const Buffer<double>& totals) const;
  /// Of the three sums whose parts the last kernel left.
  template <class Three>
  [[nodiscard]] Three averages();
  [[nodiscard]] double deviation_by_component(const Memory& x);

  Device device_;
  Comm comm_;
  std::int64_t size_;
  int groups_;
  double count_ = 0;
  Components components_;
  Buffer<unsigned char> roles_;
  Buffer<double> parts_, totals_;
  Kernel combine_, divide_, add_four_, two_dots_, add_parts_;
  Kernel draw_, average_magnitudes_, means_, moments_, component_sums_;
};

}  // namespace kiln::la
