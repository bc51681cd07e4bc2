"""Takes the place of ``slicer.ScriptedLoadableModule``."""

import sys
import unittest
from pathlib import Path


class ModuleParent:
    """The qSlicerScriptedLoadableModule that a module describes itself to."""

    __slots__ = ("acknowledgementText", "categories", "contributors", "dependencies", "helpText", "title")


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent
        self.moduleName = type(self).__name__


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.moduleName = type(self).__name__.removesuffix("Widget")
        self.parent = parent
        self.layout = parent.layout()

    def setup(self):
        """The real one adds the developer's Reload buttons."""

    def resourcePath(self, name):
        return str(Path(sys.modules[self.moduleName].__file__).parent / "Resources" / name)


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message, requestedDelay=None, msec=None):
        """The real one shows the message for a moment."""
