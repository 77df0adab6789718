// A program that runs MPI itself, and gives Kiln a communicator of the odd or of the even ranks.
#include <mpi.h>

#include <cstdio>

#include "kiln/comm.hpp"
#include "kiln/mesh.hpp"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  try {
    const kiln::Comm world = kiln::Comm::world();
    const kiln::Comm comm = kiln::Comm::wrap(MPI_Comm_c2f(half));
    const kiln::Mesh mesh = kiln::Mesh::open("box:4x3", comm);
    std::printf("%d of %d: sum %g, elements %d\n", rank, world.size(), comm.sum(rank),
                mesh.element_count());
    MPI_Comm_free(&half);
    return MPI_Finalize();  // Kiln's objects outlive MPI.
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
