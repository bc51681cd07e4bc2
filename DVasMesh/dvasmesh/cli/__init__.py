"""The ``dvasmesh`` command. Modules here import heavy libraries only inside ``run``."""
