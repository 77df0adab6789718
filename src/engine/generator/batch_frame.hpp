#pragma once
#include "engine/generator/point.hpp"

namespace kiln::engine {

/// The name of a `kiln_Matrix`, and about how many cycles a line takes. With no name it is none.
struct LineMatrix {
  std::string name;
  int cycles = 0;
};

/// What the `lanes` and `threads` schedules have for every kind of element: the loop over batches,
/// the way to and from the vectors, stored data and the point loop. A slab is `SLAB` points.
class BatchFrame {
 public:
  explicit BatchFrame(Glue& glue);
  virtual ~BatchFrame() = default;

 protected:
  /// `steps` is the file of the derived class's own steps, if it has one.
  Generated write_kernel(bool in_registers, std::vector<Source> steps);
  /// Writes the work for the `count` elements from `first` on.
  virtual void write_batch() = 0;

  [[nodiscard]] bool has_energy() const { return plan_.purpose == Purpose::energy; }
  void for_each_component(const Channel& channel, int most_unrolled = 1);
  /// Component `c` of an input, into an array with the given pitches, with its rows contracted by
  /// `along_x`. These two may move all components at the first or the last, whose arrays lie
  /// `pitch_c` apart.
  void gather_nodes(int number, const std::string& to, int pitch_c, const std::string& pitch_m,
                    const std::string& pitch_s, const LineMatrix& along_x);
  void scatter_nodes(int number, const std::string& from, int pitch_c, const LineMatrix& along_x);
  /// Whether `scatter_nodes` can contract an output's rows.
  [[nodiscard]] bool scatters_rows(const Channel& channel) const;
  /// Asks for the share of the coming point data that goes with `cycles` of work, done `times`.
  void look_ahead(int cycles, int times);
  /// Asks for a share of the next batch's nodes. `part` counts the repeats of what is being
  /// written.
  void prefetch_nodes(const std::string& part);

  /// These go around the work on slab `s`.
  void begin_slab();
  void end_slab();
  /// These go around the work at point `x` of line `m` along `axis`, which is point `p` of its
  /// slab. `place_of` gives the address of an input's or an output's quantity there, unless it is
  /// stored.
  using PlaceOf = std::function<std::string(const Quantity&, bool is_output)>;
  PointAccess begin_points(Axis axis, const PlaceOf& place_of);
  void end_points();

  Glue& glue_;
  const Plan& plan_;
  Code& body_;
  const Tuning& tuning_;
  bool is_simd_;
  int lanes_;
  int repeats_ = 1;          ///< How often the loop over slabs runs what is being written.
  int components_ = 1;       ///< The same for the loop over components.
  std::int64_t cycles_ = 0;  ///< A rough count for one batch, by which prefetches are paced.

 private:
  std::string write_ranges();
  std::string write_threads();
  void frame_batch();
  void load_constants();
  [[nodiscard]] bool looks_ahead() const;
  [[nodiscard]] int point_cycles() const;
  void define_look_ahead();
  [[nodiscard]] int together(const Channel& channel) const;
  std::string row_arguments(const Channel& channel, const LineMatrix& along_x, int node_cycles);
  void for_each_entry(const Channel& channel, const Operand& data);
  void locate_stored_slab(int number);
  std::string read_stored(const Quantity& quantity);
  void write_stored(const Quantity& quantity, const std::string& value);
  std::string claim_nodes(int number, const Operand& operand);
};

}  // namespace kiln::engine
