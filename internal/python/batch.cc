#include "internal/python/batch.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <variant>
#include <vector>

#include "internal/python/array.h"
#include "internal/python/gil.h"
#include "occator/batch_cholesky.h"

namespace occator::python {
namespace {

// A BatchCholesky whose precision is chosen at run time. Its calls release the GIL. They raise if
// the whole batch fails, and leave the failures of members to the summary.
class BatchFactor {
 public:
  using Batch = std::variant<BatchCholesky<double>, BatchCholesky<float>>;

  BatchFactor(bool in_float, const SparseCholeskyOptions& options)
      : batch_(in_float ? Batch(BatchCholesky<float>(options))
                        : Batch(BatchCholesky<double>(options))) {}

  // The matrix has the values of all the members.
  void Factorize(const SparseArrays& matrix, int64_t num_members, uintptr_t stream) {
    const auto factorize = [&](const auto& view) {
      const Status status = Run([&](auto& batch) {
        return batch.Factorize(view.pattern, num_members, view.values, ToStream(stream));
      });
      of_members_ = status.ok() || Summarize().members.empty() ? Status() : status;
      RaiseUnlessOfMembers(status);
    };
    if (matrix.values->Holds<float>()) return factorize(matrix.View<float>());
    factorize(matrix.View<double>());
  }

  void Solve(const Array& b, const Array& x, uintptr_t stream) {
    std::visit([&](auto& batch) { SolveWith(batch, b, x, ToStream(stream)); }, batch_);
  }

  void Permutation(const Array& order) {
    const Span<int> span = order.AsSpan<int>();
    RaiseIfFailed(Run([&](auto& batch) { return batch.Permutation(span); }));
  }

  nb::dict Summary() {
    const BatchCholeskySummary summary = Summarize();
    nb::list devices;
    nb::list factor_bytes;
    nb::list peak_bytes;
    for (const SparseCholeskySummary::Share& share : summary.shares) {
      devices.append(share.device);
      factor_bytes.append(share.factor_bytes);
      peak_bytes.append(share.peak_bytes);
    }
    nb::list log_determinants;
    nb::list nearly_singular;
    nb::dict failures;
    for (size_t k = 0; k < summary.members.size(); ++k) {
      const BatchCholeskySummary::Member& member = summary.members[k];
      log_determinants.append(member.log_determinant);
      if (member.nearly_singular) nearly_singular.append(k);
      if (!member.status.ok()) failures[nb::int_(k)] = member.status.message();
    }
    nb::dict fields;
    fields["num_members"] = summary.num_members;
    fields["num_rows"] = summary.num_rows;
    fields["devices"] = nb::tuple(devices);
    fields["factor_bytes"] = nb::tuple(factor_bytes);
    fields["peak_bytes"] = nb::tuple(peak_bytes);
    fields["factor_nonzeros"] = summary.factor_nonzeros;
    fields["ordering"] = nb::cast(summary.ordering).attr("name");
    fields["interleaved"] = summary.interleaved;
    fields["log_determinants"] = nb::tuple(log_determinants);
    fields["failures"] = failures;
    fields["nearly_singular"] = nb::tuple(nearly_singular);
    fields["analyze_seconds"] = summary.analyze_seconds;
    fields["factorize_seconds"] = summary.factorize_seconds;
    fields["warnings"] = nb::tuple(nb::cast(summary.warnings));
    return fields;
  }

  // Names the members that failed. Empty if none did.
  const std::string& failure() const { return of_members_.message(); }

 private:
  template <typename Call>
  Status Run(const Call& call) {
    return WithoutGil([&] { return std::visit(call, batch_); });
  }

  template <typename T>
  void SolveWith(BatchCholesky<T>& batch, const Array& b, const Array& x, Stream stream) {
    const DenseView<const T> b_view = b.AsDense<const T>();
    const DenseView<T> x_view = x.AsDense<T>();
    RaiseUnlessOfMembers(WithoutGil([&] { return batch.Solve(b_view, x_view, stream); }));
  }

  BatchCholeskySummary Summarize() const {
    return WithoutGil(
        [&] { return std::visit([](const auto& batch) { return batch.summary(); }, batch_); });
  }

  void RaiseUnlessOfMembers(const Status& status) const {
    if (status.message() != of_members_.message()) RaiseIfFailed(status);
  }

  Batch batch_;
  Status of_members_;
};

}  // namespace

void DefineBatch(nb::module_& module) {
  nb::class_<BatchFactor>(module, "BatchFactor")
      .def(nb::init<bool, const SparseCholeskyOptions&>())
      .def("factorize", &BatchFactor::Factorize)
      .def("solve", &BatchFactor::Solve)
      .def("permutation", &BatchFactor::Permutation)
      .def("summary", &BatchFactor::Summary)
      .def_prop_ro("failure", &BatchFactor::failure);
}

}  // namespace occator::python
