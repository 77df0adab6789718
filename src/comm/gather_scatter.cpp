#include "kiln/gather_scatter.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "comm/joins.hpp"
#include "comm/waiting.hpp"
#include "embedded/comm.hpp"
#include "runtime/turns.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using Indices = Buffer<std::int32_t>;

struct DeviceLists {
  DeviceLists() = default;
  DeviceLists(const Device& device, const comm::Lists& lists)
      : count(lists.size()),
        starts(device.upload(lists.starts)),
        items(device.upload(lists.items)) {}

  std::int32_t count = 0;
  Indices starts, items;
};

int block_of(const DeviceInfo& info) {
  return info.is_gpu ? std::min(256, info.max_group_size) : 1024;
}

struct Kernels {
  Kernels(const Device& device, ElementType type, Comm::Op op) {
    const int block = block_of(device.info());
    const Source source("kiln/gather_scatter.okl", embedded::gather_scatter_okl);
    const BuildOptions options{.defines = {{"real", to_string(type)},
                                           {"BLOCK", block},
                                           {"THREADS", device.info().is_gpu ? block : 1},
                                           {"OP", static_cast<int>(op)}}};
    join_local = device.build(source, "join_local", options);
    pack = device.build(source, "pack", options);
    unpack = device.build(source, "unpack", options);
    clear_entries = device.build(source, "clear_entries", options);
  }

  Kernel join_local, pack, unpack, clear_entries;
};

/// A buffer of messages. MPI gets `for_mpi`: the same memory if it can reach the device.
struct Slots {
  Slots() = default;
  Slots(const Device& device, std::size_t count, bool is_reached)
      : on_device(device.allocate<double>(count)),
        for_mpi(is_reached ? on_device : device.allocate<double>(count, MemoryKind::pinned)) {}

  [[nodiscard]] std::span<std::byte> bytes(std::size_t first, std::size_t count,
                                           ElementType type) const {
    return {static_cast<std::byte*>(for_mpi.address()) + first * size_of(type),
            count * size_of(type)};
  }

  Memory on_device, for_mpi;
};

void check_entry_count(std::size_t size) {
  require(size <= INT32_MAX, "a gather-scatter is for fewer than 2^31 entries, not {}", size);
}

std::vector<std::int32_t> find_copies(const comm::Joins& joins) {
  std::vector<std::int32_t> copies;
  for (std::size_t i = 1; i < joins.pairs.size(); i += 2) copies.push_back(joins.pairs[i]);
  for (std::int32_t group = 0; group < joins.larger.size(); ++group) {
    copies.insert(copies.end(), joins.larger[group].begin() + 1, joins.larger[group].end());
  }
  for (std::int32_t group = 0; group < joins.shared.size(); ++group) {
    const int owners = joins.sources[group].front() < 0 ? 1 : 0;
    copies.insert(copies.end(), joins.shared[group].begin() + owners, joins.shared[group].end());
  }
  std::sort(copies.begin(), copies.end());
  return copies;
}

}  // namespace

class GatherScatter::State {
 public:
  State(const Device& device, Comm ranks, std::size_t entries, const comm::Joins& joins)
      : comm(std::move(ranks)),
        size(entries),
        copies(find_copies(joins)),
        shared(joins.shared.items),
        messages_(joins.messages),
        slot_count_(joins.group_of_slot.size()),
        device_(device),
        is_staged_(!comm.reaches(device)),
        pairs_(device.upload(joins.pairs)),
        group_of_slot_(device.upload(joins.group_of_slot)),
        larger_(device, joins.larger),
        shared_(device, joins.shared),
        sources_(device, joins.sources),
        outgoing_(device, slot_count_, !is_staged_),
        incoming_(device, slot_count_, !is_staged_) {
    std::sort(shared.begin(), shared.end());
    for (const auto [rank, first, count] : messages_) {
      Neighbour& neighbour = neighbours.emplace_back(Neighbour{rank});
      for (const std::int32_t group : std::span(joins.group_of_slot).subspan(first, count)) {
        neighbour.entries.push_back(joins.shared[group].front());
      }
    }
  }

