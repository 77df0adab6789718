#pragma once
#include "engine/generator/point.hpp"

namespace kiln::engine {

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
  void for_each_component(const Channel& channel);
  /// Component `c` of an input, into an array with the given pitches. These two may move all
  /// components at the first or the last, whose arrays lie `pitch_c` apart.
  void gather_nodes(int number, const std::string& to, int pitch_c, const std::string& pitch_m,
                    const std::string& pitch_s);
  void scatter_nodes(int number, const std::string& from, int pitch_c);
  /// Asks for the share of the next batch's nodes that goes with row `m` of slab `s`.
  void prefetch_nodes(const Side& side);

  /// These go around the work on slab `s`.
  void begin_slab();
  void end_slab();
  /// Opens the loop over the points `i` of row `m`, with the lanes fastest. `slab_of` says where
  /// the slab of an input's or an output's quantity lies, unless it is stored.
  using SlabOf = std::function<std::string(const Quantity&, bool is_output)>;
  PointAccess begin_points(const SlabOf& slab_of);

  Glue& glue_;
  const Plan& plan_;
  Code& body_;
  const Tuning& tuning_;
  bool is_simd_;
  int lanes_;
  int repeats_ = 1;     ///< How often the loop over slabs runs what is being written.
  int components_ = 1;  ///< The same for the loop over components.
  int lines_ = 0;       ///< The lines of work in one batch.

 private:
  std::string write_ranges();
  std::string write_threads();
  void frame_batch();
  [[nodiscard]] int row_length() const;
  void load_constants();
  [[nodiscard]] bool looks_ahead() const;
  void define_look_ahead();
  [[nodiscard]] int together(const Channel& channel) const;
  void count_rows(const Channel& channel);
  void for_each_entry(const Channel& channel, const Operand& data);
  void locate_stored_slab(int number);
  std::string read_stored(const Quantity& quantity);
  void write_stored(const Quantity& quantity, const std::string& value);
  std::string claim_nodes(int number, const Operand& operand);
};

}  // namespace kiln::engine
