// Vectors on the last device of this machine: a GPU if there is one, and else the CPU.

#include <occator/device_vector.h>

#include <iostream>
#include <vector>

int main() {
  std::vector<occator::DeviceInfo> devices;
  occator::Status status = occator::ListDevices(&devices);
  const occator::Context context(status.ok() ? devices.back().id : occator::kHost);

  occator::DeviceVector<double> x(context);
  occator::DeviceVector<double> y(context);
  double norm = 0;
  if (status.ok()) status = x.Assign(std::vector{1.0, 1.0});
  if (status.ok()) status = y.Assign(std::vector{1.0, 2.0});
  if (status.ok()) status = y.Axpy(2, x);
  if (status.ok()) status = y.Norm(&norm);
  if (!status.ok()) {
    std::cerr << status.message() << '\n';
    return 1;
  }
  std::cout << "on " << devices.back().name << ", |y + 2 x| = " << norm << '\n';
}
