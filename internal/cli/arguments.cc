#include "internal/cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <map>

#include "internal/base/communicator.h"
#include "internal/base/error.h"
#include "internal/device/selection.h"
#include "internal/io/colmap/folder.h"
#include "internal/io/file.h"

namespace occator::internal {
namespace {

// Each list is in the order of its enumeration.
using Names = std::vector<std::string>;
Names Factorizers() { return {"auto", "cholmod", "multifrontal", "simplicial", "supernodal"}; }
Names Orderings() { return {"auto", "minimum-degree", "nested-dissection"}; }
Names Preconditioners() { return {"cholesky", "ic0", "jacobi", "none"}; }

constexpr int kMaxThreads = 1024;

template <typename Enum, typename Target>
void AddChoice(CLI::App* command, const std::string& option, Target* target, const Names& names,
               const std::string& help) {
  const auto store = [=](const std::string& name) {
    *target = static_cast<Enum>(std::find(names.begin(), names.end(), name) - names.begin());
  };
  command->add_option_function<std::string>(option, store, help)->check(CLI::IsMember(names));
}

// An empty value, as an unset shell variable gives, must not pass for an absent option.
CLI::Option* AddText(CLI::App* command, const std::string& option, std::string* target,
                     const std::string& type, const std::string& help) {
  return command->add_option(option, *target, help)
      ->type_name(type)
      ->check([](const std::string& text) { return text.empty() ? "the value is empty" : ""; });
}

void AddTolerance(CLI::App* command, const std::string& option, std::optional<double>* target,
                  const std::string& help) {
  const auto store = [=](double tolerance) {
    Require(tolerance >= 0 && std::isfinite(tolerance), option, " is ", tolerance,
            "; it must be finite and not negative");
    *target = tolerance;
  };
  command->add_option_function<double>(option, store, help)->check(CLI::Number.description(""));
}

class Parser {
 public:
  explicit Parser(Communicator* ranks) : ranks_(ranks) {
    app_.set_version_flag("--version", "occator " OCCATOR_VERSION);
    app_.require_subcommand(0, 1);
    AddCommonOptions(&app_);
    AddSolveOptions(AddCommand(Command::kSolve, "solve", "Solve A x = b from Matrix Market files"));
    AddOptimizeOptions(AddCommand(Command::kOptimize, "optimize",
                                  "Optimize a BAL scene, a COLMAP model or a g2o graph"));
    AddCommand(Command::kDevices, "devices", "List the CPU and the GPUs");
  }

  std::optional<Arguments> Parse(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& help) {
      app_.exit(help);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      Fail(StatusCode::kInvalidInput, error.what(), "; see occator --help");
    }
    Require(!app_.get_subcommands().empty(),
            "give a command: solve, optimize or devices; see occator --help");
    const CLI::App& command = *app_.get_subcommands().front();
    if (arguments_.command == Command::kSolve) CheckSolveOptions(command);
    if (arguments_.command == Command::kOptimize) RecognizeColmapModel(command);
    Require(arguments_.plot.empty() || FormatExtension(arguments_.plot) == ".svg",
            "--plot writes SVG; give it a name that ends in .svg");
    Require(FormatExtension(arguments_.output) != ".svg",
            "--output does not write SVG; occator optimize --plot does");
    arguments_.memory_limit = static_cast<int64_t>(memory_limit_);
    ChooseDevices();
    return arguments_;
  }

 private:
  CLI::App* AddCommand(Command id, const std::string& name, const std::string& help) {
    CLI::App* command = app_.add_subcommand(name, help);
    command->callback([this, id] { arguments_.command = id; });
    AddCommonOptions(command);
    return command;
  }

  void AddCommonOptions(CLI::App* command) {
    AddText(command, "--devices", &devices_, "LIST",
            "auto, cpu, GPU ids such as 0,1, or for solve 0,1,cpu");
    command->add_option("--threads", arguments_.num_threads, "CPU threads; 0 is one for each core")
        ->check(CLI::Range(0, kMaxThreads));
    command->add_flag("--json", "Print the summary as one JSON object")->disable_flag_override();
  }

