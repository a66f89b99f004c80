#ifndef OCCATOR_EXAMPLES_SET_UP_H_
#define OCCATOR_EXAMPLES_SET_UP_H_

#include <occator/device.h>
#include <occator/status.h>

#include <cstdlib>
#include <iostream>
#include <vector>

namespace example {

// Ends the program on a failure.
inline void Check(const occator::Status& status) {
  if (status.ok()) return;
  std::cerr << status.message() << '\n';
  std::exit(1);
}

// A GPU if this machine has one, and else the CPU.
inline occator::Context LastDevice() {
  std::vector<occator::DeviceInfo> devices;
  Check(occator::ListDevices(&devices));
  return occator::Context(devices.back().id);
}

}  // namespace example

#endif  // OCCATOR_EXAMPLES_SET_UP_H_
