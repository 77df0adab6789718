#pragma once
#include "engine/dense_tables.hpp"
#include "engine/generator/point.hpp"

namespace kiln::engine {

/// What every schedule writes for elements that are no tensor product.
class DenseSteps {
 public:
  explicit DenseSteps(Glue& glue) : glue_(glue), tables_(*glue.plan.tables) {}

  /// Calls `work(number, channel, stack)` for each channel of a side that has a basis.
  template <class Work>
  void for_each_stack(bool is_output, const Work& work) const {
    const Side& side = is_output ? glue_.plan.out : glue_.plan.in;
    for (int i = 0; i < std::ssize(side.channels); ++i) {
      if (side.channels[i].basis) work(i, side.channels[i], tables_.stacks[is_output][i]);
    }
  }

  /// A parameter that points at `entries`. `purpose` tells it from the kernel's other tables.
  std::string in_memory(const std::string& purpose, const std::vector<double>& entries);
  /// An expression for one of `entries`, which are constants of the kernel if they can be.
  std::string entry(const std::string& purpose, const std::vector<double>& entries,
                    const std::string& index);
  std::string weight(const std::string& point);

  /// Writes the product with sparse steps, term by term. `from` and `to` name their entries.
  using Entry = std::function<std::string(int)>;
  void multiply(const std::vector<SparseStep>& steps, const Entry& from, const Entry& to);

  /// Applies the orientation of the elements `batch`, which is "first, count", to `nodes`.
  void orient(bool is_output, int number, const std::string& batch, const std::string& nodes);

  void write_point(const PointAccess& access);

 private:
  void write_pairs(const PointAccess& access, int block);

  Glue& glue_;
  const DenseTables& tables_;
  std::map<std::vector<double>, std::string> names_;
  std::vector<std::vector<double>> constants_;
  int temporaries_ = 0;
};

}  // namespace kiln::engine
