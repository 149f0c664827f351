"""torch, the one package that pip-compile is not let near: left to itself it takes a CUDA build."""

from dataclasses import dataclass
from pathlib import Path

from scalelab_env.inputs import Requirement, read_inputs
from scalelab_env.lockfile import read_lock
from scalelab_env.messages import EnvInputError


@dataclass(frozen=True)
class TorchInputs:
    pin: Requirement
    needs: list[str]
    # The Linux build, such as 2.13.0+cpu. PyPI has no such version, so none is ever downloaded.
    build: str

    def __str__(self) -> str:
        return " ".join([self.pin.text, *sorted(self.needs)])


def read_torch_inputs(requirements: Path) -> TorchInputs:
    lines = read_inputs(requirements / "torch.in").requirements
    builds = [pin.version for pin in read_lock(requirements / "torch.txt").pins]
    locked = {f"torch=={build.partition('+')[0]}" for build in builds}
    pin = next((line for line in lines if line.name == "torch"), None)
    if pin is None or locked != {pin.text}:
        raise EnvInputError(
            f"torch is different: torch.in asks for {pin.text if pin else 'none'} and torch.txt "
            f"pins {', '.join(builds) or 'none'}. torch.txt is kept by hand: change both."
        )
    return TorchInputs(pin, [line.text for line in lines if line != pin], max(builds))
