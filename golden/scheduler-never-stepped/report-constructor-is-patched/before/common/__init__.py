from . import autostep
