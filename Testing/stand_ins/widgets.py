"""Slicer's widgets, after Libs/MRML/Widgets in its source, and a .ui loader that knows them."""

from PySide6 import QtCore, QtUiTools, QtWidgets


def stored_property(kind, name, default):
    return QtCore.Property(
        kind, lambda self: self.__dict__.get(f"_{name}", default), lambda self, value: setattr(self, f"_{name}", value)
    )


class qMRMLWidget(QtWidgets.QWidget):  # noqa: N801
    SLOTS = ("setMRMLScene",)

    def setMRMLScene(self, scene):
        """The real one does not pass the scene to its children either."""
        self._scene = scene


class qMRMLNodeComboBox(QtWidgets.QWidget):  # noqa: N801
    """Disabled and empty until it has a scene; then it follows the scene and selects a node whenever there is one."""

    SLOTS = ("setMRMLScene", "currentNode", "setCurrentNode", "nodeCount")

    currentNodeIDChanged = QtCore.Signal(str)
    nodeTypes = stored_property("QStringList", "nodeTypes", [])
    showChildNodeTypes = stored_property(bool, "showChildNodeTypes", True)
    addEnabled = stored_property(bool, "addEnabled", True)
    removeEnabled = stored_property(bool, "removeEnabled", True)

    def __init__(self, parent):
        super().__init__(parent)
        self._scene, self._tags, self._current = None, [], ""
        self._box = QtWidgets.QComboBox()
        self._box.activated.connect(lambda: self._refresh(self._box.currentData()))
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._box)
        self.setEnabled(False)

    def setMRMLScene(self, scene):
        for tag in self._tags:
            self._scene.RemoveObserver(tag)
        events = (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent) if scene else ()
        self._scene = scene
        self._tags = [scene.AddObserver(event, lambda *_: self._refresh(self._current)) for event in events]
        self.setEnabled(scene is not None)
        self._refresh("")

    def currentNode(self):
        return self._scene.GetNodeByID(self._current) if self._scene and self._current else None

    def setCurrentNode(self, node):
        self._refresh(node.GetID())

    def nodeCount(self):
        return self._box.count()

    def _shows(self, node):
        return any(
            node.IsA(kind) if self.showChildNodeTypes else node.GetClassName() == kind for kind in self.nodeTypes
        )

    def _refresh(self, wanted):
        self._box.clear()
        for node in filter(self._shows, self._scene.GetNodes() if self._scene else ()):
            self._box.addItem(node.GetName(), node.GetID())
        self._box.setCurrentIndex(max(self._box.findData(wanted), 0))
        earlier, self._current = self._current, self._box.currentData() or ""
        if self._current != earlier:
            self.currentNodeIDChanged.emit(self._current)


class QUiLoader(QtUiTools.QUiLoader):
    def createWidget(self, className, parent=None, name=""):
        custom = {"qMRMLWidget": qMRMLWidget, "qMRMLNodeComboBox": qMRMLNodeComboBox}.get(className)
        if custom is None:
            return super().createWidget(className, parent, name)
        widget = custom(parent)
        widget.setObjectName(name)
        return widget

    def load(self, file):
        top = super().load(file)
        for widget in [top, *top.findChildren(QtWidgets.QWidget)]:
            unknown = [name for name in widget.dynamicPropertyNames() if not name.startsWith(b"_")]
            assert not unknown, f"{widget.objectName()} has no property {unknown}"
        return top
