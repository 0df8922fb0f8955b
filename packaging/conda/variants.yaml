# The versions to build against. rattler-build's --variant overrides them, as in `--variant python=3.13`.
c_compiler_version: ["14"]
cxx_compiler_version: ["14"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
python: ["3.12"]
r_base: ["4.5"]
