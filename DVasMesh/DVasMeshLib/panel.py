"""The module's controls. Qt calls keep to what PythonQt, in Slicer, and PySide6, in the tests, both accept."""

from __future__ import annotations

import logging

import slicer
import slicer.util

from DVasMeshLib import installer
from DVasMeshLib.logic import GenerateLogic
from DVasMeshLib.result import VesselResult

ANATOMIES = {"Automatic": None, "Coronary arteries (CTA)": "coronary", "Cerebral arteries (MRA)": "cerebral"}


class Panel(slicer.util.VTKObservationMixin):
    def __init__(self, ui_file: str, logic: GenerateLogic) -> None:
        super().__init__()
        self._logic = logic
        self._is_installing = False
        self.widget = slicer.util.loadUI(ui_file)
        self.ui = slicer.util.childWidgetVariables(self.widget)
        scene = slicer.mrmlScene
        self.ui.volumeSelector.setMRMLScene(scene)
        for label in ANATOMIES:
            self.ui.anatomySelector.addItem(label)

        self.ui.volumeSelector.currentNodeIDChanged.connect(self._refresh)
        self.ui.generateButton.clicked.connect(self._generate)
        self.ui.cancelButton.clicked.connect(lambda *_: logic.cancel())
        logic.on_stage = lambda stage: self._show_status(f"{stage[:1].upper()}{stage[1:]}...")
        logic.on_result = self._show_result
        logic.on_failure = self._show_failure
        logic.on_cancel = self._show_status
        for event in (scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            self.addObserver(scene, event, self._refresh)
        self.addObserver(scene, scene.EndCloseEvent, lambda *_: self._show_status(""))
        self._refresh()

    def close(self) -> None:
        self._logic.cancel()
        self.removeObservers()

    def _generate(self, *_: object) -> None:
        # The scene may have changed while an installation kept the event loop going, so the volume is read after it.
        if self._ensure_packages() and (volume := self.ui.volumeSelector.currentNode()):
            self._logic.start(volume, ANATOMIES[self.ui.anatomySelector.property("currentText")])

    def _ensure_packages(self) -> bool:
        try:
            if missing := installer.missing_requirements():
                if not slicer.util.confirmOkCancelDisplay(installer.install_question(missing), "DVasMesh"):
                    self._show_status("Nothing was installed. Press Generate Mesh when you are ready to install.")
                    return False
                self._is_installing = True
                self._show_status("Installing...")
                slicer.app.processEvents()
                try:
                    installer.install(missing)
                finally:
                    self._is_installing = False
                    self._show_status("")
        except installer.InstallError as error:
            logging.getLogger(__name__).exception("DVasMesh could not install its packages")
            self._show_failure(str(error), "")
            return False
        return True

    def _show_result(self, result: VesselResult) -> None:
        self._show_status("Done." if result.model else "No valid mesh could be made.")
        if layout := slicer.app.layoutManager():  # there is none without a main window
            layout.resetThreeDViews()

    def _show_failure(self, message: str, log: str) -> None:
        self._show_status(message)
        slicer.util.errorDisplay(message, "DVasMesh", detailedText=log)

    def _show_status(self, text: str) -> None:
        self.ui.statusLabel.setText(text)
        self._refresh()

    def _refresh(self, *_: object) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            return
        volume = self.ui.volumeSelector.currentNode()
        is_busy = self._logic.is_running or self._is_installing
        self.ui.volumeSelector.setEnabled(not is_busy)
        self.ui.anatomySelector.setEnabled(not is_busy)
        self.ui.generateButton.setEnabled(volume is not None and not is_busy)
        self.ui.progressBar.setVisible(is_busy)
        self.ui.cancelButton.setVisible(self._logic.is_running)
        results = VesselResult.of_volume(volume) if volume else []
        self.ui.resultBox.setVisible(bool(results))
        self.ui.resultLabel.setText(results[-1].summary if results else "")
