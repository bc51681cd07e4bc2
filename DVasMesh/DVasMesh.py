"""Declares the DVasMesh module to Slicer. The work is in DVasMeshLib, which loads when the module is first opened."""

from __future__ import annotations

from typing import Any

import slicer
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)


class DVasMesh(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "DVasMesh"
        parent.categories = ["Surface Models"]
        parent.dependencies = ["Markups", "Models", "Texts"]
        parent.contributors = ["The DVasMesh developers"]
        parent.helpText = (
            "Choose a coronary CTA or a cerebral MRA and press Generate Mesh to get named centerline curves and an "
            "all-hexahedral mesh. The scan stays on this computer. For research: this is not a medical device."
        )
        parent.acknowledgementText = "The model card in the documentation credits the methods and the training data."


class DVasMeshWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from DVasMeshLib.logic import GenerateLogic
        from DVasMeshLib.panel import Panel
        from DVasMeshLib.process import WorkerProcess

        super().setup()
        self.logic = GenerateLogic(WorkerProcess())
        self.panel = Panel(self.resourcePath("UI/DVasMesh.ui"), self.logic)
        self.layout.addWidget(self.panel.widget)

    def cleanup(self) -> None:
        self.panel.close()


class DVasMeshTest(ScriptedLoadableModuleTest):
    """Runs the shipped model on the simulated sample scan. Needs torch, torch-geometric and safetensors."""

    def setUp(self) -> None:
        slicer.mrmlScene.Clear(0)

    def test_sample_scan_gives_named_curves_and_a_mesh(self) -> None:
        from dvasmesh.simulation.sample import sample_scan
        from DVasMeshLib.logic import GenerateLogic
        from DVasMeshLib.process import WorkerProcess
        from DVasMeshLib.result import VesselResult
        from DVasMeshLib.volumes import add_volume

        volume = add_volume(sample_scan(), "Simulated CTA")
        logic = GenerateLogic(WorkerProcess())
        failures: list[str] = []
        logic.on_failure = lambda message, log: failures.append(f"{message}\n{log}")
        logic.start(volume)
        logic.wait()

        assert not failures, failures[0]
        (result,) = VesselResult.of_volume(volume)
        assert {curve.GetName() for curve in result.curves} >= {"LM", "LAD", "LCX", "RCA"}, result.summary
        assert result.model, result.summary
        assert result.model.GetMesh().GetNumberOfCells() == result.report["cells"]
        self.delayDisplay("Test passed")