  void start(const Memory& values, Comm::Op op) {
    require(!started_, "a gather-scatter was started again before it had finished");
    check(values);
    started_ = op;
    started_on_ = values.address();
    if (neighbours.empty()) return;
    const ElementType type = values.element_type();
    kernels(type, op).pack(slot_count_, group_of_slot_, shared_.starts, shared_.items, values,
                           outgoing_.on_device.with_element_type(type));
    if (is_staged_) outgoing_.on_device.read_bytes_async(outgoing_.bytes(0, slot_count_, type));
    // A device that runs beside the host gets its other work before the host waits for this.
    if (device_.info().has_separate_memory) {
      packed_ = device_.record();
    } else {
      device_.finish();
      post(type);
    }
  }

  void finish(const Memory& values) {
    if (!started_)
      fail(ErrorKind::invalid_argument, "a gather-scatter was finished but not started");
    check(values);
    require(values.address() == started_on_,
            "a gather-scatter must finish on the vector that it started on");
    const Comm::Op op = *started_;
    started_.reset();
    const ElementType type = values.element_type();
    if (const std::size_t groups = pairs_.size() / 2 + larger_.count; groups > 0) {
      const std::size_t block = block_of(device_.info());
      kernels(type, op).join_local((groups + block - 1) / block, pairs_.size() / 2, pairs_,
                                   larger_.count, larger_.starts, larger_.items, values);
    }
    if (neighbours.empty()) return;
    if (packed_) {
      packed_.wait();
      post(type);
    }
    transfer_.wait();
    if (is_staged_) incoming_.on_device.write_bytes_async(incoming_.bytes(0, slot_count_, type));
    kernels(type, op).unpack(shared_.count, sources_.starts, sources_.items,
                             incoming_.on_device.with_element_type(type), shared_.starts,
                             shared_.items, values);
  }

  [[nodiscard]] detail::Turns::Turn take_turn() { return turns_.take(device_); }

  void clear_copies(const Memory& values) {
    const auto turn = take_turn();
    check(values);
    if (copies.empty()) return;
    if (device_copies_.empty()) device_copies_ = device_.upload(copies);
    kernels(values.element_type(), Comm::Op::sum)
        .clear_entries(copies.size(), device_copies_, values);
  }

  /// Sums host values, which doubles hold exactly.
  [[nodiscard]] std::vector<double> summed(const std::vector<double>& values) {
    const Buffer<double> buffer = device_.upload(values);
    const auto turn = take_turn();
    start(buffer, Comm::Op::sum);
    finish(buffer);
    return buffer.download();
  }

  Comm comm;
  std::size_t size;
  std::vector<std::int32_t> copies, shared;
  std::vector<Neighbour> neighbours;

 private:
  void check(const Memory& values) const {
    if (size == 0 && values.empty()) return;
    const ElementType type = values.element_type();
    require(type == ElementType::float64 || type == ElementType::float32,
            "a gather-scatter takes double or float, not {}", to_string(type));
    require(values.size_bytes() == size * size_of(type),
            "the gather-scatter is for {} entries, but the vector has {}", size,
            values.size_bytes() / size_of(type));
    if (values.device() == device_) return;
    fail(ErrorKind::invalid_argument, "the gather-scatter is on device {}, but the vector is on {}",
         device_.name(), values.device().name());
  }

  const Kernels& kernels(ElementType type, Comm::Op op) {
    std::optional<Kernels>& built =
        kernels_[type == ElementType::float64 ? 0 : 1][static_cast<int>(op)];
    return built ? *built : built.emplace(device_, type, op);
  }

  /// The last `unpack` is behind the `pack` that has just been waited for, so both buffers are
  /// free.
  void post(ElementType type) {
    if (!is_staged_) transfer_.memory = incoming_.on_device;
    for (const auto [rank, first, count] : messages_) {
      transfer_.receive(incoming_.bytes(first, count, type), rank, comm::gather_scatter_tag);
    }
    for (const auto [rank, first, count] : messages_) {
      transfer_.send(outgoing_.bytes(first, count, type), rank, comm::gather_scatter_tag);
    }
  }

  detail::Turns turns_;
  std::vector<comm::Message> messages_;
  std::size_t slot_count_;
  Device device_;
  bool is_staged_;
  Indices pairs_, group_of_slot_, device_copies_;
  DeviceLists larger_, shared_, sources_;
  Slots outgoing_, incoming_;
  std::array<std::array<std::optional<Kernels>, 3>, 2> kernels_;
  std::optional<Comm::Op> started_;
  const void* started_on_ = nullptr;
  Event packed_;
  comm::Transfer transfer_{comm.transport()};
};

