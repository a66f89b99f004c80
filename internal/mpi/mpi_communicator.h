#ifndef OCCATOR_INTERNAL_MPI_MPI_COMMUNICATOR_H_
#define OCCATOR_INTERNAL_MPI_MPI_COMMUNICATOR_H_

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "internal/base/communicator.h"

namespace occator::internal {

// The ranks of a duplicate of an MPI communicator, so that no message of the caller's is mistaken
// for one of ours. An error of MPI's own ends the job, since the ranks could no longer agree on it.
class MpiCommunicator final : public Communicator {
 public:
  // Collective. Fails if MPI is not running or `ranks` is no intracommunicator, and on every rank
  // if one has no memory.
  static std::unique_ptr<MpiCommunicator> Duplicate(MPI_Comm ranks);
  // May run after MPI_Finalize.
  ~MpiCommunicator() override;

  // The rank's device, by its number among the ranks of its node. They take turns through `listed`,
  // or else OCCATOR_DEVICES, or else the node's GPUs. Without any, it is the host.
  int ChooseDevice(const std::vector<int>& listed) const;
  // `requested`, or else OMP_NUM_THREADS, or else this rank's part of the cores that it may use.
  int ChooseNumThreads(int requested) const;

  int node() const override { return node_; }
  void ReserveSends(int64_t count) override { sending_.reserve(count); }
  void Receive(int from, int tag, void* data, int64_t bytes) override;
  void WaitForSends() override;
  bool ReachesGpuMemory() const override;

 private:
  MpiCommunicator(int rank, int size);

  void FindNeighbours();
  void GatherBytes(const void* own, int bytes, void* all) override;
  void ExchangeBytes(const Outgoing* sends, const Incoming* receives) override;
  void StartSend(int to, int tag, const Outgoing& message) override;

  // The first carries the collectives, and the second the messages with the caller's tags.
  MPI_Comm collectives_ = MPI_COMM_NULL;
  MPI_Comm messages_ = MPI_COMM_NULL;
  int node_ = 0;
  int rank_on_node_ = 0;
  int num_cores_ = 1;
  std::vector<MPI_Request> exchanging_;
  std::vector<MPI_Request> sending_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_MPI_MPI_COMMUNICATOR_H_
