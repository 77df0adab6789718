#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "comm/transport.hpp"
#include "kiln/error.hpp"

namespace kiln::comm {
namespace {

void check(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw Error(ErrorKind::device, "MPI failed: " + std::string(text.data(), length));
}

bool is_initialised() {
  int flag = 0;
  MPI_Initialized(&flag);
  return flag != 0;
}

/// Whether this is a child of `fork`, whose parent's connections to other ranks are not its own.
bool is_forked = false;

void require_own_mpi() {
  if (!is_forked) return;
  throw Error(ErrorKind::unavailable,
              "MPI cannot be used in a child of fork(), because the parent has started it");
}

/// Whether MPI must be left alone.
bool is_finalised() {
  if (is_forked) return true;
  int flag = 0;
  MPI_Finalized(&flag);
  return flag != 0;
}

/// An `MPI_Request` is a pointer in some libraries and an int in others.
MPI_Request* request_of(Pending& pending) {
  return reinterpret_cast<MPI_Request*>(&pending.handle);
}

MPI_Datatype datatype_of(ElementType type) {
  switch (type) {
    case ElementType::float64:
      return MPI_DOUBLE;
    case ElementType::float32:
      return MPI_FLOAT;
    case ElementType::int32:
      return MPI_INT32_T;
    default:
      return MPI_INT64_T;
  }
}

MPI_Op operation_of(Comm::Op op) {
  if (op == Comm::Op::sum) return MPI_SUM;
  return op == Comm::Op::min ? MPI_MIN : MPI_MAX;
}

int count_sharing_processors(MPI_Comm machine) {
  cpu_set_t mine;
  CPU_ZERO(&mine);
  sched_getaffinity(0, sizeof(mine), &mine);
  std::array<int, CPU_SETSIZE> users{};
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) users[cpu] = CPU_ISSET(cpu, &mine) ? 1 : 0;
  check(MPI_Allreduce(MPI_IN_PLACE, users.data(), CPU_SETSIZE, MPI_INT, MPI_SUM, machine));
  int most = 1;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mine)) most = std::max(most, users[cpu]);
  }
  return most;
}

/// Asks one of the `MPIX_Query_*_support` functions, which not every library has.
bool library_supports(const char* query) {
  const auto function = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, query));
  return function != nullptr && function() == 1;
}

bool library_is(std::string_view name) {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return std::string_view(text.data()).find(name) != std::string_view::npos;
}

bool is_switched_on(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::atoi(value) > 0;
}

