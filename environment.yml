# Everything that builds and runs mmdkit, for people without root. docs/install.md shows its use.
name: mmdkit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake >=3.25
  - eigen 3.4.*
  - fast_float
  - fmt <12
  - gcc 12.*
  - gxx 12.*
  - hdf5 1.14.*
  - icu
  - libboost-devel
  - libhwy
  - liblzf
  - ninja
  - nlohmann_json
  - openmpi
  - pkg-config
  - xxhash
  - zlib
