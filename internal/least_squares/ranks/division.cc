#include "internal/least_squares/ranks/division.h"

#include "internal/base/partition.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

constexpr int kNoOwner = -1;

// For each block, the share of which it is a local one.
std::vector<int> ChooseBlockOwners(const DeviceProblem& problem, EliminationRule rule,
                                   int num_shares) {
  // Points are worth dividing even if the linear solver keeps them.
  if (rule.when == EliminationRule::kNever) rule.when = EliminationRule::kIfMostUnknowns;
  TableBuilder builder(problem.device());
  const BlockPattern pattern = FindBlockPattern(problem, builder);
  const Elimination elimination = ChooseElimination(problem, pattern, rule, builder);
  std::vector<int> owners(pattern.num_blocks);
  for (int block = 0; block < pattern.num_blocks; ++block) {
    if (elimination.Eliminates(block, pattern.counts[block])) owners[block] = pattern.counts[block];
  }
  // Until here, the list held the rows of each local block.
  const std::vector<int64_t> cuts = CutEvenly(owners, num_shares);
  for (int share = 0; share < num_shares; ++share) {
    for (int64_t block = cuts[share]; block < cuts[share + 1]; ++block) {
      owners[block] = owners[block] > 0 ? share : kNoOwner;
    }
  }
  return owners;
}

void DivideBlocks(const DeviceProblem& problem, const std::vector<int>& owners,
                  Division& division) {
  division.places.resize(owners.size());
  for (int a = 0; a < SizeOf(problem.arrays()); ++a) {
    const int first = problem.arrays()[a].first_block;
    const int64_t count = problem.description().arrays[a].num_blocks();
    const auto add = [&](std::vector<int>& list, int block) {
      division.places[first + block] = static_cast<int>(list.size());
      list.push_back(block);
    };
    std::vector<int> replicated;
    for (int block = 0; block < count; ++block) {
      if (owners[first + block] == kNoOwner) add(replicated, block);
    }
    division.num_replicated.push_back(static_cast<int>(replicated.size()));
    for (Division::Share& share : division.shares) share.blocks.push_back(replicated);
    for (int block = 0; block < count; ++block) {
      const int owner = owners[first + block];
      if (owner != kNoOwner) add(division.shares[owner].blocks[a], block);
    }
  }
}

void DivideEntries(const DeviceProblem& problem, int b, const std::vector<int>& owners,
                   Division& division) {
  const Batch& batch = problem.description().batches[b];
  const std::vector<const int*>& indices = problem.batches()[b].on_device.indices;
  const int64_t count = batch.shape.num_entries;
  const int64_t num_shares = IsDivisible(batch) ? SizeOf(division.shares) : 1;
  for (Division::Share& share : division.shares) share.entries.emplace_back();
  for (int entry = 0; entry < count; ++entry) {
    int owner = kNoOwner;
    for (int k = 0; k < batch.arity() && owner == kNoOwner; ++k) {
      owner = owners[problem.arrays()[batch.arguments[k].array].first_block + indices[k][entry]];
    }
    division.shares[owner != kNoOwner ? owner : entry * num_shares / count].entries[b].push_back(
        entry);
  }
}

}  // namespace

bool IsDivisible(const Batch& batch) {
  const ResidualBatch::Shape& shape = batch.shape;
  const auto allows = [](const FunctionTraits& traits) {
    return traits.divisible && traits.thread_safe;
  };
  if (shape.num_entries == 0) return true;
  return allows(shape) && batch.gpu_pointer == nullptr &&
         shape.measurements.size() % shape.num_entries == 0 &&
         (!batch.loss || allows(batch.loss->traits()));
}

std::optional<Division> DivideProblem(const DeviceProblem& problem, EliminationRule rule,
                                      int num_shares) {
  const ScopedTrace trace("divide");
  const ProblemDescription& description = problem.description();
  const std::vector<int> owners = ChooseBlockOwners(problem, rule, num_shares);
  Division division;
  division.shares.resize(num_shares);
  DivideBlocks(problem, owners, division);
  for (int b = 0; b < SizeOf(description.batches); ++b) {
    const Batch& batch = description.batches[b];
    for (const auto& [array, indices] : batch.arguments) {
      const bool is_renumbered =
          division.num_replicated[array] < description.arrays[array].num_blocks();
      if (is_renumbered && !IsDivisible(batch)) return std::nullopt;
    }
    DivideEntries(problem, b, owners, division);
  }
  return division;
}

}  // namespace occator::internal
