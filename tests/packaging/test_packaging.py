"""The installed copy, as a program outside the checkout sees it."""

import math
import os
import re
import shlex
import shutil
import subprocess

import pytest

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def run(*words, **options):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(build_dir, tmp_path_factory):
    """Moved after installing, so nothing can work through a path that was recorded."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build_dir, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libgpfit.so")).parent


@pytest.fixture
def example(root, tmp_path):
    """The guide's program and its CMake file, exactly as printed."""
    blocks = dict(
        re.findall(r"^```(c|cmake)\n(.*?)^```", (root / "docs/library.md").read_text(), re.S | re.M)
    )
    (tmp_path / "CMakeLists.txt").write_text(blocks["cmake"])
    (tmp_path / "example.c").write_text(blocks["c"])
    return tmp_path / "example.c"


def pkg_config(libraries, *options):
    environment = os.environ | {"PKG_CONFIG_PATH": str(libraries / "pkgconfig")}
    return shlex.split(run("pkg-config", *options, "gpfit", env=environment))


def check_example(program):
    printed = run(program, cwd=program.parent)
    mean, slope, least = map(
        float, re.match(r"f\(1\) = (.*), sd .*, slope (.*)\nleast (\S*) ", printed).groups()
    )
    assert (mean, slope) == pytest.approx((math.sin(1), math.cos(1)), abs=0.005)
    assert 0.397 <= least < 0.5  # Branin's minimum is 0.3979


@pytest.mark.parametrize("compiler", ["cc -std=c11", "c++ -std=c++11 -x c++"])
def test_the_example_builds_with_pkg_config(example, libraries, compiler):
    program, flags = example.with_suffix(""), pkg_config(libraries, "--cflags", "--libs")
    run(*compiler.split(), *STRICT, example, *flags, "-lm", f"-Wl,-rpath,{libraries}", "-o", program)
    check_example(program)


def test_the_static_library_leaves_other_names_to_the_program(example, libraries):
    program = example.with_suffix("")
    example.write_text(example.read_text() + "int pool_run, error_set, setulb_;\n")
    flags = pkg_config(libraries, "--static", "--cflags", "--libs")
    flags[flags.index("-lgpfit")] = "-l:libgpfit.a"
    run("cc", example, *flags, "-o", program)
    assert "libgpfit" not in run("readelf", "--dynamic", program)
    check_example(program)


def test_the_example_builds_with_the_cmake_package(example, prefix, tmp_path):
    with (tmp_path / "CMakeLists.txt").open("a") as project:
        project.write("add_executable(alone example.c)\ntarget_link_libraries(alone PRIVATE gpfit::static)\n")
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    check_example(tmp_path / "build/example")
    check_example(tmp_path / "build/alone")


def test_each_header_stands_alone_in_c_and_cpp(prefix):
    headers = list((prefix / "include").rglob("*.h"))
    assert prefix / "include/gpfit.h" in headers
    for compiler in ("cc -std=c11 -x c", "c++ -std=c++20 -x c++"):
        run(*compiler.split(), *STRICT, "-fsyntax-only", "-I", prefix / "include", *headers)


def declared_functions(prefix):
    text = "".join(header.read_text() for header in (prefix / "include").rglob("*.h"))
    return set(re.findall(r"^GPFIT_API [^(;]*?(\w+)\(", text, re.M))


@pytest.mark.parametrize(
    ("library", "table"), [("libgpfit.so", "--dynamic"), ("libgpfit.a", "--extern-only")]
)
def test_a_library_exports_what_the_headers_declare_and_nothing_else(prefix, libraries, library, table):
    listing = run("nm", table, "--defined-only", libraries / library)
    exported = set(re.findall(r"^\w+ \w (\S+)$", listing, re.M))
    assert exported == declared_functions(prefix)
    assert len(exported) > 100
    assert all(name.startswith("gpfit_") for name in exported)


def test_the_guide_names_only_what_exists(root, prefix):
    text = "".join(header.read_text() for header in (prefix / "include").rglob("*.h"))
    for page in ("library.md", "sweeps.md", "validation.md", "kernel-search.md"):
        named = set(re.findall(r"`(gpfit_\w+)`", (root / "docs" / page).read_text()))
        assert named - {"gpfit_"} <= set(re.findall(r"\w+", text))


def check_command(prefix, folder):
    command = prefix / "bin/gpfit"
    assert str(prefix) in next(line for line in run("ldd", command).splitlines() if "libgpfit" in line)
    run(
        command, "fit", prefix / "share/doc/gpfit/configs/small.yaml", "-o", folder / "model.json", cwd=folder
    )
    assert (folder / "model.json").exists()
    assert list(prefix.glob("share/man/man1/gpfit.1*"))
    assert "complete" in (prefix / "share/bash-completion/completions/gpfit").read_text()


def test_the_installed_command_needs_nothing_from_the_build(prefix, libraries, build_dir, root, tmp_path):
    check_command(prefix, tmp_path)
    assert (libraries / "libgpfit_cuda.so").exists() == (build_dir / "libgpfit_cuda.so").exists()
    for binary in (prefix / "bin/gpfit", *libraries.glob("*.so")):
        assert str(build_dir) not in run("readelf", "--dynamic", binary)
    for text in (*libraries.glob("cmake/gpfit/*"), libraries / "pkgconfig/gpfit.pc"):
        assert str(root) not in text.read_text()


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_the_debian_package_holds_a_working_copy(build_dir, tmp_path):
    run("cpack", "--config", build_dir / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("gpfit_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    for name in ("libgsl", "libyaml", "libjansson", "libcsv"):
        assert name in depends
    assert not re.search("cuda|cublas|nvidia", depends)  # a GPU is optional
    run("dpkg-deb", "--extract", package, tmp_path / "unpacked")
    check_command(tmp_path / "unpacked/usr", tmp_path)
    assert (tmp_path / "unpacked/usr/include/gpfit.h").exists()
