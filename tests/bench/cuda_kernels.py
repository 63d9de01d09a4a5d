"""Report the registers, spills and machine instructions of a config's CUDA kernels, without a GPU.

The real NVRTC compiles them with the module's own flags. Counting instructions needs NVIDIA's
disassembler, from the toolkit or from `pip install nvidia-cuda-nvdisasm`. Status 1 is a missed target.
"""

import argparse
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from harness import print_table

ROOT = Path(__file__).resolve().parents[2]
KERNELS = {
    "likelihood": ["forward", "backward"],
    "blocks": ["fused_block"],
    "prediction": ["cross", "build_groups", "slopes"],
}
# For `wide` on sm_90. 96 registers let five blocks share a multiprocessor.
MOST = {("forward", "registers"): 96, ("backward", "instructions"): 5000}


def output_of(*command: object, given: str = "") -> str:
    words = list(map(str, command))
    return subprocess.run(words, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def find_disassembler() -> str:
    folders = [f"{sysconfig.get_path('purelib')}/nvidia/cu13/bin", "/usr/local/cuda/bin"]
    found = shutil.which("nvdisasm") or shutil.which("nvdisasm", path=":".join(folders))
    return found or sys.exit("nvdisasm is missing: pip install nvidia-cuda-nvdisasm")


def measure(build: Path, source: str, architecture: int, part: str) -> dict[str, dict[str, int]]:
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        compiler = build / "tests/cuda/nvrtc_report"
        report = output_of(compiler, "-o", cubin.name, architecture, part, given=source)
        listing = output_of(find_disassembler(), "--print-code", cubin.name)
    figures = {}
    for kernel in KERNELS[part]:
        account = report.split(f"entry function '{kernel}'")[1]
        code = listing.split(f"\n.text.{kernel}:")[1].split(".section")[0]
        figures[kernel] = {
            "registers": int(re.findall(r"Used (\d+) registers", account)[0]),
            "spilled bytes": int(re.findall(r"(\d+) bytes spill stores", account)[0]),
            "instructions": len(re.findall(r"^\s+/\*[0-9a-f]{4,}\*/", code, re.MULTILINE)),
        }
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path, nargs="?", default=ROOT / "configs/wide.yaml")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--architectures", type=int, nargs="+", default=[80, 90, 100])
    options = parser.parse_args()
    source = output_of(options.build / "gpfit", "explain", options.config, "--cuda", "--quiet")
    rows, missed = [], []
    for architecture in options.architectures:
        for part in KERNELS:
            for kernel, figures in measure(options.build, source, architecture, part).items():
                rows.append([f"sm_{architecture}", kernel, *figures.values()])
                for figure, value in figures.items():
                    most = 0 if figure == "spilled bytes" else MOST.get((kernel, figure), value)
                    if options.config.stem == "wide" and architecture == 90 and value > most:
                        missed.append(f"MISSED: {kernel} has {value} {figure}, and the target is {most}")
    print_table(str(options.config), ["", "kernel", "registers", "spilled bytes", "instructions"], rows)
    print(*missed, sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
