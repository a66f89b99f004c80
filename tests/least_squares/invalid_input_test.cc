// Invalid input names its place, and leaves the parameters as they were.

#include <cmath>
#include <cstring>

#include "occator/residuals/pose_graph.h"
#include "tests/least_squares/model.h"

namespace occator::test {
namespace {

bool HaveSameBits(const Values& a, const Values& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const auto& x, const auto& y) {
    return x.size() == y.size() && std::memcmp(x.data(), y.data(), x.size() * sizeof(double)) == 0;
  });
}

class InvalidInputTest : public LeastSquaresTest {
 protected:
  // Batch 1 is the scene's observations, and its entry 77 has a weight.
  static Model SoundModel() {
    Model model = MakeScene();
    model.AddPriors(0);
    std::swap(model.batches[0], model.batches[1]);
    model.batches[1].weights.assign(model.batches[1].num_entries(), 1);
    return model;
  }

  // Spoils the arrays before the first solve or after one, wherever they are and are evaluated.
  void ExpectRefusal(const std::function<void(Model&)>& spoil, const std::string& text, int batch,
                     int64_t entry) {
    SCOPED_TRACE(text);
    for (int variant = 0; variant < 4; ++variant) {
      Model sound = SoundModel();
      sound.batches[1].traits.runs_on_gpu = variant % 2 == 0;
      sound.batches[1].loss = variant % 3 == 0 ? LossKind::kTukey : LossKind::kNone;
      Posed posed(sound, device_id(), variant < 2 ? kHost : device_id(), variant % 3 == 0);
      SolverOptions options = Options();
      options.max_iterations = 1;
      options.num_threads = 1 + variant;
      options.precision = variant < 2 ? Precision::kDouble : Precision::kMixed;
      if (variant % 2 == 0) {
        ASSERT_OK(posed.problem().Solve(options));
      }
      spoil(posed.model());
      posed.Upload();
      SolverSummary summary;
      EXPECT_TRUE(
          FailedWith(posed.problem().Solve(options, &summary), StatusCode::kInvalidInput, text));
      EXPECT_EQ(summary.termination, Termination::kFailure);
      EXPECT_EQ(summary.failed_batch, batch);
      EXPECT_EQ(summary.failed_entry, entry);
      EXPECT_TRUE(HaveSameBits(posed.Download(), posed.model().values()));

      for (const int k : {0, 1}) {
        posed.model().arrays[k] = sound.arrays[k];
        posed.model().batches[k] = sound.batches[k];
      }
      posed.Upload();
      EXPECT_OK(posed.problem().Solve(options));
    }
  }
};

TEST_P(InvalidInputTest, IndicesOutOfRange) {
  for (const int index : {-1, 40}) {
    ExpectRefusal(
        [&](Model& it) { it.batches[1].indices[1][77] = it.batches[1].indices[0][90] = index; },
        "batch 1, entry 77: argument 1 has the index " + std::to_string(index), 1, 77);
  }
}

TEST_P(InvalidInputTest, NumbersThatAreNotFinite) {
  constexpr size_t kCoefficientsOfEntry = size_t{2} * (6 + 3 + 1);
  for (const double bad : {NAN, INFINITY}) {
    ExpectRefusal([&](Model& it) { it.arrays[1].values[3 * 7 + 2] = bad; },
                  "parameter array 1, block 7: element 2", -1, -1);
    ExpectRefusal([&](Model& it) { it.batches[1].weights[77] = it.batches[1].weights[119] = bad; },
                  "batch 1, entry 77", 1, 77);
    ExpectRefusal(
        [&](Model& it) { it.batches[1].coefficients[78 * kCoefficientsOfEntry - 1] = bad; },
        "batch 1, entry 77", 1, 77);
  }
}

TEST_P(InvalidInputTest, AnIndexIsNotCutTo32Bits) {
  std::vector<double> points = {1, 2};
  const std::vector<Point2Prior> priors(2, {{0, 0}, {1, 0, 0, 1}});
  const std::vector<int64_t> indices = {0, int64_t{1} << 32};
  Problem problem;
  problem.AddResiduals(priors, {problem.AddParameters(points, 2), indices});
  EXPECT_TRUE(FailedWith(problem.Solve(Options()), StatusCode::kInvalidInput,
                         "entry 1: argument 0 has the index 4294967296"));
}

TEST_P(InvalidInputTest, AnEntryReadsAVariableBlockTwice) {
  Model model = MakeGraph(8, 2);
  model.batches[0].indices[0][5] = model.batches[0].indices[1][5] = 6;
  Posed posed(model, device_id());
  EXPECT_TRUE(FailedWith(posed.problem().Solve(Options()), StatusCode::kInvalidInput,
                         "batch 0, entry 5: two of its arguments"));
  posed.problem().SetConstant({0}, {6});
  EXPECT_OK(posed.problem().Solve(Options()));
}

OCCATOR_ON_EVERY_BACKEND(InvalidInputTest);

// A chain of three points, to which each test adds a mistake.
struct Chain {
  Chain() { problem.AddResiduals(edges, {problem.AddParameters(points, 2), from}, {{0}, to}); }

