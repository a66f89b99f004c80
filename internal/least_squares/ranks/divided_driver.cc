#include "internal/least_squares/ranks/divided_driver.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <tuple>
#include <utility>

#include "internal/base/parallel.h"
#include "internal/device/trace.h"
#include "internal/least_squares/ranks/share_driver.h"

namespace occator::internal {
namespace {

constexpr int64_t kRecordsPerRange = 1 << 14;

// Copies the chosen records of `size` elements each.
template <typename T>
void GatherRecords(const T* from, int64_t size, const std::vector<int>& chosen, int num_threads,
                   T* to) {
  ParallelFor(num_threads, SizeOf(chosen), kRecordsPerRange,
              [&](int64_t i) { std::copy_n(from + chosen[i] * size, size, to + i * size); });
}

template <typename T>
std::vector<T> RecordsOf(const T* from, int64_t size, const std::vector<int>& chosen,
                         int num_threads) {
  std::vector<T> records(chosen.size() * size);
  GatherRecords(from, size, chosen, num_threads, records.data());
  return records;
}

// The first function that keeps the whole problem on one device, if there is one.
std::string FindIndivisible(const ProblemDescription& problem, bool among_batches) {
  for (int a = 0; a < SizeOf(problem.arrays); ++a) {
    if (!problem.arrays[a].manifold) continue;
    const Manifold::Shape shape = problem.arrays[a].manifold->shape();
    if (!shape.divisible || !shape.thread_safe || !shape.jacobian_is_thread_safe) {
      return Concat("the manifold of parameter array ", a);
    }
  }
  for (int b = 0; among_batches && b < SizeOf(problem.batches); ++b) {
    if (!IsDivisible(problem.batches[b])) return NameOfBatch(problem, b);
  }
  return "";
}

}  // namespace

std::vector<int> DevicesOfShares(const std::vector<int>& devices) {
  std::vector<int> gpus;
  std::remove_copy(devices.begin(), devices.end(), std::back_inserter(gpus), kHost);
  return gpus.empty() ? devices : gpus;
}

// The caller's arrays, checked and on the host.
struct DividedDriver::Whole {
  Whole(const ProblemDescription& description, int num_threads)
      : host(GetDevice(kHost), num_threads, num_threads, /*memory_limit=*/0),
        problem(description, host, /*for_evaluation=*/false),
        point(problem.NewPoint()) {}

  SolverDevice host;
  DeviceProblem problem;
  Point point;
};

// The arrays of one share, on the host.
struct DividedDriver::Share {
  struct BatchArrays {
    std::vector<Buffer<int>> indices;
    // Aligned for any functor.
    Array<char> measurements;
    std::vector<double> weights;
  };

  explicit Share(Communicator& ranks) : driver(ranks) {}

