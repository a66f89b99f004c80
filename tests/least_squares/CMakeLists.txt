# The minimizer is tested in tests/ceres_bridge, against Ceres itself.
