#pragma once
#include <algorithm>
#include <numeric>
#include <random>

#include "engine/reference.hpp"

namespace kiln::test {

/// Random parts of operators.
class Maker {
 public:
  Maker(Device device, unsigned seed, int elements)
      : device_(std::move(device)), engine_(seed), elements_(elements) {}

  int pick(int least, int most) { return least + static_cast<int>(engine_() % (most - least + 1)); }
  Vector numbers(std::size_t count) { return random_vector(count, engine_()); }

  Basis tabulated(Conformity conformity, int dimension, int nodes, int points) {
    const int values = conformity == Conformity::h1 ? 1 : dimension;
    int slopes = conformity == Conformity::h1 ? dimension : 1;
    if (conformity == Conformity::hcurl && dimension == 3) slopes = 3;
    return Basis({dimension, conformity, nodes, points, numbers(values * points * nodes),
                  numbers(slopes * points * nodes)});
  }

  std::vector<std::int32_t> indices(int nodes, int count, bool may_repeat) {
    std::vector<std::int32_t> all(count);
    std::iota(all.begin(), all.end(), 0);
    std::vector<std::int32_t> chosen;
    for (int e = 0; e < elements_; ++e) {
      std::shuffle(all.begin(), all.end(), engine_);
      chosen.insert(chosen.end(), all.begin(), all.begin() + nodes);
      if (may_repeat) chosen.back() = all[0];
    }
    return chosen;
  }

  Restriction indexed(const Basis& basis, int count, int components, ComponentOrder order,
                      bool may_repeat = false) {
    return Restriction::indexed(device_, basis,
                                indices(basis.nodes_per_element(), count, may_repeat), count,
                                components, order);
  }

  Restriction oriented(const Restriction& plain, bool mixes) {
    std::vector<std::int8_t> rows(3 * plain.nodes_before(elements_));
    std::vector<std::uint8_t> flips(rows.size() / 3);
    for (std::int8_t& factor : rows) factor = static_cast<std::int8_t>(pick(-1, 1));
    for (std::uint8_t& flip : flips) flip = pick(0, 1);
    return mixes ? plain.transformed(rows) : plain.oriented(flips);
  }

  Field data(const Restriction& layout) {
    return stored(PointData(layout, device_.upload(numbers(layout.size()))));
  }
  Field data(const Basis& basis, const OperatorOptions& options = {}) {
    return data(Restriction::at_points(device_, basis, elements_, 1, options));
  }

 private:
  Device device_;
  std::mt19937 engine_;
  int elements_;
};

void expect_near(const Vector& found, const Vector& expected, const char* what);

/// Compares the matrix's entries, its diagonal and its point blocks with its images of unit
/// vectors.
void check_assemblies(const Operator& a, bool has_blocks = true);

}  // namespace kiln::test
