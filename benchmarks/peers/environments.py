"""The peers' virtual environments. `python -m benchmarks.peers.environments` installs them in advance."""

import subprocess
from pathlib import Path

from uv import find_uv_bin

ENVIRONMENTS_DIRECTORY = Path(__file__).parents[2] / "build" / "peers"
# Both peers install on this version; they pin libraries that have no build for Upwell's.
PYTHON_VERSION = "3.11"
REQUIREMENTS = {
    "doccano": ("doccano==1.8.4", "marshmallow<4", "setuptools<80", "numpy<2"),
    "label-studio": ("label-studio==1.23.2",),
}


def install_peer(name: str) -> Path:
    """Install the peer `name` unless it is already installed, and return its scripts directory."""
    environment = ENVIRONMENTS_DIRECTORY / name
    marker = environment / "ready"
    if not marker.exists():
        uv = [find_uv_bin(), "--quiet", "--no-config"]
        subprocess.run(
            [*uv, "venv", "--no-project", "--clear", "--python", PYTHON_VERSION, environment], check=True
        )
        # Without bytecode, a peer's first start would include its compilation.
        subprocess.run(
            [*uv, "pip", "install", "--compile-bytecode", "--python", environment, *REQUIREMENTS[name]],
            check=True,
        )
        marker.touch()
    return environment / "bin"


if __name__ == "__main__":
    for peer_name in REQUIREMENTS:
        print(install_peer(peer_name))
