# Three packages from one compilation of the library: the command with MPI, and the Python and R packages without.
context:
  version: 0.4.0

recipe:
  name: mmdkit
  version: ${{ version }}

outputs:
  - staging:
      name: everything
    source:
      path: ../..
    build:
      script:
        file: compile.sh
        env:
          CCACHE_DIR: ${{ env.get("CCACHE_DIR", default="") }}
          CMAKE_BUILD_PARALLEL_LEVEL: ${{ env.get("CMAKE_BUILD_PARALLEL_LEVEL", default="") }}
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ compiler("cxx") }}
        - ${{ stdlib("c") }}
        - ccache
        - cmake >=3.25
        - make
        - ninja
        - pkg-config
      host:
        - eigen 3.4.*
        - fast_float
        - fmt <12
        - hdf5 1.14.* nompi*
        - icu
        - libboost-devel
        - libgomp
        - libhwy
        - liblzf
        - nlohmann_json
        - numpy
        - openmpi
        - pip
        - pybind11
        - python
        - r-base ${{ r_base }}.*
        - r-cpp11
        - r-knitr
        - r-markdown
        - scikit-build-core
        - xxhash
        - zlib

  - package:
      name: mmdkit
    inherit: everything
    build:
      files: [bin/mmdkit, share/**]
    requirements:
      ignore_run_exports:
        by_name: [numpy, python_abi, r-base]
    tests:
      - script:
          - mmdkit generate cohort cohort.h5
          - mmdkit test cohort.h5 --by class

  - package:
      name: python-mmdkit
    inherit: everything
    build:
      files: [lib/python*/site-packages/mmdkit*/**]
    requirements:
      host: [python]
      run: [numpy >=1.23, python]
      ignore_run_exports:
        by_name: [libboost, openmpi, r-base]
    tests:
      - script:
          - python -c "import mmdkit; assert mmdkit.test(range(9), range(9, 18)).reject"

  - package:
      name: r-mmdkit
    inherit: everything
    build:
      files: [lib/R/library/mmdkit/**]
    requirements:
      run: ["r-base ${{ r_base }}.*"]
      ignore_run_exports:
        by_name: [libboost, numpy, openmpi, python_abi]
    tests:
      - script:
          - Rscript -e 'stopifnot(mmdkit::mmd_test(1:9, 10:18)$reject, nrow(vignette(package = "mmdkit")$results) == 1)'

about:
  summary: "Maximum Mean Discrepancy: two-sample tests, column matching, reweighting"
  license: Apache-2.0
  license_file: LICENSE
