#include "internal/mpi/mpi_communicator.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "internal/base/cores.h"
#include "internal/base/parallel.h"
#include "internal/device/device.h"
#include "internal/device/selection.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

namespace occator::internal {
namespace {

// MPI counts in int, so longer messages go in parts.
constexpr int64_t kPartBytes = int64_t{1} << 30;

int PartAt(int64_t done, int64_t bytes) {
  return static_cast<int>(std::clamp<int64_t>(bytes - done, 0, kPartBytes));
}

bool MpiIsRunning() {
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

MPI_Comm FatalDuplicate(MPI_Comm ranks) {
  MPI_Comm duplicate = MPI_COMM_NULL;
  if (MPI_Comm_dup(ranks, &duplicate) != MPI_SUCCESS) MPI_Abort(ranks, EXIT_FAILURE);
  MPI_Comm_set_errhandler(duplicate, MPI_ERRORS_ARE_FATAL);
  return duplicate;
}

}  // namespace

std::unique_ptr<MpiCommunicator> MpiCommunicator::Duplicate(MPI_Comm ranks) {
  Require(MpiIsRunning(), "MPI is not running; call MPI_Init first");
  Require(ranks != MPI_COMM_NULL, "the communicator is MPI_COMM_NULL");
  int joins_two_groups = 0;
  MPI_Comm_test_inter(ranks, &joins_two_groups);
  Require(joins_two_groups == 0, "the communicator is an intercommunicator; merge its groups");
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(ranks, &rank);
  MPI_Comm_size(ranks, &size);
  std::unique_ptr<MpiCommunicator> result;
  int all_have_room = HasRoomFor([&] { result.reset(new MpiCommunicator(rank, size)); }) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &all_have_room, 1, MPI_INT, MPI_MIN, ranks);
  if (all_have_room == 0) Fail(StatusCode::kOutOfMemory, "out of memory");
  result->collectives_ = FatalDuplicate(ranks);
  result->messages_ = FatalDuplicate(ranks);
  result->FindNeighbours();
  return result;
}

MpiCommunicator::MpiCommunicator(int rank, int size) : Communicator(rank, size) {
  exchanging_.reserve(size_t{2} * size);
}

MpiCommunicator::~MpiCommunicator() {
  if (collectives_ == MPI_COMM_NULL || !MpiIsRunning()) return;
  MPI_Comm_free(&collectives_);
  MPI_Comm_free(&messages_);
}

void MpiCommunicator::FindNeighbours() {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(collectives_, MPI_COMM_TYPE_SHARED, rank(), MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank_on_node_);
  node_ = rank();
  MPI_Bcast(&node_, 1, MPI_INT, 0, node);
  // Each core is divided among the ranks that may run on it.
  const cpu_set_t own = UsableCores().value_or(cpu_set_t());
  std::array<int, CPU_SETSIZE> users = {};
  for (int core = 0; core < CPU_SETSIZE; ++core) users[core] = CPU_ISSET(core, &own) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, users.data(), CPU_SETSIZE, MPI_INT, MPI_SUM, node);
  MPI_Comm_free(&node);
  const int most_users = *std::max_element(users.begin(), users.end());
  num_cores_ = std::max(CPU_COUNT(&own) / std::max(most_users, 1), 1);
}

int MpiCommunicator::ChooseDevice(const std::vector<int>& listed) const {
  std::vector<int> devices = RequestedShares(listed);
  Require(devices.size() < 2 || devices.back() != kHost,
          "across ranks the host holds no share beside GPUs; list it alone, or list only GPUs");
  if (devices.empty()) {
    for (int gpu = 0; gpu < NumGpus(); ++gpu) devices.push_back(gpu);
  }
  return devices.empty() ? kHost : devices[rank_on_node_ % devices.size()];
}

int MpiCommunicator::ChooseNumThreads(int requested) const {
  const bool is_given = requested != 0 || std::getenv("OMP_NUM_THREADS") != nullptr;
  return is_given ? ResolveNumThreads(requested) : std::min(num_cores_, ResolveNumThreads(0));
}

bool MpiCommunicator::ReachesGpuMemory() const {
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
  return MPIX_Query_cuda_support() != 0;
#else
  return false;
#endif
}

void MpiCommunicator::GatherBytes(const void* own, int bytes, void* all) {
  MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, collectives_);
}

void MpiCommunicator::ExchangeBytes(const Outgoing* sends, const Incoming* receives) {
  for (int64_t done = 0; done == 0 || !exchanging_.empty(); done += kPartBytes) {
    exchanging_.clear();
    for (int r = 0; r < size(); ++r) {
      if (const int part = PartAt(done, receives[r].bytes); part > 0) {
        MPI_Irecv(static_cast<char*>(receives[r].data) + done, part, MPI_BYTE, r, 0, collectives_,
                  &exchanging_.emplace_back());
      }
      if (const int part = PartAt(done, sends[r].bytes); part > 0) {
        MPI_Isend(static_cast<const char*>(sends[r].data) + done, part, MPI_BYTE, r, 0,
                  collectives_, &exchanging_.emplace_back());
      }
    }
    MPI_Waitall(static_cast<int>(exchanging_.size()), exchanging_.data(), MPI_STATUSES_IGNORE);
  }
}

void MpiCommunicator::StartSend(int to, int tag, const Outgoing& message) {
  for (int64_t done = 0; done < message.bytes; done += kPartBytes) {
    MPI_Isend(static_cast<const char*>(message.data) + done, PartAt(done, message.bytes), MPI_BYTE,
              to, tag, messages_, &sending_.emplace_back());
  }
}

void MpiCommunicator::Receive(int from, int tag, void* data, int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += kPartBytes) {
    MPI_Recv(static_cast<char*>(data) + done, PartAt(done, bytes), MPI_BYTE, from, tag, messages_,
             MPI_STATUS_IGNORE);
  }
}

void MpiCommunicator::WaitForSends() {
  MPI_Waitall(static_cast<int>(sending_.size()), sending_.data(), MPI_STATUSES_IGNORE);
  sending_.clear();
}

}  // namespace occator::internal
