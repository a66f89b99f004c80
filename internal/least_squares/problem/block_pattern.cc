#include "internal/least_squares/problem/block_pattern.h"

#include <algorithm>

namespace occator::internal {

BlockPattern FindBlockPattern(const DeviceProblem& problem, TableBuilder& builder) {
  const ProblemDescription& description = problem.description();
  const Queue& queue = builder.queue();
  const BlockPattern pattern = {problem.num_rows(),
                                problem.num_blocks(),
                                builder.Allocate<int>(problem.num_rows()),
                                builder.Allocate<int>(problem.num_rows() + 1),
                                builder.Allocate<int>(problem.num_cells()),
                                builder.Allocate<int>(problem.num_blocks()),
                                builder.Allocate<int>(problem.num_blocks())};
  for (int a = 0; a < SizeOf(description.arrays); ++a) {
    const DeviceProblem::Parameters& array = problem.arrays()[a];
    ForEach(queue, description.arrays[a].num_blocks(),
            SetWidths{array.held, pattern.widths + array.first_block,
                      pattern.counts + array.first_block, description.arrays[a].tangent_size});
  }

  const Queue one_thread(queue.device(), queue.stream(), 1);
  Tally* tally = nullptr;
  for (int b = 0; b < SizeOf(description.batches); ++b) {
    const Batch& batch = description.batches[b];
    const DeviceProblem::Residuals& placed = problem.batches()[b];
    for (int k = 0; k < batch.arity(); ++k) {
      const int array = batch.arguments[k].array;
      const bool may_repeat =
          !description.arguments_are_distinct &&
          std::any_of(batch.arguments.begin(), batch.arguments.begin() + k,
                      [&](const Batch::Argument& earlier) { return earlier.array == array; });
      if (may_repeat && tally == nullptr) tally = builder.device().StartTally();
      ForEach(one_thread, batch.shape.num_entries,
              ListCells{pattern, placed.on_device.indices[k], may_repeat ? tally : nullptr,
                        problem.arrays()[array].first_block, placed.first_row, placed.first_cell,
                        batch.shape.num_residuals, batch.arity(), k});
    }
  }
  if (tally == nullptr) return pattern;
  if (const Tally result = builder.device().ReadTally(); result.failed()) {
    throw EntryError(EntryOfRow(description, result.failed_item()),
                     "two of its arguments are the same block");
  }
  return pattern;
}

}  // namespace occator::internal
