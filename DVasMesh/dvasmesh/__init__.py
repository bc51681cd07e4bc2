"""Hexahedral vessel meshes from angiograms.

>>> result = dvasmesh.generate("cta.nii.gz", options=dvasmesh.MeshOptions(around=32))
>>> result.save("out")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dvasmesh.api import generate, mesh
    from dvasmesh.errors import InputError
    from dvasmesh.formats.inputs import read_vessels
    from dvasmesh.graph.vessel_graph import VesselGraph
    from dvasmesh.imaging.reading import read_scan, write_volume
    from dvasmesh.imaging.volume import Volume
    from dvasmesh.meshing.options import MeshOptions
    from dvasmesh.output.result import Result

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "MeshOptions",
    "Result",
    "VesselGraph",
    "Volume",
    "generate",
    "mesh",
    "read_scan",
    "read_vessels",
    "write_volume",
]

# Each name loads on first use, so that `dvasmesh --help` imports neither numpy nor vtk.
_HOMES = {
    "InputError": "errors",
    "MeshOptions": "meshing.options",
    "Result": "output.result",
    "VesselGraph": "graph.vessel_graph",
    "Volume": "imaging.volume",
    "generate": "api",
    "mesh": "api",
    "read_scan": "imaging.reading",
    "read_vessels": "formats.inputs",
    "write_volume": "imaging.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
