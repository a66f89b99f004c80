// Finds the pointers and references in users' functors, which C++ cannot list. A place in a functor
// counts as one if the words there are addresses of memory that exists. Numbers hardly ever are.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_FUNCTOR_POINTERS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_FUNCTOR_POINTERS_H_

#include "internal/least_squares/problem/description.h"

namespace occator::internal {

// For each batch with a functor_size, sets its pointers, and where its shape says that it runs.
// Returns whether that differs from before.
bool FindFunctorPointers(ProblemDescription& problem, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_FUNCTOR_POINTERS_H_
