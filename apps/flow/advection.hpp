#pragma once
#include <deque>

#include "flow/nodal.hpp"

namespace kiln::flow {

/// Carries vector fields along winds, each of which is constant for a short time. The advection is
/// over-integrated, and subcycled as its CFL number demands.
class Advection {
 public:
  /// It keeps the last `count` winds.
  Advection(const Masses& masses, int count, Precision precision);

  /// The CFL number of a step of 1.
  [[nodiscard]] double cfl_rate(const Memory& velocity) const;

  /// Replaces the oldest wind with the sum of the terms, and returns its CFL rate.
  double blow(std::span<const Term> terms);
  /// Nothing is known upstream of the mesh, so where fluid enters, the field is extrapolated. That
  /// is stable for about a node's distance: nodes that this load of volumes would flush more often
  /// get more mass, and change less.
  void limit_inflow(const Memory& flux, double time) const;
  /// Carries `carried` along a wind for some time, and returns the operator's applies.
  int carry(int age, double time);
  [[nodiscard]] const Buffer<double>& carried() const { return carried_; }

  /// The newest has the age 0. After giving one other values, `renew` it.
  [[nodiscard]] const fe::Function& wind(int age) const { return winds_[age].velocity; }
  double renew(int age);

 private:
  /// Repeats of a polynomial that approximates the exponential.
  struct Cycles {
    int count = 0, degree = 0;
    double time = 0;
    bool operator==(const Cycles&) const = default;
  };
  struct Wind {
    fe::Function velocity;
    fe::Matrix matrix;
    double cfl_rate = 0;
    Cycles last;
    Graph graph;  ///< Of `last`.
  };

  template <class Real>
  void run(const fe::Matrix& matrix, const Cycles& cycles) const;

  template <class Real>
  void weigh(const Memory& flux, double time) const;

  Masses masses_;
  bool is_single_;
  std::deque<Wind> winds_;
  /// For each node, the symmetric tensor that takes a velocity to the square of its CFL rate: its
  /// diagonal, and the entries opposite.
  std::array<Buffer<double>, 2> metric_;
  Buffer<double> carried_;
  Memory stage_, load_, inverse_;  ///< In the operator's precision.
};

}  // namespace kiln::flow
