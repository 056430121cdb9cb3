"""What `make` builds llama.cpp for. The builds themselves are stood in for."""

import importlib.util
from pathlib import Path

import pytest

from reaiterator.system import gpus
from support.desk import ROOT

VULKAN = "GPU0:\n\tdeviceType = PHYSICAL_DEVICE_TYPE_{}\n\tdeviceName = {}\n"
ROCM = (
    "Name: AMD Ryzen\n Marketing Name: Ryzen\n Name: gfx1100\n Uuid: x\n Marketing Name: Radeon \n"
)


@pytest.fixture
def make(tmp_path, monkeypatch, capsys):
    spec = importlib.util.find_spec("reaiterator.building.install")
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    monkeypatch.setattr(gpus.platform, "system", lambda: "Linux")

    def make(gpu="", sees=None, toolkits=("cuda", "rocm", "vulkan"), compiler=True, fails=()):
        tried = []

        def wheel(kind, log):
            tried.append(kind)
            return None if kind in fails else Path("a.whl")

        monkeypatch.setenv("GPU", gpu)
        monkeypatch.setattr(gpus, "_ask", lambda program, *_: (sees or {}).get(program, ""))
        vars(script).update(VENV=tmp_path, STAMP=tmp_path / "stamp", run=lambda *_: True)
        vars(script).update(
            has_compiler=lambda: compiler, find_toolkit=lambda kind: kind in toolkits
        )
        vars(script).update(build=compiler and wheel, fetch_prebuilt=not compiler and wheel)
        script.main()
        return tried, capsys.readouterr().out

    return make


@pytest.mark.parametrize(
    ("sees", "toolkits", "built", "words"),
    [
        ({"nvidia-smi": "RTX 4090, 24564\n"}, ["cuda"], "cuda", "CUDA: found RTX 4090"),
        ({"rocminfo": ROCM}, ["rocm"], "rocm", "ROCm: found Radeon."),
        ({"nvidia-smi": "RTX, 1\n", "vulkaninfo": VULKAN.format("DISCRETE_GPU", "RTX")},
         ["vulkan"], "vulkan", "Vulkan: found RTX"),
        ({"nvidia-smi": "RTX, 1\n"}, [], "off", "install the CUDA toolkit"),
        ({"vulkaninfo": VULKAN.format("CPU", "llvmpipe")}, ["cuda", "vulkan"], "off", "no GPU"),
    ],
)  # fmt: skip
def test_it_says_what_it_chose_and_why(make, sees, toolkits, built, words):
    tried, said = make(sees=sees, toolkits=toolkits)
    assert tried == [built]
    assert words in said


def test_only_a_change_rebuilds(make):
    builds = [make(gpu)[0] for gpu in ("", "", "vulkan", "vulkan", "", "off")]
    assert builds == [["off"], [], ["vulkan"], [], [], ["off"]]


def test_a_failed_build_falls_back_to_the_cpu_until_it_is_asked_for_again(make):
    tried, said = make("cuda", fails=["cuda"])
    assert tried == ["cuda", "off"]
    assert "engine-cuda.log" in said
    assert (make()[0], make("cuda")[0]) == ([], ["cuda"])


def test_without_a_compiler_it_is_the_prebuilt_wheel_or_the_package_to_install(make):
    with pytest.raises(SystemExit, match=r"Install a C\+\+ compiler"):
        make(compiler=False, fails=["off"])
    assert make(compiler=False, sees={"nvidia-smi": "RTX, 1\n"}, toolkits=())[0] == ["cuda"]


def test_the_build_is_of_the_version_that_the_package_asks_for():
    from reaiterator.building.install import REQUIREMENT

    assert f'"{REQUIREMENT}"' in (ROOT / "pyproject.toml").read_text()
