"""Each module here lists its workloads in `WORKLOADS`.

Contenders import their library inside their function, so that each process loads only its own.
"""

import importlib
import pkgutil


def every_workload():
    """Return the workloads of every module, by name."""
    modules = [
        importlib.import_module(f"{__name__}.{each.name}")
        for each in pkgutil.iter_modules(__path__)
    ]
    return {workload.name: workload for module in modules for workload in module.WORKLOADS}
