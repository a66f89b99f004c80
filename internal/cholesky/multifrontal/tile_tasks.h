#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TASKS_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TASKS_H_

#include "internal/cholesky/multifrontal/elimination_task.h"
#include "internal/cholesky/multifrontal/inversion_task.h"

namespace occator::internal::multifrontal {

// The start of a kFirstOfPair task.
template <typename Real, typename PairWorker>
OCCATOR_ON_WORKER void SumProductsOfPair(const ShareData<Real>& data, const Task& task,
                                         const Front& front, PairWorker& worker) {
  const FrontTiles<Real> tiles = {data, front};
  EliminationTask<Real, PairWorker> elimination(tiles, task, worker);
  worker.AwaitEarlierLaunches();
  for (int done = elimination.first_product(); done < elimination.end_product();) {
    const bool is_first = done == elimination.first_product();
    worker.StartPair();
    for (const int end = elimination.EndOfSum(done, elimination.end_product()); done < end;) {
      const TileOperands<Real> product = elimination.AwaitOperands(done, end, /*of_pair=*/true);
      worker.AddProductOfPair(product.a, product.b);
      done = product.done;
    }
    worker.SetPairAside(is_first);
  }
}

// Runs the task of one tile, on the host or a GPU. Elimination and inversion take the same three
// steps on different operands: assemble a tile, subtract products from it, and solve with a
// diagonal tile. Each step is called in one place, because a GPU inlines it there, and two copies
// would not fit its instruction cache as well.
template <typename Real, typename Worker>
OCCATOR_ON_WORKER void RunTileTask(const ShareData<Real>& data, const Task& task,
                                   const Front& front, Worker& worker) {
  const FrontTiles<Real> tiles = {data, front};
  EliminationTask<Real, Worker> elimination(tiles, task, worker);
  InversionTask<Real, Worker> inversion(tiles, task, worker);
  const bool inverts = task.kind == TaskKind::kInvert;

  worker.Start(task.runs, inverts ? inversion.identity_size() : 0);
  worker.AwaitEarlierLaunches();
  if (inverts) inversion.AwaitElimination();
  const int num_addends = inverts ? inversion.num_addends() : elimination.num_addends();
  // The front of a hub can have a million children. Their contributions are summed a few at a time,
  // and those sums are added with compensation.
  const bool compensates = num_addends > kAddendsAtOnce;
  for (int index = 0; index < num_addends; ++index) {
    if (compensates && index % kAddendsAtOnce == 0) worker.Carry(/*is_first=*/index == 0);
    worker.Add(inverts ? inversion.Addend() : elimination.AwaitAddend(index), inverts ? -1 : 1);
  }
  if (compensates) worker.AddCarried();
  if (!inverts) elimination.FinishAssembly();

  if (task.kind != TaskKind::kWholeFront) {
    if (elimination.IsPaired()) worker.AddAside(elimination.place_in_pair());
    const int end = inverts ? inversion.end_product() : elimination.end_product();
    for (int done = inverts ? 0 : elimination.first_own_product(); done < end;) {
      const bool sums_apart = !inverts && elimination.IsLongSum(end - done);
      if (sums_apart) worker.SetAside();
      for (const int stop = inverts ? end : elimination.EndOfSum(done, end); done < stop;) {
        const TileOperands<Real> product =
            inverts ? inversion.AwaitOperands(done, stop) : elimination.AwaitOperands(done, stop);
        worker.SubtractProduct(product.a, product.b);
        done = product.done;
      }
      if (sums_apart) worker.AddAside(0);
    }
    if (!inverts && elimination.EndsWithSums()) return elimination.StoreSums();

    if (inverts || task.block_row > task.block_column) {
      worker.SolveTriangular(inverts ? inversion.Solve() : elimination.Solve());
      if (inverts) return inversion.FinishSolve();
      if (!elimination.FinishSolve()) return;
    }
  }

  const bool is_measured = elimination.Factorize();
  if (task.kind == TaskKind::kWholeFront) inversion.InvertWholeFront(is_measured);
}

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TASKS_H_
