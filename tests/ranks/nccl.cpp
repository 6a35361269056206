// A stand-in for NCCL on the emulated GPU, whose memory is the host's. MPI makes the sums.
#pragma GCC visibility push(default)
#include <cuda.h>
#include <nccl.h>
#pragma GCC visibility pop

#include <cstring>
#include <list>

#include "plugins/collectives/world.hpp"

struct Sum {
  void* values;
  int count;
};

constexpr ncclUniqueId the_id{"from rank 0"};

struct ncclComm {
  std::list<Sum> sums;  // which a graph may run again
};

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "an emulated error"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  *id = the_id;
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int /*ranks*/, ncclUniqueId id, int /*rank*/) {
  if (std::memcmp(&id, &the_id, sizeof id) != 0) return ncclInvalidArgument;
  *comm = new ncclComm;
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  if (sendbuff != recvbuff || datatype != ncclFloat32 || op != ncclSum) return ncclInvalidArgument;
  const CUhostFn run = [](void* data) {
    const Sum& sum = *static_cast<Sum*>(data);
    SX_MPI(MPI_Allreduce, MPI_IN_PLACE, sum.values, sum.count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  };
  Sum& sum = comm->sums.emplace_back(Sum{recvbuff, int(count)});
  return cuLaunchHostFunc(stream, run, &sum) == CUDA_SUCCESS ? ncclSuccess : ncclUnhandledCudaError;
}
