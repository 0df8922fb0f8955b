#pragma once

#include <optional>

#include "io/binary/matrices.hpp"

/// The formats that are built on HDF5. Each describes the node that an input names, which is the root if it
/// names none, or returns nothing if that node is not a matrix of this format.
namespace mmdkit {

std::optional<Description> describe_cohort_file(const hdf5::Node& node, const ReadOptions& options);
std::optional<Description> describe_h5ad(const hdf5::Node& node, const ReadOptions& options);
std::optional<Description> describe_loom(const hdf5::Node& node, const ReadOptions& options);
std::optional<Description> describe_gctx(const hdf5::Node& node, const ReadOptions& options);
std::optional<Description> describe_tenx(const hdf5::Node& node, const ReadOptions& options);
std::optional<Description> describe_matlab(const hdf5::Node& node, const ReadOptions& options);
/// Any data set, as h5py and R write them, with the names and labels that lie beside it.
Description describe_plain(const hdf5::Node& dataset, const ReadOptions& options);

/// Gives the vectors of a matrix's own group to the axis whose length they have.
void annotate_from_siblings(const hdf5::Node& matrix, const ReadOptions& options, Description& description);

/// Whether the node's file has AnnData's `obs` and `var`.
bool lies_in_h5ad(const hdf5::Node& node);

/// False for MATLAB's characters, objects and empty arrays, which it also stores as numbers.
bool holds_matlab_numbers(const hdf5::Node& node);

}  // namespace mmdkit
