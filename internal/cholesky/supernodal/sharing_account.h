#ifndef OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_SHARING_ACCOUNT_H_
#define OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_SHARING_ACCOUNT_H_

#include <algorithm>

namespace occator::internal::supernodal {

// Keeps account of the time that threads have saved a factor's solves. A thread that loses its core
// holds up the others for a time slice, which is many small solves long. So while the account is in
// debt the caller solves alone, for several times as long as was lost.
class SharingAccount {
 public:
  bool should_share() const { return balance_ >= 0; }

  // For a solve that did as should_share said. It read that many entries of L.
  void Record(double entries, double seconds) {
    if (should_share()) {
      balance_ = std::clamp(balance_ + seconds_per_entry_ * entries - seconds, -kLimit, kLimit);
      was_alone_ = false;
    } else if (entries > 0) {
      // The least, since the caller may lose its core too.
      const double measured = seconds / entries;
      seconds_per_entry_ = was_alone_ ? std::min(seconds_per_entry_, measured) : measured;
      balance_ += seconds / kTimeAloneForALoss;
      was_alone_ = true;
    }
  }

 private:
  // In seconds. This much credit outlasts the rare delays of an idle machine.
  static constexpr double kLimit = 0.02;
  static constexpr double kTimeAloneForALoss = 16;

  double balance_ = kLimit;
  // Of one thread, and a guess until a solve has run alone.
  double seconds_per_entry_ = 5e-10;
  bool was_alone_ = false;
};

}  // namespace occator::internal::supernodal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_SHARING_ACCOUNT_H_