class Communicator final : public Transport {
 public:
  explicit Communicator(MPI_Comm original) {
    check(MPI_Comm_dup(original, &comm_));
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(comm_, &ranks_.rank);
    MPI_Comm_size(comm_, &ranks_.size);
    ranks_.fortran_handle = MPI_Comm_c2f(comm_);
    MPI_Comm machine = MPI_COMM_NULL;
    check(MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, ranks_.rank, MPI_INFO_NULL, &machine));
    MPI_Comm_rank(machine, &ranks_.local_rank);
    ranks_.sharing_processors = count_sharing_processors(machine);
    MPI_Comm_free(&machine);
  }
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() override {
    if (!is_finalised()) MPI_Comm_free(&comm_);
  }

  [[nodiscard]] const Ranks& ranks() const noexcept override { return ranks_; }

  Pending barrier() override { return begin(MPI_Ibarrier); }
  Pending reduce(void* values, int count, ElementType type, Comm::Op op) override {
    return begin(MPI_Iallreduce, MPI_IN_PLACE, values, count, datatype_of(type), operation_of(op));
  }
  Pending running_sum(std::int64_t& value) override {
    return begin(MPI_Iscan, MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM);
  }
  Pending broadcast(std::span<std::byte> bytes, int root) override {
    return begin(MPI_Ibcast, bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, root);
  }
  Pending transpose(const std::int64_t* sent, std::int64_t* received) override {
    return begin(MPI_Ialltoall, sent, 1, MPI_INT64_T, received, 1, MPI_INT64_T);
  }

  Pending send(std::span<const std::byte> bytes, int to, int tag) override {
    return begin(MPI_Isend, bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, to, tag);
  }
  Pending receive(std::span<std::byte> bytes, int from, int tag) override {
    const int count = static_cast<int>(bytes.size());
    Pending pending = begin(MPI_Irecv, bytes.data(), count, MPI_BYTE, from, tag);
    pending.expected_bytes = count;
    return pending;
  }
  std::optional<Envelope> probe(int tag) override {
    require_own_mpi();
    int found = 0;
    MPI_Status status;
    check(MPI_Iprobe(MPI_ANY_SOURCE, tag, comm_, &found, &status));
    if (found == 0) return std::nullopt;
    return Envelope{status.MPI_SOURCE, static_cast<std::size_t>(bytes_of(status))};
  }

  bool test(Pending& pending) override {
    require_own_mpi();
    int done = 0;
    MPI_Status status;
    check(MPI_Test(request_of(pending), &done, &status));
    if (done != 0 && pending.expected_bytes >= 0 && bytes_of(status) != pending.expected_bytes) {
      throw Error(ErrorKind::invalid_argument,
                  "rank " + std::to_string(status.MPI_SOURCE) + " sent " +
                      std::to_string(bytes_of(status)) + " bytes where " +
                      std::to_string(pending.expected_bytes) + " were expected");
    }
    return done != 0;
  }
  void abandon(Pending& pending) noexcept override {
    if (is_finalised() || *request_of(pending) == MPI_REQUEST_NULL) return;
    if (pending.expected_bytes >= 0) MPI_Cancel(request_of(pending));
    MPI_Request_free(request_of(pending));
  }

  [[nodiscard]] bool reaches(std::string_view runtime) const override {
    if (runtime.empty()) return false;
    // A cluster may set these for everyone, whichever library they use.
    if (is_cray_) return is_switched_on("MPICH_GPU_SUPPORT_ENABLED");
    if (is_intel_) return runtime == "level-zero" && is_switched_on("I_MPI_OFFLOAD");
    if (runtime == "cuda") return library_supports("MPIX_Query_cuda_support");
    if (runtime == "level-zero") return library_supports("MPIX_Query_ze_support");
    return library_supports("MPIX_Query_rocm_support") ||
           library_supports("MPIX_Query_hip_support");
  }
  void abort(int status) override {
    if (is_forked) std::_Exit(status);
    MPI_Abort(comm_, status);
  }

 private:
  /// Calls a function whose last two parameters are the communicator and the request.
  template <class Function, class... Arguments>
  Pending begin(Function function, Arguments... arguments) {
    require_own_mpi();
    Pending pending;
    check(function(arguments..., comm_, request_of(pending)));
    return pending;
  }

  static int bytes_of(const MPI_Status& status) {
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    return count;
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  Ranks ranks_;
  bool is_cray_ = library_is("CRAY MPICH");
  bool is_intel_ = library_is("Intel(R) MPI");
};

bool start() {
  require_own_mpi();
  [[maybe_unused]] static const int watching =
      pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  if (is_finalised()) throw Error(ErrorKind::unavailable, "MPI has been finalised");
  // MPI's own components, and the queries above, look for its symbols in the global scope.
  if (Dl_info library; dladdr(reinterpret_cast<void*>(&PMPI_Init), &library) != 0) {
    dlopen(library.dli_fname, RTLD_NOW | RTLD_GLOBAL | RTLD_NOLOAD);
  }
  if (is_initialised()) return false;
  int provided = 0;
  check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided));
  return true;
}

void stop() {
  if (!is_finalised()) MPI_Finalize();
}

int world_handle() { return MPI_Comm_c2f(MPI_COMM_WORLD); }

std::unique_ptr<Transport> open(int fortran_handle) {
  MPI_Comm original = MPI_Comm_f2c(fortran_handle);
  if (original == MPI_COMM_NULL || original == MPI_Comm{}) {
    throw Error(ErrorKind::invalid_argument,
                "no communicator has the Fortran handle " + std::to_string(fortran_handle));
  }
  return std::make_unique<Communicator>(original);
}

}  // namespace
}  // namespace kiln::comm

extern "C" const kiln::comm::MpiPlugin* kiln_mpi_plugin() {
  using namespace kiln::comm;
  static const MpiPlugin plugin{.start = start,
                                .stop = stop,
                                .is_finalised = is_finalised,
                                .world_handle = world_handle,
                                .open = open};
  return &plugin;
}
