// A rank that opens the device named by its first argument, and prints what became of it. MPI poses
// as the library that the second names, and as one that reaches the memory of CUDA and Level Zero.
#include <mpi.h>

#include <cstdio>
#include <cstring>
#include <set>
#include <string>

#include "../stand_ins/stand_in.hpp"
#include "kiln/comm.hpp"
#include "kiln/device.hpp"
#include "kiln/gather_scatter.hpp"

namespace {

const char* library = "";
std::set<int> gpus_at_sends;

std::string listed(const std::set<int>& gpus) {
  std::string text;
  for (const int gpu : gpus) text += " " + std::to_string(gpu);
  return text;
}

void exchange(const kiln::Comm& world, const kiln::Device& device) {
  const auto sent = device.upload(std::vector{1.0});
  const auto received = device.allocate<double>(1);
  const kiln::GatherScatter joined(device, world, std::vector<std::int64_t>{0});
  joined.sum(sent);  // Builds its kernels, which takes messages of its own.
  world.barrier();
  gpus_at_sends.clear();
  auto request = world.send(sent, (world.rank() + 1) % world.size());
  world.receive(received, (world.rank() + world.size() - 1) % world.size()).wait();
  request.wait();
  joined.sum(sent);
}

}  // namespace

extern "C" {
int MPIX_Query_cuda_support() { return 1; }
int MPIX_Query_ze_support() { return 1; }

int MPI_Get_library_version(char* text, int* length) {
  *length = std::sprintf(text, "%s", library);
  return MPI_SUCCESS;
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  gpus_at_sends.insert(kiln_stand_in()->current());
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  library = argv[2];
  const kiln::Comm world = kiln::Comm::world();
  const kiln::Device device = world.device(argv[1]);
  std::string line = "rank " + std::to_string(world.rank()) + " has " + device.info().description +
                     (world.reaches(device) ? ", reached" : ", staged");
  if (device.backend() == "cuda") {
    exchange(world, device);
    line +=
        ", contexts" + listed(kiln_stand_in()->contexts) + ", sends from" + listed(gpus_at_sends);
  }
  std::printf("%s.\n", line.c_str());
  return kiln_stand_in()->misplaced_calls;
}
