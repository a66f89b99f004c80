#ifndef OCCATOR_TESTS_PROBLEMS_PUBLISHED_COSTS_H_
#define OCCATOR_TESTS_PROBLEMS_PUBLISHED_COSTS_H_

#include <array>

namespace occator::test {

// What stock Ceres 2.1 reaches on a public data file, with default tolerances and no loss.
struct PublishedCosts {
  const char* name;
  const char* file;
  double initial_cost;
  double final_cost;
  int max_iterations = 100;
  // False if Ceres stopped at that limit, on its way to a lower cost.
  bool converged = true;
};

inline constexpr std::array<PublishedCosts, 12> kPublishedCosts = {{
    {"ladybug", "bal/problem-49-7776-pre.txt.xz", 8.509124607e5, 1.33443184e4},
    {"dubrovnik", "bal/problem-16-22106-pre.txt.xz", 4.185659518e6, 1.80339035e4},
    {"kitti", "bal/kitti-250-34892.txt.xz", 1.026016546e5, 1.350e4, 50, false},
    {"tears_of_steel", "bal/tears-of-steel-440-71.txt.xz", 5.219631680e3, 4.79893268e3},
    {"intel", "g2o/intel.g2o.xz", 2.758678654e2, 2.25023637e1},
    {"city", "g2o/city10000.g2o.xz", 3.270813442e8, 2.55992728e2},
    {"eth_campus", "g2o/ETHCampus.g2o.xz", 6.465421369e6, 1.24867208e1},
    {"csail", "g2o/CSAIL.g2o.xz", 1.109321043e6, 2.02775653e1},
    {"sphere", "g2o/sphere2500.g2o.xz", 1.273905450e6, 3.63574880e2},
    {"parking_garage", "g2o/parking-garage.g2o.xz", 8.360009085e3, 6.19483241e-1},
    {"torus", "g2o/torus3D.g2o.xz", 1.473413269e6, 9.98619047e3},
    {"cubicle", "g2o/cubicle.g2o.xz", 4.832858468e6, 1.18995769e3},
}};

}  // namespace occator::test

#endif  // OCCATOR_TESTS_PROBLEMS_PUBLISHED_COSTS_H_