  std::vector<double> points = {0, 0, 1, 1, 2, 2};
  std::vector<double> others = {1, 2, 3};
  std::vector<Point2Edge> edges = {{{1, 0}, {1, 0, 0, 1}}, {{1, 0}, {1, 0, 0, 1}}};
  std::vector<int> from = {0, 1};
  std::vector<int> to = {1, 2};
  std::vector<int> one = {1};
  Problem problem;
};

TEST(MistakeTest, IsTheStatusOfEveryLaterSolve) {
  const auto expect = [](const char* text, void (*mistake)(Chain&, Problem&)) {
    Chain chain;
    mistake(chain, chain.problem);
    chain.problem.SetConstant({0}, {0});
    std::vector<double> residuals(4);
    EXPECT_TRUE(FailedWith(chain.problem.Solve(), StatusCode::kInvalidInput, text));
    EXPECT_TRUE(FailedWith(chain.problem.EvaluateResiduals({0}, residuals),
                           StatusCode::kInvalidInput, text));
    EXPECT_EQ(chain.points, Chain().points);
  };
  expect("array 1 has 3 numbers", [](Chain& c, Problem& p) { p.AddParameters(c.others, 2); });
  expect("array 1 has blocks of 0", [](Chain& c, Problem& p) { p.AddParameters(c.others, 0); });
  expect("array 1 is null", [](Chain&, Problem& p) { p.AddParameters({nullptr, 2}, 2); });
  expect("array 1 overlaps parameter array 0", [](Chain& c, Problem& p) {
    p.AddParameters({&c.points[5], 1}, 1);
  });
  expect("batch 1, entry 1: the batch has 2 entries, and argument 1 has 1 indices",
         [](Chain& c, Problem& p) {
           p.AddResiduals(c.edges, {{0}, c.from}, {{0}, c.one});
         });
  expect("batch 1 takes 2 arguments", [](Chain& c, Problem& p) {
    p.AddResiduals(c.edges, {ParameterArrayId{0}, c.from});
  });
  expect("batch 1 takes blocks of 2 numbers as argument 1", [](Chain& c, Problem& p) {
    p.AddResiduals(c.edges, {{0}, c.from}, {p.AddParameters(c.others, 1), c.to});
  });
  expect("no parameter array 4", [](Chain& c, Problem& p) {
    p.AddResiduals(c.edges, {{0}, c.from}, {{4}, c.to});
  });
  expect("no residual batch 1", [](Chain&, Problem& p) { p.SetLoss({1}, HuberLoss(1)); });
  expect("batch 0 is not valid", [](Chain&, Problem& p) { p.SetLoss({0}, CauchyLoss(0)); });
  expect("batch 0 is not valid", [](Chain&, Problem& p) { p.SetLoss({0}, HuberLoss(NAN)); });
  expect("batch 0, entry 2", [](Chain& c, Problem& p) { p.SetWeights({0}, c.others); });
  expect("no block 3", [](Chain&, Problem& p) { p.SetConstant({0}, {3}); });
  expect("no block -1", [](Chain&, Problem& p) { p.SetVariable({0}, {-1}); });
  expect("coordinate 2", [](Chain&, Problem& p) { p.HoldCoordinates({0}, {2}); });
  expect("3 lower bounds", [](Chain& c, Problem& p) { p.SetBounds({0}, c.others, {}); });
  expect("element 1 has the lower", [](Chain&, Problem& p) { p.SetBounds({0}, {0, 2}, {1, 1}); });
  expect("element 0 has the lower", [](Chain&, Problem& p) { p.SetBounds({0}, {}, {NAN, 1}); });
}

TEST(MistakeTest, OptionsAndRoomForResidualsSpoilOnlyTheirCall) {
  Chain chain;
  const auto expect = [&](const char* text, void (*mistake)(SolverOptions&)) {
    SolverOptions options;
    mistake(options);
    EXPECT_TRUE(FailedWith(chain.problem.Solve(options), StatusCode::kInvalidInput, text));
  };
  expect("max_iterations", [](SolverOptions& it) { it.max_iterations = -1; });
  expect("function_tolerance", [](SolverOptions& it) { it.function_tolerance = NAN; });
  expect("memory_limit", [](SolverOptions& it) { it.memory_limit = -1; });
  expect("threads", [](SolverOptions& it) { it.num_threads = -1; });
  expect("radius", [](SolverOptions& it) { it.initial_trust_region_radius = 0; });
  EXPECT_TRUE(FailedWith(chain.problem.EvaluateResiduals({0}, chain.others),
                         StatusCode::kInvalidInput, "has 4 residuals"));
  Problem moved = std::move(chain.problem);
  EXPECT_TRUE(FailedWith(chain.problem.Solve(), StatusCode::kInvalidInput, "moved"));
  EXPECT_OK(moved.Solve());
  EXPECT_NEAR(chain.points[4] - chain.points[0], 2, 1e-8);
}

}  // namespace
}  // namespace occator::test