  void AddJobOptions(CLI::App* command, const std::string& iterations_help) {
    AddText(command, "--output", &arguments_.output, "FILE", "Where to write the result");
    command->add_option("--max-iterations", arguments_.max_iterations, iterations_help)
        ->check(CLI::Range(0, std::numeric_limits<int>::max()).description(""));
    AddChoice<Factorizer>(command, "--factorizer", &arguments_.factorizer, Factorizers(),
                          "What computes the Cholesky factor");
    const std::map<std::string, double> units = {{"B", 1},       {"KB", 1e3},     {"MB", 1e6},
                                                 {"GB", 1e9},    {"KiB", 0x1p10}, {"MiB", 0x1p20},
                                                 {"GiB", 0x1p30}};
    command
        ->add_option("--memory-limit", memory_limit_, "The most to use on each GPU, as in 1.5GiB")
        ->type_name("SIZE")
        ->transform(CLI::AsNumberWithUnit(units).description(""))
        ->check([](const std::string& text) {
          const double bytes = std::strtod(text.c_str(), nullptr);
          return bytes >= 1 && bytes < 0x1p62 ? "" : "give a positive size, as in 1.5GiB";
        });
  }

  void AddSolveOptions(CLI::App* solve) {
    AddText(solve, "MATRIX", &arguments_.input, "FILE", "A, symmetric positive definite")
        ->required();
    AddText(solve, "--rhs", &arguments_.right_hand_sides, "FILE",
            "The columns b; by default, A times a fixed pseudo-random vector");
    AddChoice<SolvePrecision>(solve, "--precision", &arguments_.precision,
                              {"double", "single", "mixed"}, "By default, double");
    AddChoice<Method>(solve, "--method", &arguments_.method, {"cholesky", "pcg"},
                      "By default, cholesky");
    AddChoice<Ordering>(solve, "--ordering", &arguments_.ordering, Orderings(),
                        "How to order the rows of the Cholesky factor");
    AddChoice<Preconditioner>(solve, "--preconditioner", &arguments_.preconditioner,
                              Preconditioners(), "For pcg; by default, ic0");
    AddTolerance(solve, "--tolerance", &arguments_.tolerance,
                 "For pcg: the relative residual to reach");
    AddJobOptions(solve, "For pcg; by default, max(1000, rows)");
  }

  void AddOptimizeOptions(CLI::App* optimize) {
    AddText(optimize, "PROBLEM", &arguments_.input, "PATH",
            "A BAL or g2o file, or the folder of a COLMAP model")
        ->required();
    AddText(optimize, "--linear-solver", &arguments_.linear_solver, "TYPE", kLinearSolverNames);
    AddText(optimize, "--loss", &arguments_.loss, "NAME:SCALE",
            "huber, cauchy or soft_l1, as in huber:1.0; by default, none");
    AddText(optimize, "--plot", &arguments_.plot, "FILE.svg",
            "Where to draw the problem before and after, and its cost");
    AddText(optimize, "--covariance", &arguments_.covariance, "FILE.mtx",
            "Where to write the marginal covariance of each block");
    optimize
        ->add_option("--hold", arguments_.holds,
                     "What the covariances take as known, as in camera:0,point:7:2")
        ->type_name("LIST")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->needs("--covariance");
    AddChoice<Precision>(optimize, "--precision", &arguments_.step_precision,
                         {"auto", "double", "mixed"},
                         "Of the Jacobians and the steps; by default, auto");
    AddTolerance(optimize, "--function-tolerance", &arguments_.function_tolerance,
                 "Stop at this relative change of the cost; by default, 1e-6, or 1e-8 for COLMAP");
    AddTolerance(optimize, "--gradient-tolerance", &arguments_.gradient_tolerance,
                 "Stop at this largest element of the gradient; by default, 1e-10");
    AddTolerance(optimize, "--parameter-tolerance", &arguments_.parameter_tolerance,
                 "Stop at this length of a step over that of the parameters; by default, 0");
    optimize->add_flag("--reuse-factor", arguments_.reuse_factor,
                       "Try conjugate gradients on the last factor before factorizing again");
    AddJobOptions(optimize, "By default, 50, or 100 for a COLMAP model");
    const auto add_treatment = [&](const char* option, auto* target, const char* usual) {
      AddChoice<Treatment>(optimize, option, target, {"refine", "hold"},
                           Concat("For a COLMAP model; by default, ", usual));
    };
    add_treatment("--focal-length", &arguments_.focal_length, "refine");
    add_treatment("--principal-point", &arguments_.principal_point, "hold");
    add_treatment("--distortion", &arguments_.distortion, "refine");
    add_treatment("--rigs", &arguments_.rigs, "refine");
  }

