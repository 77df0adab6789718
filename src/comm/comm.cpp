#include "kiln/comm.hpp"

#include <algorithm>

#include "comm/waiting.hpp"
#include "comm/world.hpp"
#include "kiln/device.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

void reduce_on_host(const Comm& comm, std::span<std::byte> bytes, ElementType type, Comm::Op op) {
  if (comm.size() == 1) return;
  for (std::size_t first = 0; first < bytes.size(); first += comm::piece_bytes) {
    const auto count =
        static_cast<int>(std::min(comm::piece_bytes, bytes.size() - first) / size_of(type));
    comm::wait(*comm.transport(), comm.transport()->reduce(&bytes[first], count, type, op));
  }
}

std::shared_ptr<comm::Transfer> begin_transfer(const Comm& comm, int peer, int tag) {
  require(peer >= 0 && peer < comm.size() && peer != comm.rank(),
          "rank {} of {} cannot exchange messages with rank {}", comm.rank(), comm.size(), peer);
  require(tag >= 0 && tag <= Comm::max_tag, "a message's tag is from 0 to {}, not {}",
          Comm::max_tag, tag);
  return std::make_shared<comm::Transfer>(comm.transport());
}

/// Where MPI finds the bytes of `values`, once the device is done with them.
std::span<std::byte> place_of(const Comm& comm, const Memory& values, comm::Transfer& transfer) {
  if (values.empty()) return {};
  transfer.memory = values;
  values.device().finish();
  if (values.is_host_accessible() || comm.reaches(values.device())) {
    return {static_cast<std::byte*>(values.address()), values.size_bytes()};
  }
  transfer.staging.resize(values.size_bytes());
  return transfer.staging;
}

}  // namespace

void Comm::Request::wait() {
  if (!transfer_) return;
  transfer_->wait();
  if (transfer_->uploads) transfer_->memory.write_bytes(transfer_->staging);
  transfer_.reset();
}

Comm Comm::world() { return Comm(comm::world_transport()); }

Comm Comm::wrap(int fortran_handle) { return Comm(comm::start_mpi().open(fortran_handle)); }

int Comm::rank() const noexcept { return transport_ ? transport_->ranks().rank : 0; }
int Comm::size() const noexcept { return transport_ ? transport_->ranks().size : 1; }
int Comm::local_rank() const noexcept { return transport_ ? transport_->ranks().local_rank : 0; }

int Comm::fortran_handle() const {
  require(transport_ != nullptr, "a process alone has no MPI communicator");
  return transport_->ranks().fortran_handle;
}

void Comm::barrier() const {
  if (size() > 1) comm::wait(*transport_, transport_->barrier());
}

void Comm::reduce(std::span<double> values, Op op) const {
  reduce_on_host(*this, std::as_writable_bytes(values), ElementType::float64, op);
}

void Comm::reduce(std::span<std::int64_t> values, Op op) const {
  reduce_on_host(*this, std::as_writable_bytes(values), ElementType::int64, op);
}

void Comm::reduce(const Memory& values, Op op) const {
  if (values.empty()) return;
  const ElementType type = values.element_type();
  require(type == ElementType::float64 || type == ElementType::float32 ||
              type == ElementType::int32 || type == ElementType::int64,
          "ranks reduce double, float, int32 or int64, not {}", to_string(type));
  if (size() == 1) return;
  // Few MPI libraries reduce device memory without waiting, and solvers reduce a few numbers.
  std::vector<std::byte> bytes(values.size_bytes());
  values.read_bytes(bytes);
  reduce_on_host(*this, bytes, type, op);
  values.write_bytes(bytes);
}

std::int64_t Comm::total_before(std::int64_t value) const {
  std::int64_t running = value;
  if (size() > 1) comm::wait(*transport_, transport_->running_sum(running));
  return running - value;
}

void Comm::broadcast_bytes(std::span<std::byte> bytes, int root) const {
  require(root >= 0 && root < size(), "there is no rank {} among {}", root, size());
  for (std::size_t first = 0; size() > 1 && first < bytes.size(); first += comm::piece_bytes) {
    const auto piece = bytes.subspan(first, std::min(comm::piece_bytes, bytes.size() - first));
    comm::wait(*transport_, transport_->broadcast(piece, root));
  }
}

std::vector<std::string> Comm::exchange_bytes(
    std::span<const std::span<const std::byte>> outgoing) const {
  require(std::ssize(outgoing) == size(),
          "an exchange needs a message for each of {} ranks, not {}", size(), outgoing.size());
  std::vector<std::string> incoming(size());
  const std::span<const std::byte> own = outgoing[rank()];
  if (!own.empty()) incoming[rank()].assign(reinterpret_cast<const char*>(own.data()), own.size());
  if (size() == 1) return incoming;

  std::vector<std::int64_t> sent(size());
  std::vector<std::int64_t> received(size());
  std::ranges::transform(outgoing, sent.begin(), [](auto bytes) { return std::ssize(bytes); });
  comm::wait(*transport_, transport_->transpose(sent.data(), received.data()));
  comm::Transfer transfer(transport_);
  for (int peer = 0; peer < size(); ++peer) {
    if (peer == rank()) continue;
    incoming[peer].resize(received[peer]);
    if (received[peer] > 0) {
      transfer.receive(std::as_writable_bytes(std::span(incoming[peer])), peer, comm::exchange_tag);
    }
    if (sent[peer] > 0) transfer.send(outgoing[peer], peer, comm::exchange_tag);
  }
  transfer.wait();
  return incoming;
}

Comm::Request Comm::send(std::span<const std::byte> bytes, int to, int tag) const {
  Request request;
  request.transfer_ = begin_transfer(*this, to, tag);
  request.transfer_->send(bytes, to, tag);
  return request;
}

Comm::Request Comm::receive(std::span<std::byte> bytes, int from, int tag) const {
  Request request;
  request.transfer_ = begin_transfer(*this, from, tag);
  request.transfer_->receive(bytes, from, tag);
  return request;
}

Comm::Request Comm::send(const Memory& values, int to, int tag) const {
  Request request;
  request.transfer_ = begin_transfer(*this, to, tag);
  comm::Transfer& transfer = *request.transfer_;
  const std::span<std::byte> place = place_of(*this, values, transfer);
  if (!transfer.staging.empty()) values.read_bytes(place);
  transfer.send(place, to, tag);
  return request;
}

Comm::Request Comm::receive(const Memory& values, int from, int tag) const {
  Request request;
  request.transfer_ = begin_transfer(*this, from, tag);
  comm::Transfer& transfer = *request.transfer_;
  transfer.receive(place_of(*this, values, transfer), from, tag);
  transfer.uploads = !transfer.staging.empty();
  return request;
}

void Comm::abort(std::string_view message, int status) const {
  if (size() == 1) return comm::print_error(message);
  comm::abort_ranks(*transport_, message, status);
}

}  // namespace kiln
