#include <utility>

#include "internal/base/error.h"
#include "internal/sparse/matrices/matrix_access.h"
#include "internal/sparse/matrices/products.h"
#include "occator/block_matrices.h"

namespace occator {

using internal::MatrixAccess;
using internal::Require;

template <typename T>
struct BlockTripleProduct<T>::Impl {
  // Also at each product, since the factors may have been filled again.
  void CheckFactors() const {
    Require(d->block_size() == z->block_size(), "D has blocks of size ", d->block_size(),
            " and Z of size ", z->block_size());
    Require(d->num_rows() == z->num_rows(), "D has ", d->num_rows(), " columns and Z has ",
            z->num_rows(), " rows");
    Require(w == nullptr || w->num_columns() == d->num_rows(), "W has ",
            w == nullptr ? 0 : w->num_columns(), " columns and D has ", d->num_rows(), " rows");
    for (const int other : {d->device(), w == nullptr ? d->device() : w->device()}) {
      if (other == z->device()) continue;
      internal::Fail(StatusCode::kInvalidInput, "Z is on ", internal::DeviceName(z->device()),
                     " and another factor is on ", internal::DeviceName(other));
    }
  }

  const LinearOperator<T>* w;
  const BlockDiagonalMatrix<T>* d;
  const BlockSparseMatrix<T>* z;
  // D Z x, if there is a W.
  internal::Array<T> inner;
};

template <typename T>
BlockTripleProduct<T>::BlockTripleProduct() = default;
template <typename T>
BlockTripleProduct<T>::BlockTripleProduct(BlockTripleProduct&& other) noexcept = default;
template <typename T>
BlockTripleProduct<T>& BlockTripleProduct<T>::operator=(BlockTripleProduct&& other) noexcept =
    default;
template <typename T>
BlockTripleProduct<T>::~BlockTripleProduct() = default;

template <typename T>
Status BlockTripleProduct<T>::Assign(const LinearOperator<T>* w, const BlockDiagonalMatrix<T>* d,
                                     const BlockSparseMatrix<T>* z) {
  return internal::CatchAsStatus([&] {
    Require(d != nullptr && z != nullptr, "D or Z is null");
    auto impl = std::make_unique<Impl>(Impl{w, d, z, {}});
    impl->CheckFactors();
    if (w != nullptr) {
      impl->inner = internal::Array<T>(internal::GetDevice(z->device()), z->num_rows());
    }
    impl_ = std::move(impl);
  });
}

template <typename T>
Status BlockTripleProduct<T>::Apply(const T* x, T* y, Stream stream) const {
  return internal::CatchAsStatus([&] {
    Require(impl_ != nullptr, "the product has no factors");
    impl_->CheckFactors();
    const internal::Queue queue = internal::QueueOn(impl_->z->context(), stream);
    const internal::BlockMatrix<T>& z = MatrixAccess::Storage(*impl_->z);
    const Span<T> inner = impl_->w != nullptr ? Span<T>(impl_->inner) : Span<T>(y, z.num_rows());
    Require(inner.size() == z.num_rows(), "the factors changed size; assign them again");
    internal::RequireOperands<T>(queue, {x, z.num_columns()}, z.num_columns(), inner, z.num_rows());
    internal::Multiply<T>(queue, z.table(), MatrixAccess::Storage(*impl_->d).values.data(),
                          {x, inner.data(), /*add=*/false});
    if (impl_->w != nullptr) internal::ThrowIfFailed(impl_->w->Apply(inner.data(), y, stream));
  });
}

template <typename T>
int64_t BlockTripleProduct<T>::num_rows() const {
  if (!impl_) return 0;
  return impl_->w != nullptr ? impl_->w->num_rows() : impl_->d->num_rows();
}

template <typename T>
int64_t BlockTripleProduct<T>::num_columns() const {
  return impl_ ? impl_->z->num_columns() : 0;
}

template <typename T>
int BlockTripleProduct<T>::device() const {
  return impl_ ? impl_->z->device() : kHost;
}

template class BlockTripleProduct<float>;
template class BlockTripleProduct<double>;

}  // namespace occator
