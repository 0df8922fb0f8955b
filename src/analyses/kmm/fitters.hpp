#pragma once

#include "analyses/kmm/kernel_problem.hpp"
#include "mmdkit/kmm.hpp"

namespace mmdkit::weighting {

/// Fits of one learner to weighted training rows, one for each penalty.
struct FitRequest {
  /// One weight for each training row, which is 0 if the row has no label. At least one is positive.
  RowVector weights;
  std::vector<double> penalties;
  /// The name tells the requests of a run apart in the journal.
  std::string name;
  /// If not empty, these training rows are predicted in place of the test rows, and a rougher fit will do.
  std::vector<Index> held_out;
};

/// Collective. For each penalty, the predictions: numbers, or positions of classes.
using Fitter = std::function<std::vector<RowVector>(const FitRequest&)>;

/// Collective. The map that standardises each column by these rows, and makes a constant one 0.
std::shared_ptr<const FeatureMap> standardised_columns(const Context& context, const RowSource& rows);
/// The upper triangle of the normal equations, for rows whose weights total `weight`. The intercept is the
/// first variable: as a pivot it centres the others, and takes the place of any that are constant where the
/// weights lie.
Matrix normal_equations(const FeatureBlocks::Moments& moments, double weight, double penalty);

/// Collective. Penalised least squares on the map's features. `labels` has one label for each pooled row.
std::vector<RowVector> regress(const Context& context, const TrainAndTest& samples,
                               const std::shared_ptr<const FeatureMap>& map, std::span<const double> labels,
                               const FitRequest& request);
/// A support vector machine for each class against the rest. The arguments must outlive the Fitter.
Fitter classifier_fitter(const Context& context, const TrainAndTest& samples, const Kernel& kernel,
                         const KmmOptions& matching, std::span<const double> labels);

/// Collective. Bytes that a regression on `width` features takes beside their blocks, for `fits` penalties at
/// once.
Index regression_bytes(const Context& context, Index width, Index fits);

}  // namespace mmdkit::weighting
