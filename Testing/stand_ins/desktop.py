"""Builds the application around slicer-core's real MRML scene."""

import os
import sys
import tempfile
from types import ModuleType

import slicer
import slicer.util
from PySide6 import QtCore, QtWidgets

from stand_ins import python_qt, scripted_module, widgets


class LayoutManager:
    def __init__(self):
        self.resets = 0

    def resetThreeDViews(self):
        self.resets += 1


class Application:
    """``slicer.app``, with the scene and the logic of the modules that DVasMesh depends on."""

    def __init__(self):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")
        self._qt = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
        self._layout = LayoutManager()
        self._scene = scene = slicer.vtkMRMLScene()
        scene.AddNewNodeByClass("vtkMRMLCrosshairNode").SetCrosshairName("default")
        self._logic = logic = slicer.vtkSlicerApplicationLogic()
        logic.SetMRMLScene(scene)
        logic.GetColorLogic().SetMRMLScene(scene)
        logic.GetColorLogic().AddDefaultColorNodes()
        logic.SetModuleLogic("Colors", logic.GetColorLogic())
        self._modules = {
            "Markups": slicer.vtkSlicerMarkupsLogic(),
            "Volumes": slicer.vtkSlicerVolumesLogic(),
            "Models": slicer.vtkSlicerModelsLogic(),
        }
        for name, module in self._modules.items():
            module.SetMRMLApplicationLogic(logic)
            module.SetMRMLScene(scene)
            logic.SetModuleLogic(name, module)
        self._cache_folder = tempfile.TemporaryDirectory()  # reading an .mrb unpacks it here
        cache, manager = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
        cache.SetRemoteCacheDirectory(self._cache_folder.name)
        manager.SetCacheManager(cache)
        scene.SetDataIOManager(manager)
        scene.SetCacheManager(cache)

    def mrmlScene(self):
        return self._scene

    def applicationLogic(self):
        return self._logic

    def layoutManager(self):
        return self._layout

    def processEvents(self):
        self._qt.processEvents()


def install():
    """Make ``import qt``, ``slicer.app``, ``slicer.mrmlScene`` and ``slicer.ScriptedLoadableModule`` work."""
    qt = ModuleType("qt")
    # Add a class here only after checking the calls on it against Qt 5.15 and PythonQt.
    for available in (QtCore.QFile, QtCore.QProcess, QtWidgets.QVBoxLayout, QtWidgets.QWidget, widgets.QUiLoader):
        setattr(qt, available.__name__, python_qt.Class(available))
    sys.modules["qt"] = qt
    sys.modules["slicer.ScriptedLoadableModule"] = scripted_module
    slicer.app = Application()
    slicer.mrmlScene = slicer.app.mrmlScene()
