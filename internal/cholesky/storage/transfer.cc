#include "internal/cholesky/storage/transfer.h"

#include "internal/cholesky/storage/dense.h"

namespace occator::internal {

template <typename T>
T* Transfer<T>::BufferOn(const Queue& queue) {
  Array<T>& buffer = buffers_[queue.device().id()];
  if (buffer.size() == 0) {
    RequireNotCapturing(queue);
    buffer = Array<T>(queue.device(), max_entries_);
  }
  return buffer.data();
}

template <typename T>
void Transfer<T>::Fetch(const Queue& sender, DenseView<const T> from, const Queue& receiver,
                        T* to) {
  T* rows = &sender.device() == &receiver.device() ? to : BufferOn(sender);
  Assign<T>(sender, {from, DenseView<T>::RowMajor(rows, from.num_rows, from.num_columns)});
  Send(sender, rows, receiver, to, from.num_rows * from.num_columns);
}

template <typename T>
void Transfer<T>::Deliver(const Queue& sender, const Queue& receiver, DenseView<T> to) {
  T* rows = BufferOn(receiver);
  Send(sender, BufferOn(sender), receiver, rows, to.num_rows * to.num_columns);
  Assign<T>(receiver, {DenseView<const T>::RowMajor(rows, to.num_rows, to.num_columns), to});
}

template <typename T>
void Transfer<T>::Send(const Queue& sender, const T* from, const Queue& receiver, T* to,
                       int64_t count) {
  if (&sender.device() == &receiver.device()) return;
  if (sender.device().is_host()) return receiver.Copy(to, from, count);
  if (receiver.device().is_host()) {
    sender.Copy(to, from, count);
    return sender.Synchronize();
  }
  constexpr int64_t kEntryBytes = sizeof(T);
  const std::pair ends(sender.device().id(), receiver.device().id());
  Link& link =
      links_.try_emplace(ends, sender.device(), receiver.device(), max_entries_ * kEntryBytes)
          .first->second;
  link.Send(sender, to, from, count * kEntryBytes);
  link.Wait(receiver);
  link.Receive(receiver, to, count * kEntryBytes);
}

template class Transfer<float>;
template class Transfer<double>;

}  // namespace occator::internal
