import configparser
import re
import tomllib
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


def list_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(directory).as_posix() for path in paths}


def test_wheel_contains_package_static_files_and_reference_project(tmp_path):
    [wheel_path] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel_path) as wheel:
        names = set(wheel.namelist())
        [metadata] = {name.split("/")[0] for name in names} - {"hookflash"}
        entry_points = configparser.ConfigParser()
        entry_points.read_string(wheel.read(f"{metadata}/entry_points.txt").decode())

    expected = {f"hookflash/{name}" for name in list_files(ROOT / "worker" / "hookflash")}
    for directory in ("agents", "tools", "scenarios"):
        expected |= {f"hookflash/reference/{directory}/{name}" for name in list_files(ROOT / directory)}
    assert {name for name in names if name.startswith("hookflash/")} == expected
    assert f"{metadata}/licenses/LICENSE" in names
    assert "hookflash" in entry_points["console_scripts"]


def test_every_dependency_is_pinned_to_an_allowed_version():
    lines = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+( ; .+)?", line) for line in lines)
    pins = {
        canonicalize_name(name): rest.split()[0] for name, rest in (line.split("==", 1) for line in lines)
    }

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for requirement in map(Requirement, group):
            assert requirement.specifier.contains(
                pins[canonicalize_name(requirement.name)], prereleases=True
            ), requirement
