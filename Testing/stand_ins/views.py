"""A real 3D view, drawn off screen, that takes mouse events."""

import numpy as np
import slicer
import vtkmodules.vtkRenderingOpenGL2  # noqa: F401  (registers the render window)
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkCollection
from vtkmodules.vtkInteractionStyle import vtkInteractorStyleUser
from vtkmodules.vtkRenderingCore import vtkRenderer, vtkRenderWindow, vtkRenderWindowInteractor, vtkWindowToImageFilter


class ThreeDView:
    def __init__(self, size=(400, 400)):
        application = slicer.app.applicationLogic()
        self.renderer = vtkRenderer()
        self.window = vtkRenderWindow()
        self.window.SetOffScreenRendering(1)
        self.window.SetMultiSamples(0)
        self.window.SetSize(*size)
        self.window.AddRenderer(self.renderer)
        self.interactor = vtkRenderWindowInteractor()
        self.interactor.SetRenderWindow(self.window)
        self.interactor.SetInteractorStyle(vtkInteractorStyleUser())
        self.interactor.Initialize()

        factory = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(application)
        for kind in ("Camera", "View", "Model", "Markups"):
            if not factory.IsDisplayableManagerRegistered(name := f"vtkMRML{kind}DisplayableManager"):
                factory.RegisterDisplayableManager(name)
        self.managers = slicer.vtkMRMLDisplayableManagerGroup()
        self.managers.Initialize(factory, self.renderer)

        self.logic = slicer.vtkMRMLViewLogic()
        self.logic.SetMRMLApplicationLogic(application)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        logics = vtkCollection()
        logics.AddItem(self.logic)
        application.SetViewLogics(logics)
        self.node = self.logic.AddViewNode("1")
        self.node.SetBoxVisible(False)
        self.node.SetAxisLabelsVisible(False)
        self.managers.SetMRMLDisplayableNode(self.node)
        self.style = slicer.vtkMRMLThreeDViewInteractorStyle()
        self.style.SetDisplayableManagers(self.managers)
        self.style.SetInteractor(self.interactor)

    def close(self):
        self.managers.SetMRMLDisplayableNode(None)
        self.window.Finalize()

    def picture(self):
        """Return (rows, columns, 3) bytes, top row first."""
        self.window.Render()
        grab = vtkWindowToImageFilter()
        grab.SetInput(self.window)
        grab.ReadFrontBufferOff()
        grab.Update()
        return vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars()).reshape(*self.window.GetSize()[::-1], 3)[::-1]

    def drag(self, ras, pixels):
        """Press on a point in the scene, move by (right, up) pixels and let go."""
        self.renderer.ResetCamera()
        self.window.Render()
        self.renderer.SetWorldPoint(*ras, 1.0)
        self.renderer.WorldToDisplay()
        start = np.array(self.renderer.GetDisplayPoint()[:2])
        steps = ("MouseMove", 0), ("LeftButtonPress", 0), ("MouseMove", 0.5), ("MouseMove", 1), ("LeftButtonRelease", 1)
        for event, share in steps:
            self.interactor.SetEventInformation(*np.rint(start + share * np.array(pixels)).astype(int).tolist(), 0, 0)
            self.interactor.InvokeEvent(f"{event}Event")
