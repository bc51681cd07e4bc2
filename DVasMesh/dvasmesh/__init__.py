"""Hexahedral vessel meshes from angiograms.

>>> result = dvasmesh.generate("cta.nii.gz", options=dvasmesh.MeshOptions(around=32))
>>> result.save("out")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dvasmesh.api import generate, mesh, trace
    from dvasmesh.cohort.running import batch
    from dvasmesh.errors import InputError
    from dvasmesh.evaluation.results import Evaluation
    from dvasmesh.evaluation.running import evaluate
    from dvasmesh.exporting.cases import Export, export
    from dvasmesh.exporting.options import ExportOptions
    from dvasmesh.formats.inputs import read_vessels
    from dvasmesh.graph.vessel_graph import VesselGraph
    from dvasmesh.imaging.reading import read_phases, read_scan, write_volume
    from dvasmesh.imaging.volume import Volume
    from dvasmesh.meshing.options import MeshOptions
    from dvasmesh.output.result import Result
    from dvasmesh.phases.series import generate_phases
    from dvasmesh.tracing.options import TraceOptions
    from dvasmesh.tracing.tracer import Tracer

__version__ = "0.3.0"
__all__ = [
    "Evaluation",
    "Export",
    "ExportOptions",
    "InputError",
    "MeshOptions",
    "Result",
    "TraceOptions",
    "Tracer",
    "VesselGraph",
    "Volume",
    "batch",
    "evaluate",
    "export",
    "generate",
    "generate_phases",
    "mesh",
    "read_phases",
    "read_scan",
    "read_vessels",
    "trace",
    "write_volume",
]

# Each name loads on first use, so that `dvasmesh --help` imports neither numpy nor vtk.
_HOMES = {
    "Evaluation": "evaluation.results",
    "Export": "exporting.cases",
    "ExportOptions": "exporting.options",
    "InputError": "errors",
    "MeshOptions": "meshing.options",
    "Result": "output.result",
    "TraceOptions": "tracing.options",
    "Tracer": "tracing.tracer",
    "VesselGraph": "graph.vessel_graph",
    "Volume": "imaging.volume",
    "batch": "cohort.running",
    "evaluate": "evaluation.running",
    "export": "exporting.cases",
    "generate": "api",
    "generate_phases": "phases.series",
    "mesh": "api",
    "read_phases": "imaging.reading",
    "read_scan": "imaging.reading",
    "read_vessels": "formats.inputs",
    "trace": "api",
    "write_volume": "imaging.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
