"""What the Slicer modules are made of. The worker imports this package too, so this file imports nothing."""
