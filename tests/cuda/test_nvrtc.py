"""The real NVRTC compiles the generated source, which needs no GPU. With -s, the tests print its seconds."""

import re
import subprocess
from pathlib import Path

import pytest

CONFIGS = sorted((Path(__file__).resolve().parents[2] / "configs").glob("*.yaml"))
KERNELS = {
    "likelihood": {"forward", "backward"},
    "blocks": {"fused_block"},
    "prediction": {"cross", "build_groups", "slopes"},
}


@pytest.fixture(params=[80, 90, 100], ids="sm_{}".format)
def spills(request, build_dir):
    """Compiles each part of a source, or of a seed's random tree, and gives the bytes spilled."""

    def compile_parts(source="", seed=None, loader=()):
        spilled = 0
        for part, kernels in KERNELS.items():
            command = [*loader, build_dir / "tests/cuda/nvrtc_report", str(request.param), part]
            result = subprocess.run(
                command + ([] if seed is None else [str(seed)]), input=source, capture_output=True, text=True
            )
            assert result.returncode == 0, result.stderr
            assert kernels <= set(
                re.findall(rf"entry function '(\w+)' for 'sm_{request.param}'", result.stdout)
            )
            stores = re.findall(r"(\d+) bytes spill stores", result.stdout)
            assert stores
            spilled += sum(map(int, stores))
            print(f"{request.node.name} {part}: {result.stdout.split()[0]} s")
        return spilled

    return compile_parts


@pytest.mark.parametrize(
    "config", [path for path in CONFIGS if "\nbase:" not in path.read_text()], ids=lambda path: path.stem
)
def test_shipped_configs(gpfit, spills, config):
    spilled = spills(gpfit("explain", config, "--cuda").stdout)
    assert config.stem != "wide" or spilled == 0


def test_the_reference_wide_case(gpfit, spills, shared_cases):
    assert spills(gpfit("explain", shared_cases / "wide.yaml", "--cuda").stdout) == 0


@pytest.mark.parametrize("seed", range(100, 103))
def test_random_trees(spills, seed):
    spills(seed=seed)


@pytest.mark.parametrize("spills", [90], indirect=True)
@pytest.mark.parametrize("kernel", ["matern52", "{sum: [{rbf: null, each: true}]}"], ids=["inputs", "leaves"])
def test_two_hundred(gpfit, spills, tmp_path, kernel):
    rows = [[f"x{i}" for i in range(200)] + ["y"]] + [[str(row + i) for i in range(201)] for row in range(3)]
    (tmp_path / "rows.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    source = gpfit("explain", "rows.csv", "--target", "y", "--set", f"kernel={kernel}", "--cuda").stdout
    assert "AT(a, 199)" in source
    spills(source)


@pytest.mark.parametrize("spills", [90], indirect=True)
def test_a_toolkit_that_the_system_does_not_list(gpfit, spills, root):
    """As in NVIDIA's Python wheels, where NVRTC cannot find its own built-ins."""
    loader = re.search(r"/\S+/ld-linux\S+", Path("/proc/self/maps").read_text())[0]
    source = gpfit("explain", root / "configs/small.yaml", "--cuda").stdout
    assert spills(source, loader=[loader, "--inhibit-cache"]) == 0


def test_no_text_or_value_of_the_users_enters_the_source(gpfit, tmp_path):
    sources = []
    for name, scale in ("a", 1), ("*/ asm(); /*", 2):
        (tmp_path / "rows.csv").write_text(f"{name},y\n1,2\n2,{3 * scale}\n")
        kernel = f"kernel={{rbf: null, scale: {scale}, name: leaf{scale}}}"
        sources.append(gpfit("explain", "rows.csv", "--target", "y", "--set", kernel, "--cuda").stdout)
    assert sources[0] == sources[1]
