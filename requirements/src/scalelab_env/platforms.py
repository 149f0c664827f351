"""The machines that the locks hold for: those with a CPU build of the pinned torch."""

import platform
import sysconfig

from scalelab_env.messages import EnvInputError

_OLDEST = {
    ("Linux", "x86_64"): ("glibc", (2, 28)),
    ("Linux", "aarch64"): ("glibc", (2, 28)),
    ("Darwin", "arm64"): ("macOS", (14,)),
}


def require_supported_platform() -> None:
    if platform.python_implementation() != "CPython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise EnvInputError(
            "The locks hold for the ordinary build of CPython, and this is another."
        )
    system, machine = platform.system(), platform.machine()
    base, version = ("macOS", platform.mac_ver()[0]) if system == "Darwin" else platform.libc_ver()
    oldest = _OLDEST.get((system, machine))
    release = tuple(int(part) for part in version.split(".") if part.isdigit())
    if oldest is None or base != oldest[0] or release < oldest[1]:
        this = " ".join(part for part in (system, machine, base, version) if part)
        raise EnvInputError(
            "The locks hold for Linux x86_64 and aarch64 with glibc 2.28 or later and for "
            f"macOS 14 or later on arm64, and this is {this}."
        )