GatherScatter::GatherScatter(const Device& device, const Comm& comm,
                             std::span<const std::int64_t> labels) {
  check_entry_count(labels.size());
  state_ = std::make_shared<State>(device, comm, labels.size(), comm::find_joins(comm, {}, labels));
}

GatherScatter::GatherScatter(const Device& device, const Comm& comm, std::size_t size,
                             std::span<const std::int32_t> entries,
                             std::span<const std::int64_t> labels) {
  check_entry_count(size);
  require(entries.size() == labels.size(), "{} entries need as many labels, not {}", entries.size(),
          labels.size());
  std::vector<bool> is_labelled(size);
  for (const std::int32_t entry : entries) {
    require(entry >= 0 && static_cast<std::size_t>(entry) < size,
            "entry {} cannot be labelled in a vector of {} entries", entry, size);
    require(!is_labelled[entry], "entry {} is labelled twice", entry);
    is_labelled[entry] = true;
  }
  state_ = std::make_shared<State>(device, comm, size, comm::find_joins(comm, entries, labels));
}

std::size_t GatherScatter::size() const noexcept { return state_ ? state_->size : 0; }

const Comm& GatherScatter::comm() const noexcept {
  static const Comm alone;
  return state_ ? state_->comm : alone;
}

void GatherScatter::combine(const Memory& values, Comm::Op op) const {
  if (!state_) return;
  const auto turn = state_->take_turn();
  state_->start(values, op);
  state_->finish(values);
}

void GatherScatter::start(const Memory& values, Comm::Op op) const {
  if (!state_) return;
  const auto turn = state_->take_turn();
  state_->start(values, op);
}

void GatherScatter::finish(const Memory& values) const {
  if (!state_) return;
  const auto turn = state_->take_turn();
  state_->finish(values);
}

void GatherScatter::clear_copies(const Memory& values) const {
  if (state_) state_->clear_copies(values);
}

void GatherScatter::copy_from_owners(const Memory& values) const {
  clear_copies(values);
  sum(values);
}

std::span<const std::int32_t> GatherScatter::copies() const noexcept {
  return state_ ? state_->copies : std::span<const std::int32_t>();
}

std::span<const std::int32_t> GatherScatter::shared() const noexcept {
  return state_ ? state_->shared : std::span<const std::int32_t>();
}

std::vector<std::int32_t> GatherScatter::with_copies(std::span<const std::int32_t> entries) const {
  std::vector<std::int32_t> result;
  if (!state_) {
    result.assign(entries.begin(), entries.end());
    std::sort(result.begin(), result.end());
    result.erase(std::unique(result.begin(), result.end()), result.end());
    return result;
  }
  std::vector<double> marks(state_->size);
  for (const std::int32_t entry : entries) {
    require(entry >= 0 && entry < std::ssize(marks), "there is no entry {} in a vector of {}",
            entry, marks.size());
    marks[entry] = 1;
  }
  marks = state_->summed(marks);
  for (std::int32_t entry = 0; entry < std::ssize(marks); ++entry) {
    if (marks[entry] != 0) result.push_back(entry);
  }
  return result;
}

std::int64_t GatherScatter::count_unknowns(std::size_t size) const {
  require(!state_ || size == state_->size, "the gather-scatter is for {} entries, not {}",
          state_ ? state_->size : 0, size);
  return comm().total(static_cast<std::int64_t>(size - copies().size()));
}

std::vector<std::int64_t> GatherScatter::number_unknowns(std::size_t size) const {
  require(count_unknowns(size) < std::int64_t{1} << 53, "there are 2^53 unknowns or more");
  std::vector<double> numbers(size, 1);
  for (const std::int32_t copy : copies()) numbers[copy] = 0;
  std::int64_t next = comm().total_before(static_cast<std::int64_t>(size - copies().size()));
  for (double& number : numbers) {
    if (number != 0) number = static_cast<double>(next++);
  }
  if (state_) numbers = state_->summed(numbers);
  return {numbers.begin(), numbers.end()};
}

std::span<const GatherScatter::Neighbour> GatherScatter::neighbours() const noexcept {
  return state_ ? state_->neighbours : std::span<const Neighbour>();
}

}  // namespace kiln
