#pragma once
#include <atomic>
#include <functional>
#include <memory>

#include "engine/definition.hpp"
#include "engine/unfused/block_steps.hpp"
#include "engine/unfused/element_map.hpp"

namespace kiln::engine {

/// Runs an operator on a CPU with no fused kernel. Each thread takes blocks of elements that fit
/// its cache through all the steps, in double precision. It calls the compiled-in function, or
/// where there is none a kernel of the point function alone.
class Blocks : public std::enable_shared_from_this<Blocks> {
 public:
  [[nodiscard]] static bool can_run(const Definition& all);
  Blocks(std::shared_ptr<const Definition> definition, bool is_deterministic);

  void run(const Memory& x, const Memory& y, const Memory& context, bool add);
  /// For active fields of one space. Adds the diagonal through `target`; or, with more `columns`
  /// than one, each column of the nodes' blocks through `target` from that entry of `result` on.
  void add_diagonal(const Restriction& target, int columns, const Memory& context,
                    const Memory& result);

  /// As `Operator::point_matrices`.
  void point_matrices(const Memory& context, const Memory& result);

  /// Builds that kernel, if there is to be one.
  KernelResources resources();

  /// The time of an application, and of a diagonal, as counted from sizes alone.
  [[nodiscard]] double seconds(bool of_diagonal) const noexcept;
  /// The applications so far, those of a replayed graph among them.
  [[nodiscard]] std::int64_t applications() const noexcept { return applications_; }

 private:
  /// The fields of one side that share a vector and a space, on their way to or from the points.
  struct Path {
    std::size_t field = 0;
    std::array<std::optional<std::size_t>, 2> points;  ///< The rows of the value and derivative.
    std::size_t nodes = 0;                             ///< The first row of the nodes.
    std::vector<Product> products;
    std::optional<BlockMap> map;
    bool is_apart = false;  ///< Whether each entry of an output's vector is written just once.
    /// For an output that threads cannot add to: they fill `by_element`, and this sums it.
    std::optional<ElementMap> sum;
    Memory by_element;
  };
  /// What one run reads and writes, by path.
  struct Vectors {
    std::vector<Memory> in, out;
    Memory context;
    bool has_active = false;
  };
  /// One number that the function takes or gives at a point.
  struct Number {
    Evaluation evaluation;
    int quantity, component;
    std::size_t row;
  };
  using Work = std::function<void(const Block&, const Vectors&)>;

  [[nodiscard]] std::vector<Path> make_paths(const FieldList& side, std::size_t first_field) const;
  void add_products(Path& path, const Field& field);
  void connect();
  [[nodiscard]] Vectors inputs(const Memory& x, const Memory& context) const;
  /// Queues `work` for every block, once the inputs are at its points. One with no vector is zero.
  void for_each_block(Vectors vectors, Work work);
  void run_range(int range, const Vectors& vectors, const Work& work);
  void call_kernel(void* context, std::int64_t points, std::span<double*> arrays) const;
  void call_function(const Block& block, const Memory& context) const;
  [[nodiscard]] std::vector<Number> active_numbers(const FieldList& side) const;
  void call_on_unit(const Number& unit, const Block& block, const Memory& context) const;

  std::shared_ptr<const Definition> all_;
  bool is_deterministic_;
  Kernel kernel_;
  std::vector<std::size_t> starts_;  ///< The first row of each field, inputs first; then the end.
  std::size_t rows_ = 0;
  std::vector<Path> in_, out_;
  std::vector<std::pair<std::size_t, std::vector<double>>> weights_;  ///< By first row.
  int width_ = row_multiple;
  bool is_one_call_ = false;  ///< Whether the function gets all points at once, in order.
  double seconds_ = 0;
  std::vector<Memory> scratch_;  ///< For each range of blocks.
  std::atomic<std::int64_t> applications_ = 0;
};

}  // namespace kiln::engine