  void CheckSolveOptions(const CLI::App& solve) const {
    if (arguments_.method == Method::kCholesky) {
      for (const char* option : {"--preconditioner", "--tolerance", "--max-iterations"}) {
        Require(solve.count(option) == 0, option, " needs --method pcg");
      }
    } else if (arguments_.preconditioner != Preconditioner::kCholesky) {
      Require(arguments_.precision != SolvePrecision::kMixed,
              "--precision mixed needs a Cholesky factor: --method cholesky, or --preconditioner "
              "cholesky");
      for (const char* option : {"--factorizer", "--ordering", "--memory-limit"}) {
        Require(solve.count(option) == 0, option,
                " needs a Cholesky factor: --method cholesky, or --preconditioner cholesky");
      }
    }
    Require(FormatExtension(arguments_.output) != ".ply",
            "occator solve writes Matrix Market, not PLY");
  }

  void RecognizeColmapModel(const CLI::App& optimize) {
    const bool opens = ranks_ == nullptr || ranks_->rank() == 0;
    const bool is_folder = opens && NamesColmapFolder(arguments_.input);
    if (ranks_ != nullptr ? ranks_->Any(is_folder) : is_folder) {
      arguments_.command = Command::kOptimizeColmap;
      arguments_.output_is_folder =
          !arguments_.output.empty() && FormatExtension(arguments_.output) != ".ply";
      return;
    }
    for (const char* option : {"--focal-length", "--principal-point", "--distortion", "--rigs"}) {
      Require(optimize.count(option) == 0, option, " is for COLMAP models, and ", arguments_.input,
              " is not a folder");
    }
  }

  void ChooseDevices() {
    // The library takes an empty list to mean OCCATOR_DEVICES, which an explicit auto overrides.
    if (!devices_.empty()) unsetenv("OCCATOR_DEVICES");
    const std::vector<int> listed = devices_.empty() ? std::vector<int>() : ParseDevices(devices_);
    Require(memory_limit_ == 0 || listed != std::vector{kHost},
            "--memory-limit is for GPUs, and has no meaning with --devices cpu");
    const bool has_factor = arguments_.command == Command::kSolve &&
                            (arguments_.method == Method::kCholesky ||
                             arguments_.preconditioner == Preconditioner::kCholesky);
    arguments_.devices = has_factor ? RequestedShares(listed) : RequestedDevices(listed);
  }

  Communicator* ranks_;
  CLI::App app_{"Sparse Cholesky, conjugate gradients and least squares on GPUs and CPUs",
                "occator"};
  Arguments arguments_;
  std::string devices_;
  double memory_limit_ = 0;
};

}  // namespace

std::optional<Arguments> ParseArguments(int argc, const char* const* argv, Communicator* ranks) {
  return Parser(ranks).Parse(argc, argv);
}

std::string NameOf(Factorizer factorizer) { return Factorizers().at(static_cast<int>(factorizer)); }
std::string NameOf(Ordering ordering) { return Orderings().at(static_cast<int>(ordering)); }
std::string NameOf(Preconditioner preconditioner) {
  return Preconditioners().at(static_cast<int>(preconditioner));
}

}  // namespace occator::internal
