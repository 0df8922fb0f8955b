#pragma once

#include "io/reader.hpp"

/// Readers of the form of read_dataset. Every rank opens the file, and reads values when it needs them.
namespace mmdkit {

/// mmdkit's own layout, h5ad, loom, GCTX, 10x, MATLAB 7.3, or any HDF5 data set, told apart by content.
Dataset read_hdf5(const Context& context, const InputSpec& input, const ReadOptions& options);

/// Not collective. The paths of a file's matrices, if none of them is the obvious one.
std::vector<std::string> rival_matrices(const Context& context, const std::string& file,
                                        const ReadOptions& options);

/// NumPy's .npy, versions 1 to 3.
Dataset read_npy(const Context& context, const InputSpec& input, const ReadOptions& options);

}  // namespace mmdkit
