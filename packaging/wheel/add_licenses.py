"""add_licenses.py UNPACKED_WHEEL ENVIRONMENT...

Copies into a wheel the licence of each conda package whose code it holds."""

import json
import re
import shutil
import sys
from pathlib import Path

# These are compiled into mmdkit's own files, so no file of theirs shows in the wheel.
COMPILED_IN = {"boost-cpp", "eigen", "fast_float", "libgcc", "libstdcxx", "nlohmann_json", "pybind11"}


def library_name(file: str) -> str:
    """A library's name without its version, and without the hash that auditwheel adds."""
    return re.sub(r"(-[0-9a-f]{8})*\.so.*", "", Path(file).name)


def main(wheel: Path, *environments: Path) -> None:
    bundled = {library_name(path.name) for path in (wheel / "mmdkit.libs").iterdir()}
    licenses = next(wheel.glob("*.dist-info")) / "licenses"
    for environment in environments:
        for record in environment.glob("conda-meta/*.json"):
            package = json.loads(record.read_text())
            provided = {library_name(file) for file in package["files"] if re.match(r"lib/[^/]+\.so", file)}
            if package["name"] in COMPILED_IN or provided & bundled:
                folder = licenses / package["name"]
                folder.mkdir(parents=True, exist_ok=True)
                notice = f"{package['name']} {package['version']}, from conda-forge: {package['license']}\n"
                (folder / "NOTICE").write_text(notice)
                for file in package["files"]:
                    if file.startswith("share/licenses/"):
                        shutil.copy(environment / file, folder)
                texts = Path(package["extracted_package_dir"], "info/licenses")
                if texts.exists():
                    shutil.copytree(texts, folder, dirs_exist_ok=True)
            bundled -= provided


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
