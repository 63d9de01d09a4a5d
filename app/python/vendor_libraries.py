"""vendor_libraries.py FOLDER BUILD: put gpfit's binaries, and the libraries they need, into a wheel.

Each library gets a name of its own, so that it is never mistaken for the copy that another package
has loaded. This runs in the build, since `pip install git+...` has no later step that could do it.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

LIBRARY = "libgpfit.so.0"
ON_EVERY_SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s)\.so|ld-linux")
# In NVIDIA's wheels, CUDA 13 has one folder, and CUDA 12 one for each library.
NVIDIA_FOLDERS = ["cu13", "cuda_nvrtc", "cublas", "cusolver"]


def output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def copy_notice(library: Path, folder: Path) -> None:
    """Debian keeps a package's licence in a known place. Elsewhere it is the packager's to add."""
    if shutil.which("dpkg-query"):
        owner = subprocess.run(["dpkg-query", "-S", f"*/{library.name}"], capture_output=True, text=True)
        notice = Path("/usr/share/doc", owner.stdout.partition(":")[0], "copyright")
        if notice.is_file():
            shutil.copyfile(notice, folder / f"{library.name}.copyright")


def copy_cuda_module(build: Path, folder: Path) -> None:
    """The copy looks in NVIDIA's wheels, two folders up, and then where the toolkit was."""
    for module in build.glob("libgpfit_cuda.so"):
        copy = shutil.copy(module, folder)
        wheels = [f"$ORIGIN/../../nvidia/{name}/lib" for name in NVIDIA_FOLDERS]
        toolkit = output_of("patchelf", "--print-rpath", copy).strip()
        output_of("patchelf", "--set-rpath", ":".join([*wheels, toolkit]), copy)


def main(folder: Path, build: Path) -> None:
    needed = re.findall(r"(\S+) => (/.+) \(0x", output_of("ldd", build / "gpfit"))
    libraries = {
        name: Path(path) for name, path in needed if name != LIBRARY and not ON_EVERY_SYSTEM.match(name)
    }
    private = {name: name.replace(".so", "-gpfit.so", 1) for name in libraries}
    sources = {name: build / name for name in ("gpfit", LIBRARY)} | {
        private[name]: path for name, path in libraries.items()
    }
    notices = folder / "licenses"
    notices.mkdir(parents=True)
    for name, source in sources.items():
        copy = shutil.copy(source, folder / name)
        for dependency in private.keys() & output_of("patchelf", "--print-needed", copy).split():
            output_of("patchelf", "--replace-needed", dependency, private[dependency], copy)
        if name in private.values():
            output_of("patchelf", "--set-soname", name, copy)
        output_of("patchelf", "--set-rpath", "$ORIGIN", copy)
    for library in (*libraries.values(), Path("libopenblas.a"), Path("liblbfgsb.a")):
        copy_notice(library, notices)
    copy_cuda_module(build, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
