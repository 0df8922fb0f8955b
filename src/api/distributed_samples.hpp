#pragma once

#include "mmdkit/samples.hpp"
#include "mmdkit/test.hpp"
#include "parallel/communicator.hpp"

// Samples of which each rank has some rows, as data that every rank can read. All of these are collective.

namespace mmdkit {

/// The ranks' rows as one matrix. They must outlive the communicator's last use. `name` is for messages.
Data distributed_data(const Communicator& comm, const std::string& name, const Samples& own);

/// The names of all ranks' rows, at four bytes a row. `what` is for messages.
DataColumn::Categories joined_names(const Communicator& comm, const std::string& what,
                                    const DataColumn::Texts& own, Index own_rows);

/// The row sums that the caller gets, given all of a test's or this rank's run of them: those of its own rows
/// if both samples are `spread` and each row is a unit, and otherwise all.
std::vector<double> callers_row_sums(const Communicator& comm, std::vector<double> held,
                                     const SampleSizes& sizes, const Samples& x, const Samples& y);

}  // namespace mmdkit