  std::vector<std::vector<double>> values;
  std::vector<BatchArrays> batches;
  ShareDriver driver;
};

DividedDriver::DividedDriver(const ProblemDescription& problem) : problem_(problem) {}

DividedDriver::~DividedDriver() = default;

bool DividedDriver::Divide(const DriverOptions& options, std::vector<std::string>& warnings) {
  const auto refuse = [&] {
    warnings.push_back(Concat("the first device took all the residuals, since ",
                              FindIndivisible(problem_, /*among_batches=*/true),
                              " is not divisible"));
    return false;
  };
  std::vector<bool> divisible;
  bool any_is_divided = false;
  for (const Batch& batch : problem_.batches) {
    divisible.push_back(IsDivisible(batch));
    any_is_divided = any_is_divided || (divisible.back() && batch.shape.num_entries > 0);
  }
  if (!any_is_divided || !FindIndivisible(problem_, /*among_batches=*/false).empty())
    return refuse();

  if (!whole_ || whole_->host.num_threads() != options.num_threads) {
    whole_ = std::make_unique<Whole>(problem_, options.num_threads);
  }
  const bool has_new_indices = whole_->problem.LoadIndices();
  if (!has_new_indices && devices_ == options.devices && rule_ == options.elimination &&
      divisible_ == divisible) {
    return true;
  }
  shares_.clear();
  devices_ = options.devices;
  rule_ = options.elimination;
  divisible_ = std::move(divisible);
  const auto count = static_cast<int>(DevicesOfShares(devices_).size());
  division_ = DivideProblem(whole_->problem, rule_, count);
  if (!division_) return refuse();
  ranks_.emplace(count);
  shares_.resize(count);
  return true;
}

ProblemDescription DividedDriver::Extract(int rank, const DriverOptions& options,
                                          Share& share) const {
  const ScopedTrace trace("extract share");
  const DeviceProblem& whole = whole_->problem;
  const Division::Share& chosen = division_->shares[rank];
  const int threads = options.num_threads;
  ProblemDescription part;
  part.arguments_are_distinct = true;
  share.values.resize(problem_.arrays.size());
  for (int a = 0; a < SizeOf(problem_.arrays); ++a) {
    const ParameterArray& given = problem_.arrays[a];
    const std::vector<int>& blocks = chosen.blocks[a];
    const auto bounds = [&](const std::vector<double>& all) {
      return SizeOf(all) > given.size ? RecordsOf(all.data(), given.size, blocks, threads) : all;
    };
    share.values[a] = RecordsOf<double>(whole_->point.values + whole.arrays()[a].first_value,
                                        given.size, blocks, threads);
    part.arrays.push_back(
        {share.values[a], given.size, given.tangent_size, given.manifold,
         RecordsOf(given.held.data(), given.held.empty() ? 0 : 1, blocks, threads),
         bounds(given.lower), bounds(given.upper), division_->num_replicated[a]});
    part.eliminable.resize(part.eliminable.size() + blocks.size(), 1);
  }

  share.batches.resize(problem_.batches.size());
  for (int b = 0; b < SizeOf(problem_.batches); ++b) {
    const Batch& given = problem_.batches[b];
    const DeviceProblem::Inputs& inputs = whole.batches()[b].on_device;
    const std::vector<int>& entries = chosen.entries[b];
    Batch& batch = part.batches.emplace_back(given);
    if (!divisible_[b] && rank == 0) continue;
    Share::BatchArrays& arrays = share.batches[b];
    const int64_t count = std::max<int64_t>(given.shape.num_entries, 1);
    const int64_t bytes = given.shape.measurements.size() / count;
    GrowTo(GetDevice(kHost), bytes * SizeOf(entries), &arrays.measurements);
    GatherRecords(static_cast<const char*>(inputs.measurements), bytes, entries, threads,
                  arrays.measurements.data());
    arrays.weights = RecordsOf(inputs.weights, given.weights.size() / count, entries, threads);
    batch.shape.num_entries = SizeOf(entries);
    batch.shape.measurements = {arrays.measurements.data(), bytes * SizeOf(entries)};
    batch.weights = arrays.weights;
    batch.gpu_pointer = nullptr;
    if (!divisible_[b]) batch.loss = nullptr;
    arrays.indices.resize(given.arity());
    for (int k = 0; k < given.arity(); ++k) {
      Buffer<int>& indices = arrays.indices[k];
      const int* places =
          division_->places.data() + whole.arrays()[given.arguments[k].array].first_block;
      if (indices.size() != entries.size()) {
        indices.resize(entries.size());
        ParallelFor(threads, SizeOf(entries), kRecordsPerRange,
                    [&](int64_t i) { indices[i] = places[inputs.indices[k][entries[i]]]; });
      }
      batch.arguments[k].indices = {indices.data(), SizeOf(indices)};
    }
  }
  return part;
}

void DividedDriver::Collect() {
  for (int rank = 0; rank < SizeOf(shares_); ++rank) {
    for (int a = 0; a < SizeOf(problem_.arrays); ++a) {
      const int64_t size = problem_.arrays[a].size;
      const std::vector<int>& blocks = division_->shares[rank].blocks[a];
      double* values = whole_->point.values + whole_->problem.arrays()[a].first_value;
      for (int64_t i = rank == 0 ? 0 : division_->num_replicated[a]; i < SizeOf(blocks); ++i) {
        std::copy_n(&shares_[rank]->values[a][i * size], size, values + blocks[i] * size);
      }
    }
  }
}

void DividedDriver::LocateFailure(const std::vector<DriverReport>& reports,
                                  DriverReport& report) const {
  EntryId& first = report.failed_entry = {};
  report.failed_block = -1;
  for (size_t rank = 0; rank < reports.size(); ++rank) {
    const Division::Share& share = division_->shares[rank];
    if (int64_t block = reports[rank].failed_block; block >= 0) {
      int a = 0;
      while (block >= SizeOf(share.blocks[a])) block -= SizeOf(share.blocks[a++]);
      block = whole_->problem.arrays()[a].first_block + share.blocks[a][block];
      if (report.failed_block < 0 || block < report.failed_block) report.failed_block = block;
    }
    EntryId id = reports[rank].failed_entry;
    if (id.batch < 0) continue;
    id.entry = share.entries[id.batch][id.entry];
    if (first.batch < 0 || std::tie(id.batch, id.entry) < std::tie(first.batch, first.entry))
      first = id;
  }
  // The manifolds come first in a pass.
  if (report.failed_block >= 0) first = {};
}

void DividedDriver::Solve(const DriverOptions& options, DriverReport& report) {
  whole_->problem.LoadValues(whole_->point);
  whole_->problem.LoadMeasurements();
  const std::vector<int> devices = DevicesOfShares(options.devices);
  std::vector<DriverReport> reports(devices.size());
  ranks_->Run([&](Communicator& ranks) {
    const int rank = ranks.rank();
    DriverOptions own = options;
    own.devices = {devices[rank]};
    own.num_threads = std::max(options.num_threads / ranks.size(), 1);
    own.memory_limit =
        DivideUp(options.memory_limit, std::count(devices.begin(), devices.end(), devices[rank]));
    // The division has decided what to eliminate.
    own.elimination.keeps_long_tracks = false;
    own.model.solver.process_devices = options.devices;
    own.model.solver.process_threads = options.num_threads;
    // Only the thread that called Solve calls back.
    if (rank > 0) {
      own.stream = nullptr;
      own.minimizer.observe = nullptr;
      own.model.solver.poll = nullptr;
    }
    if (!shares_[rank]) shares_[rank] = std::make_unique<Share>(ranks);
    shares_[rank]->driver.Solve(Extract(rank, own, *shares_[rank]), own, reports[rank]);
  });

  std::vector<std::string> warnings = std::move(report.warnings);
  for (const DriverReport& part : reports) {
    for (const std::string& warning : part.warnings) {
      if (std::find(warnings.begin(), warnings.end(), warning) == warnings.end())
        warnings.push_back(warning);
    }
  }
  report = reports.front();
  report.devices = options.devices;
  report.warnings = std::move(warnings);
  LocateFailure(reports, report);
  if (!report.has_result()) return;
  Collect();
  whole_->problem.StoreValues(whole_->point);
}

}  // namespace occator::internal
